package linalg

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// cholesky is linalg.Factor on the device; see symmetric.cu.
type cholesky struct {
	u           *symmetric // U, with its transpose below the diagonal
	reciprocals cuda.Ptr   // of its pivots, and then the 1-norm of each row of the matrix that was factored
	norm        float64
	skipped     []int
}

func (m *symmetric) Factor(sub linalg.Submatrix) (linalg.Factor, error) {
	s, size := m.s, len(sub.Chosen)
	if size == 0 {
		return linalg.OnHost(s.Context(), nil).Factor(sub)
	}
	u := newSymmetric(s, size)
	c, chosen, scale := &cholesky{u: u, reciprocals: s.Alloc(16 * u.Stride)}, gpu.Put(s, sub.Chosen), gpu.Put(s, sub.Scale)
	defer s.Free(chosen, scale)
	launchScaleSubmatrix(s, launch.Warps(u.Stride, 8), scaleSubmatrixArgs{
		From: m.paddedParam, Chosen: chosen, Scale: scale, Count: size, Diagonal: sub.Diagonal, Out: u.paddedParam, Norms: c.reciprocals.Add(8 * u.Stride),
	})
	for first := 0; first < size; first += panel {
		launchFactorBlock(s, launch.Threads(4*panel, 4*panel), factorBlockArgs{Block: u.from(first, first), LeastPivot: sub.LeastPivot, Reciprocals: c.reciprocals.Add(8 * first)})
		if next := first + panel; next < size {
			rows, rest := u.from(first, next), u.from(next, next)
			c.substitute(first, u.Stride-next, substituteArgs{X: rows, Mirror: u.from(next, first)})
			addProduct(s, u.Stride-next, u.Stride-next, addProductArgs{A: rows, B: rows, Depth: panel, Sign: -1, Upper: 1, Base: rest, Out: rest})
		}
	}
	found := make([]float64, 2*u.Stride)
	if err := gpu.Get(s, found, c.reciprocals); err != nil {
		return nil, err
	}
	c.norm = slices.Max(found[u.Stride:])
	for i, reciprocal := range found[:size] {
		if reciprocal == 0 {
			c.skipped = append(c.skipped, i)
		}
	}
	if sub.LeastPivot == 0 && c.skipped != nil {
		c.Release()
		return nil, linalg.ErrNotPositive
	}
	return c, nil
}

// substitute solves for count columns with the diagonal block that starts at first.
func (c *cholesky) substitute(first, count int, args substituteArgs) {
	const blockWarps = 16
	args.Block, args.Reciprocals = c.u.from(first, first), c.reciprocals.Add(8*first)
	launchSubstitute(c.u.s, launch.Warps(parallel.RoundUp(count, blockWarps), blockWarps), args)
}

func (c *cholesky) Solve(b []float64) error {
	return c.u.onColumns(b, func(x paddedParam, count int) paddedParam { return c.backward(c.forward(x, count), count) })
}

func (c *cholesky) SolveUpper(b []float64) error { return c.u.onColumns(b, c.backward) }

// forward multiplies count columns by the inverse of U', in place.
func (c *cholesky) forward(x paddedParam, count int) paddedParam {
	for first := 0; first < c.u.Stride; first += panel {
		solved, rest := x.from(first, 0), x.from(first+panel, 0)
		c.substitute(first, count, substituteArgs{X: solved})
		addProduct(c.u.s, c.u.Stride-first-panel, x.Stride, addProductArgs{A: c.u.from(first, first+panel), B: solved, Depth: panel, Sign: -1, Base: rest, Out: rest})
	}
	return x
}

// backward multiplies count columns by the inverse of U, in place.
func (c *cholesky) backward(x paddedParam, count int) paddedParam {
	for first := c.u.Stride - panel; first >= 0; first -= panel {
		solved := x.from(first, 0)
		c.substitute(first, count, substituteArgs{X: solved, Backward: 1})
		addProduct(c.u.s, first, x.Stride, addProductArgs{A: c.u.from(first, 0), B: solved, Depth: panel, Sign: -1, Base: x, Out: x})
	}
	return x
}

func (c *cholesky) Norm() float64  { return c.norm }
func (c *cholesky) Skipped() []int { return c.skipped }
func (c *cholesky) Release()       { c.u.s.Free(c.u.Values, c.reciprocals) }
