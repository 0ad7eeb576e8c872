package dense

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
)

// ErrNoConvergence is an eigenproblem that could not be solved, such as one that holds NaN.
var ErrNoConvergence = errors.New("the eigenvalues did not converge")

// Eigen returns all the eigenvalues of the symmetric n x n matrix a, greatest first, and orthonormal
// eigenvectors for the first k of them, one in each row. k is from 0 to n. Errors are a few rounding
// units of the greatest magnitude, so a zero eigenvalue may come out negative.
func Eigen(ctx context.Context, a []float64, n, k int) (values, vectors []float64, err error) {
	if n == 0 {
		return nil, nil, ctx.Err()
	}
	columns := slices.Clone(a)
	values, vectors = make([]float64, n), make([]float64, k*n)
	if !routines.Dsyev(lapack.EVCompute, blas.Upper, n, columns, n, values, make([]float64, 66*n), 66*n) {
		return nil, nil, ErrNoConvergence
	}
	slices.Reverse(values)
	for j := range k {
		for i := range n {
			vectors[j*n+i] = columns[i*n+n-1-j]
		}
	}
	return values, vectors, ctx.Err()
}
