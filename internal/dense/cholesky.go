// Package dense solves the small problems that are left after a pass over the rows. Matrices are
// row-major []float64, symmetric ones are given whole, and none is written to unless a comment says so.
package dense

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
)

// ErrNotPositive is a matrix that is not positive definite, as far as rounding lets one tell.
var ErrNotPositive = errors.New("the matrix is not positive definite")

var routines gonum.Implementation

// Cholesky is a factored positive definite matrix. It is safe for concurrent use.
type Cholesky struct {
	n     int
	upper []float64
	norm  float64
}

// NewCholesky factors the symmetric n x n matrix a. It fails with ErrNotPositive or the error of ctx.
func NewCholesky(ctx context.Context, a []float64, n int) (*Cholesky, error) {
	c := &Cholesky{n: n, upper: slices.Clone(a)}
	if n == 0 {
		return c, ctx.Err()
	}
	c.norm = routines.Dlansy(lapack.MaxColumnSum, blas.Upper, n, a, n, make([]float64, n))
	if !routines.Dpotrf(blas.Upper, n, c.upper, n) {
		return nil, ErrNotPositive
	}
	return c, ctx.Err()
}

// Solve replaces each run of n values in b, a right-hand side, by its solution.
func (c *Cholesky) Solve(b []float64) {
	for ; len(b) > 0; b = b[c.n:] {
		routines.Dpotrs(blas.Upper, c.n, 1, c.upper, c.n, b[:c.n], 1)
	}
}

// Condition estimates the matrix's condition number in the 1-norm, from below. It may be +Inf.
// To judge rank, factor a matrix that is scaled to a unit diagonal.
func (c *Cholesky) Condition() float64 {
	if c.n == 0 {
		return 1
	}
	return 1 / routines.Dpocon(blas.Upper, c.n, c.upper, c.n, c.norm, make([]float64, 3*c.n), make([]int, c.n))
}
