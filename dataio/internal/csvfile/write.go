package csvfile

import (
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// Write writes columns of numbers and text. A number gets the fewest digits that read back to it.
func Write(w io.Writer, columns []column.Column, delimiter byte, header bool) error {
	var out []byte
	texts := make([][]string, len(columns))
	for j := range columns {
		if texts[j], _ = columns[j].Strings(); header {
			out = append(appendText(out, columns[j].Name), delimiter)
		}
	}
	if header {
		out[len(out)-1] = '\n'
	}
	for row := range columns[0].Rows {
		for j := range columns {
			switch c := &columns[j]; {
			case texts[j] != nil:
				out = appendText(out, texts[j][row])
			case c.Ints != nil:
				out = strconv.AppendInt(out, c.Ints[row], 10)
			case c.Float32s != nil:
				out = appendFloat(out, c.At(row, 0), 32)
			default:
				out = appendFloat(out, c.At(row, 0), 64)
			}
			out = append(out, delimiter)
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

func appendFloat(out []byte, v float64, bits int) []byte {
	if v == math.Trunc(v) && math.Abs(v) < 1e15 {
		return strconv.AppendFloat(out, v, 'f', 0, bits)
	}
	return strconv.AppendFloat(out, v, 'g', -1, bits)
}

// looksLikeFormula reports whether a spreadsheet might run text as a formula (CSV injection). Leading apostrophes are
// ignored, so that text which is already escaped gets one more, and reading can always remove exactly one.
func looksLikeFormula(text string) bool {
	text = strings.TrimLeft(strings.TrimLeft(text, "'"), " ")
	return strings.IndexAny(text, "=+-@\t\r\n\uff1d\uff0b\uff0d\uff20") == 0
}

func appendText(out []byte, text string) []byte {
	if looksLikeFormula(text) {
		text = "'" + text
	}
	if !strings.ContainsAny(text, ",;|\t \"\r\n#=\x1a\ufeff") && !isNumber(text) && !isMissing(text) {
		return append(out, text...)
	}
	return append(append(append(out, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
