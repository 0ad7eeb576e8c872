package linalg

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Solve replaces each run of n values in b, a right-hand side, by its solution.
func (c *Cholesky) Solve(b []float64) { _ = c.solve(context.Background(), b, true) }

// solve multiplies each right-hand side by the inverse of U', if lower, and then by that of U.
func (c *Cholesky) solve(ctx context.Context, b []float64, lower bool) error {
	const stripWidth = 6 * simd.Pad
	n := c.upper.Rows
	if len(b) <= n {
		c.solveOne(b, lower)
		return nil
	}
	if sides := len(b) / n; sides > 2 {
		return parallel.Blocks(ctx, parallel.Workers(), sides, stripWidth, func(_, start, end int) {
			memory := stripMemory.Get().(*simd.Buffer)
			defer stripMemory.Put(memory)
			c.solveStrip(b[start*n:end*n], lower, memory)
		})
	}
	return parallel.Blocks(ctx, parallel.Workers(), len(b)/n, 1+taskFlops/(8*n*n), func(_, start, end int) {
		for side := start; side < end; side++ {
			c.solveOne(b[side*n:][:n], lower)
		}
	})
}

func (c *Cholesky) solveOne(b []float64, lower bool) {
	for i := 0; lower && i < len(b); i++ {
		row := c.upper.Row(i)
		b[i] /= row[i]
		simd.AddScaled(b[i+1:], -b[i], row[i+1:])
	}
	for i := len(b) - 1; i >= 0; i-- {
		row := c.upper.Row(i)
		b[i] = (b[i] - simd.Dot(row[i+1:], nil, b[i+1:])) / row[i]
	}
}

var stripMemory = sync.Pool{New: func() any { return new(simd.Buffer) }}

// solveStrip is blocked substitution (BLAS's TRSM), which leaves nearly all the work to GEMM. The kernels add, so
// each sweep leaves its solution negated.
func (c *Cholesky) solveStrip(b []float64, lower bool, memory *simd.Buffer) {
	u, n := c.upper, c.upper.Rows
	x, sign := memory.Zeros(n, len(b)/n), -1.0
	for side := range x.Cols {
		for i, v := range b[side*n:][:n] {
			x.Values[i*x.Stride+side] = v
		}
	}
	if lower {
		c.forward(x)
		sign = 1
	}
	for n > 0 && !slices.ContainsFunc(x.Row(n-1), func(v float64) bool { return v != 0 }) {
		n-- // trailing zeros stay so, which spares two thirds of the work of an inverse
	}
	steps := simd.Steps(nil, panelDepth, 1)
	for first := (n - 1) / panelRows * panelRows; first >= 0; first -= panelRows {
		end := min(first+panelRows, n)
		for top := end; top < n; top += panelDepth {
			below := x.Slice(top, min(top+panelDepth, n))
			simd.Product{Left: u.Values[first*u.Stride+top:], Stride: u.Stride, Steps: steps[:below.Rows], Right: below}.AddTo(x.Slice(first, end))
		}
		for i := end - 1; i >= first; i-- {
			simd.AddRows(x.Row(i), x.Slice(i+1, end), nil, u.Row(i)[i+1:])
			floats.Scale(-1/u.Row(i)[i], x.Row(i))
		}
	}
	for side := range x.Cols {
		for i := range x.Rows {
			b[side*x.Rows+i] = sign * x.Values[i*x.Stride+side]
		}
	}
}

// forward multiplies the columns of x by minus the inverse of U'.
func (c *Cholesky) forward(x simd.Block[float64]) {
	var factors [panelRows]float64
	u := c.upper
	steps := simd.Steps(nil, panelDepth, u.Stride)
	for first := 0; first < u.Rows; first += panelRows {
		end := min(first+panelRows, u.Rows)
		for top := 0; top < first; top += panelDepth {
			above := x.Slice(top, min(top+panelDepth, first))
			simd.Product{Left: u.Values[top*u.Stride+first:], Stride: 1, Steps: steps[:above.Rows], Right: above}.AddTo(x.Slice(first, end))
		}
		for i := first; i < end; i++ {
			for k := range i - first {
				factors[k] = u.Row(first + k)[i]
			}
			simd.AddRows(x.Row(i), x.Slice(first, i), nil, factors[:])
			floats.Scale(-1/u.Row(i)[i], x.Row(i))
		}
	}
}

// Condition is [EstimateCondition] of the matrix.
func (c *Cholesky) Condition() float64 {
	condition, _ := EstimateCondition(hostFactor{c, context.Background()}, c.upper.Rows)
	return condition
}

// EstimateCondition estimates the condition number in the 1-norm of a factored n x n matrix, from below, by LAPACK's
// estimator. It may be +Inf. To judge rank, factor a matrix that is scaled to a unit diagonal.
func EstimateCondition(f Factor, n int) (float64, error) {
	if n == 0 {
		return 1, nil
	}
	scratch, x, signs := make([]float64, n), make([]float64, n), make([]int, n)
	var state [3]int
	for inverseNorm, request := 0.0, 0; ; {
		if inverseNorm, request = (gonum.Implementation{}).Dlacn2(n, scratch, x, signs, inverseNorm, request, &state); request == 0 {
			return f.Norm() * inverseNorm, nil
		}
		if err := f.Solve(x); err != nil || !(sumOfMagnitudes(x) <= math.MaxFloat64) {
			return math.Inf(1), err
		}
	}
}
