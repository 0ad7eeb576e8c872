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
		row := c.row(i)
		b[i] /= row[0]
		simd.AddScaled(b[i+1:], -b[i], row[1:])
	}
	for i := len(b) - 1; i >= 0; i-- {
		row := c.row(i)
		b[i] = (b[i] - simd.Dot(row[1:], nil, b[i+1:])) / row[0]
	}
}

var stripMemory = sync.Pool{New: func() any { return new(simd.Buffer) }}

// solveStrip is blocked substitution (BLAS's TRSM), which leaves nearly all the work to GEMM. The kernels add, so
// each sweep leaves its solution negated.
func (c *Cholesky) solveStrip(b []float64, lower bool, memory *simd.Buffer) {
	n := c.upper.Rows
	x, sign := memory.Zeros(n, len(b)/n), -1.0
	sides := simd.Packed(b, n)
	simd.Transpose(x, sides)
	if lower {
		c.forward(x)
		sign = 1
	}
	for n > 0 && !slices.ContainsFunc(x.Row(n-1), func(v float64) bool { return v != 0 }) {
		n-- // trailing zeros stay so, which spares two thirds of the work of an inverse
	}
	c.backward(x.Slice(0, n))
	simd.Transpose(sides, x)
	floats.Scale(sign, b)
}

// forward multiplies the columns of x by minus the inverse of U'.
func (c *Cholesky) forward(x simd.Block[float64]) {
	var factors [panelRows]float64
	steps := make([]int, panelRows)
	for p, u := range c.panels {
		own, below := x.Slice(p*panelRows, p*panelRows+u.Rows), x.Slice(p*panelRows+u.Rows, x.Rows)
		for i := range u.Rows {
			for k := range i {
				factors[k] = u.Values[k*u.Stride+i]
			}
			simd.AddRows(own.Row(i), own.Slice(0, i), nil, factors[:])
			floats.Scale(-1/u.Row(i)[i], own.Row(i))
		}
		simd.Product{Left: u.Values[u.Rows:], Stride: 1, Steps: simd.Steps(steps, u.Rows, u.Stride), Right: own, Ahead: c.ahead(p + 1)}.AddTo(below)
	}
}

// backward multiplies the columns of x by minus the inverse of U. Rows that x lacks are zero.
func (c *Cholesky) backward(x simd.Block[float64]) {
	steps := simd.Steps(nil, min(panelDepth, x.Rows), 1)
	for p, u := range slices.Backward(c.panels[:parallel.CeilDiv(x.Rows, panelRows)]) {
		rest, ahead := x.Slice(p*panelRows, x.Rows), c.ahead(p-1)
		own := rest.Slice(0, min(panelRows, rest.Rows))
		for top := own.Rows; top < rest.Rows; top += panelDepth {
			below := rest.Slice(top, min(top+panelDepth, rest.Rows))
			share := len(ahead) * below.Rows / (rest.Rows - top)
			simd.Product{Left: u.Values[top:], Stride: u.Stride, Steps: steps[:below.Rows], Right: below, Ahead: ahead[:share]}.AddTo(own)
			ahead = ahead[share:]
		}
		for i := own.Rows - 1; i >= 0; i-- {
			simd.AddRows(own.Row(i), own.Slice(i+1, own.Rows), nil, u.Row(i)[i+1:])
			floats.Scale(-1/u.Row(i)[i], own.Row(i))
		}
	}
}

// ahead returns the memory of panel p, if there is one and the cache has room to prefetch it.
func (c *Cholesky) ahead(p int) []byte {
	const mostCols = 1024
	if p < 0 || p >= len(c.panels) || c.panels[p].Cols > mostCols {
		return nil
	}
	return c.panels[p].Bytes()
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
