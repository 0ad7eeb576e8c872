package covariance

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Norm is a measure of the size of a matrix. Its values are scikit-learn's.
type Norm string

const (
	// Frobenius is the root of the sum of the squared entries.
	Frobenius Norm = "frobenius"
	// Spectral is the greatest singular value.
	Spectral Norm = "spectral"
)

// ErrorNorm returns the squared norm of other less the covariance, over the number of columns, as scikit-learn's error_norm does by default.
// An empty norm means [Frobenius].
func (g *gaussian) ErrorNorm(method string, other mat.Matrix, norm Norm) (float64, error) {
	squared, err := g.squaredError(other, norm)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", method, err)
	}
	return squared / float64(g.cols), nil
}

func (g *gaussian) squaredError(other mat.Matrix, norm Norm) (_ float64, err error) {
	defer hostmemory.Guard().Recover(&err)
	if g.cols == 0 {
		return 0, data.ErrNotFitted
	}
	ctx := context.Background()
	difference, rows, cols, err := estimator.HostCopy(ctx, "other", other)
	if err = cmp.Or(err, valid.OneOf("norm", norm, Frobenius, Spectral), checkSquare("other", rows, cols, g.cols)); err != nil {
		return 0, err
	}
	if err := valid.Check("other", matrix.HostOf(rows, cols, cols, difference)); err != nil {
		return 0, err
	}
	floats.Sub(difference, g.covariance)
	switch frobenius := simd.Dot(difference, nil, difference); {
	case !valid.Finite(frobenius):
		return 0, valid.ErrOverflow
	case norm != Spectral:
		return frobenius, nil
	}
	products, err := linalg.Multiply(ctx, linalg.Transpose(difference, cols), difference, rows)
	if err != nil {
		return 0, err
	}
	values, _, err := linalg.Eigen(ctx, products, cols, 0)
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

func checkSquare(name string, rows, cols, want int) error {
	switch {
	case rows != want:
		return &data.ShapeError{What: "number of rows in " + name, Got: rows, Want: want}
	case cols != want:
		return &data.ShapeError{What: "number of columns in " + name, Got: cols, Want: want}
	default:
		return nil
	}
}
