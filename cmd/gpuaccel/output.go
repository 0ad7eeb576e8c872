package main

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

// output is a result for each row.
type output interface {
	save(path string) error
	rows() int
	appendRow(text []byte, row int) []byte
}

func printRows(ctx context.Context, w io.Writer, o output) error {
	buffered := bufio.NewWriter(w)
	var line []byte
	for row := range o.rows() {
		line = append(o.appendRow(line[:0], row), '\n')
		_, err := buffered.Write(line)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

type labelsOutput []int

func (l labelsOutput) save(path string) error { return dataio.WriteNPYLabels(path, l) }
func (l labelsOutput) rows() int              { return len(l) }

func (l labelsOutput) appendRow(text []byte, row int) []byte {
	return strconv.AppendInt(text, int64(l[row]), 10)
}

func givingLabels(call func(context.Context, mat.Matrix) ([]int, error)) method {
	return func(ctx context.Context, x *data.Matrix) (output, error) {
		labels, err := call(ctx, x)
		return labelsOutput(labels), err
	}
}

type matrixOutput struct{ *data.Matrix }

func (m matrixOutput) save(path string) error { return dataio.WriteNPY(path, m.Matrix) }

func (m matrixOutput) rows() int {
	rows, _ := m.Dims()
	return rows
}

func (m matrixOutput) appendRow(text []byte, row int) []byte {
	bits := 64
	if m.IsFloat32() {
		bits = 32
	}
	_, cols := m.Dims()
	for col := range cols {
		if col > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendFloat(text, m.At(row, col), 'g', -1, bits)
	}
	return text
}

func givingMatrix(call func(context.Context, mat.Matrix) (*data.Matrix, error)) method {
	return func(ctx context.Context, x *data.Matrix) (output, error) {
		m, err := call(ctx, x)
		return matrixOutput{m}, err
	}
}
