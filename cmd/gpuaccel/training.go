package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

// training is the input of a fit.
type training struct {
	wantsResult     bool
	x               *data.Matrix
	target, weights []float64 // nil where they are not given
	removed         []int     // the columns of DATA that are not in x, in order
}

// source is the value of --target or --weights: a column of DATA, a file, or empty.
type source string

func (s source) column() (int, bool) {
	col, err := strconv.Atoi(string(s))
	return col, err == nil
}

// path is empty unless the source is a file.
func (s source) path() string {
	if _, isColumn := s.column(); isColumn {
		return ""
	}
	return string(s)
}

func readTraining(ctx context.Context, path string, target, weights source) (t training, err error) {
	if t.x, err = dataio.ReadNPY(path); err != nil {
		return t, err
	}
	if t.target, err = t.readVector(ctx, target); err != nil {
		return t, fmt.Errorf("--target: %w", err)
	}
	if t.weights, err = t.readVector(ctx, weights); err != nil {
		return t, fmt.Errorf("--weights: %w", err)
	}
	slices.Sort(t.removed)
	switch _, cols := t.x.Dims(); {
	case len(t.removed) == 0:
	case len(t.removed) == cols:
		err = fmt.Errorf("%s has no other column left for X", path)
	case t.x.IsFloat32():
		t.x, err = removeColumns[float32](ctx, t.x, t.removed)
	default:
		t.x, err = removeColumns[float64](ctx, t.x, t.removed)
	}
	return t, err
}

// readVector returns one number for each row, and marks a column of x for removal.
func (t *training) readVector(ctx context.Context, from source) ([]float64, error) {
	rows, cols := t.x.Dims()
	col, isColumn := from.column()
	switch {
	case from == "":
		return nil, nil
	case !isColumn:
		return readVectorFile(ctx, from.path(), rows)
	case col < 0 || col >= cols:
		return nil, usagef("there is no column %d; DATA has columns 0 to %d", col, cols-1)
	case slices.Contains(t.removed, col):
		return nil, usagef("column %d cannot be both the target and the weights", col)
	}
	t.removed = append(t.removed, col)
	values := make([]float64, rows)
	for row := range values {
		values[row] = t.x.At(row, col)
	}
	return values, nil
}

func readVectorFile(ctx context.Context, path string, length int) ([]float64, error) {
	m, err := dataio.ReadNPY(path)
	if err != nil {
		return nil, err
	}
	if rows, cols := m.Dims(); rows != length || cols != 1 {
		return nil, fmt.Errorf("%s is %d x %d, but must hold one number for each of the %d rows of DATA", path, rows, cols, length)
	}
	return data.ToSlice[float64](ctx, m)
}

// removeColumns closes the gaps in place, so that the data is never held twice. It consumes x.
func removeColumns[T float32 | float64](ctx context.Context, x *data.Matrix, removed []int) (*data.Matrix, error) {
	values, err := data.ToSlice[T](ctx, x)
	if err != nil {
		return nil, err
	}
	rows, cols := x.Dims()
	kept := values[:0]
	for row := range slices.Chunk(values, cols) {
		from := 0
		for _, col := range removed {
			kept, from = append(kept, row[from:col]...), col+1
		}
		kept = append(kept, row[from:]...)
	}
	return data.FromSlice(rows, cols-len(removed), kept)
}

// locate rewrites an error about a value in X to give its place in the file.
func (t training) locate(err error, path string) error {
	bad, ok := errors.AsType[*data.ValueError](err)
	if !ok || bad.Input != "X" {
		return err
	}
	inFile := *bad
	inFile.Input = path
	for _, col := range t.removed {
		if col <= inFile.Col {
			inFile.Col++
		}
	}
	return &inFile
}
