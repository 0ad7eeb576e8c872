package cli

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

func matrixForm(into *mat.Matrix) form {
	return scalar("a JSON array of rows of finite numbers, all of one length", into, func(value any) (mat.Matrix, bool) {
		rows, ok := asList(value, func(row any) ([]float64, bool) { return asList(row, asFloat) })
		m, err := data.FromRows(rows)
		return m, ok && err == nil
	}, func(m mat.Matrix) bool { return m != nil })
}

// file is the form of a parameter that names a data file, which is read along with DATA.
func (p *params) file(name, description string, use func(*data.Matrix) error) form {
	return form{description, func(value any) bool {
		path, _ := value.(string)
		if _, err := dataio.FormatOf(path); err != nil {
			return false
		}
		p.files = append(p.files, namedPath{name, path})
		p.later(func(ctx context.Context, _ *training) error {
			var m *data.Matrix
			table, err := dataio.Read(ctx, path, dataio.ReadOptions{})
			if err == nil {
				m, err = table.Matrix()
			}
			if err == nil {
				err = use(m)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
		return true
	}, neverHeld}
}

func (p *params) matrixFile(name string, into *mat.Matrix) form {
	return p.file(name, "a data file", func(m *data.Matrix) error {
		*into = m
		return nil
	})
}
