// Package query is the gate between a caller's matrix and a model: it checks the input, and lines up its columns and
// categories with those of the fit. A model's width is the columns that it takes, or zero if it is nil or not fitted.
package query

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// OrZero lets a nil model answer as a zero one.
func OrZero[Model any](m *Model) *Model {
	if m == nil {
		return new(Model)
	}
	return m
}

// Matrix aligns x with what a model takes, calls compute, and names the method in any error.
func Matrix[T any](ctx context.Context, method string, takes Input, x mat.Matrix, compute func(input *data.Matrix, rows int) (T, error)) (result T, err error) {
	input, err := data.FromMatrix(x)
	rows, _ := input.Dims()
	if err == nil {
		err = hostmemory.Catch(func() (err error) {
			if input, err = takes.Align(ctx, input); err != nil {
				return err
			}
			result, err = compute(input, rows)
			return Explain(err, input)
		})
	}
	if err != nil {
		var zero T
		return zero, fmt.Errorf("%s: %w", method, err)
	}
	return result, nil
}

// Score is [Matrix] for the method Score of a classifier or a regressor: a metric of its predictions against y.
func Score[Y int | float64](
	ctx context.Context, method string, takes Input, x mat.Matrix, y []Y, opts []data.FitOption,
	metric func(y, predicted []Y, opts ...data.FitOption) (float64, error), predict func(input *data.Matrix, rows int) ([]Y, error),
) (float64, error) {
	return Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) (float64, error) {
		if err := valid.Targets(y, rows); err != nil {
			return 0, err
		}
		predicted, err := predict(input, rows)
		if err != nil {
			return 0, err
		}
		return metric(y, predicted, opts...)
	})
}

// Row checks the length and values of one row. It allocates only to fail.
func Row[T matrix.Float](method string, width int, x []T) error {
	err := Accepts(width, len(x))
	for col := 0; err == nil && col < len(x); col++ {
		if v := float64(x[col]); !valid.Usable(v) {
			err = &data.ValueError{Input: "X", Col: col, Value: v}
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// Dst checks the length of the slice that a row method fills. A model that is not fitted has no outputs, and is left
// for Row to refuse.
func Dst(method string, length, outputs int) error {
	if err := Length(length, outputs); err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// Length is Dst, with no method in its error.
func Length(length, outputs int) error {
	if outputs > 0 && length != outputs {
		return &data.ShapeError{What: "length of dst", Got: length, Want: outputs}
	}
	return nil
}

// Accepts checks a number of columns.
func Accepts(width, cols int) error {
	switch {
	case width == 0:
		return data.ErrNotFitted
	case cols != width:
		return &data.ShapeError{What: "number of columns in X", Got: cols, Want: width}
	default:
		return nil
	}
}
