package csvfile

import (
	"io"

	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// Write writes columns that have one value a row. A missing value is an empty cell.
func Write(w io.Writer, columns []column.Column, delimiter byte, header bool) error {
	var out []byte
	for j := 0; header && j < len(columns); j++ {
		name := cell.Escape(columns[j].Name)
		out = append(cell.AppendCSV(out, name, cell.LooksLikeValue(name)), delimiter)
	}
	if header {
		out[len(out)-1] = '\n'
	}
	for row := range columns[0].Rows {
		start := len(out)
		for j := range columns {
			out = append(columns[j].AppendCSV(out, row, 0), delimiter)
		}
		if len(out)-start == len(columns) { // readers skip a blank row at the end, and some anywhere
			out = append(append(out[:len(out)-1], "NA"...), delimiter)
		}
		if out[len(out)-1] = '\n'; len(out) >= 1<<18 || row == columns[0].Rows-1 {
			if _, err := w.Write(out); err != nil {
				return err
			}
			out = out[:0]
		}
	}
	return nil
}
