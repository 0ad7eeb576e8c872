// Package linalg solves the small problems that are left after a pass over the rows. Matrices are
// row-major []float64, symmetric ones are given whole, and none is written to unless a comment says so.
// The number of cores changes no bit of a result.
package linalg

import (
	"context"
	"errors"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// ErrNotPositive is a matrix that is not positive definite, as far as rounding lets one tell.
var ErrNotPositive = errors.New("the matrix is not positive definite")

// Cholesky is a factored positive definite matrix. It is safe for concurrent use.
type Cholesky struct {
	// U, in A = U'U; below the diagonal it means nothing. Once it is complete, only panels may be read.
	upper   simd.Block[float64]
	panels  []simd.Block[float64] // panelRows rows of U each, from the first one's diagonal on
	norm    float64
	skipped []int // their rows of U are zero, with an infinite pivot
	memory  *simd.Buffer
}

var factorMemory = sync.Pool{New: func() any { return new(simd.Buffer) }}

// Release ends the factor's use, and lets another have its memory. It is optional.
func (c *Cholesky) Release() {
	factorMemory.Put(c.memory)
	*c = Cholesky{}
}

const (
	panelRows  = 32
	panelDepth = 256
	// taskFlops is the least work for which another core is woken.
	taskFlops = 4 << 20
)

// NewCholesky factors the symmetric n x n matrix a, by the blocked left-looking algorithm. It fails with
// ErrNotPositive or the error of ctx.
func NewCholesky(ctx context.Context, a []float64, n int) (*Cholesky, error) {
	return newCholesky(ctx, n, 0, func(i int, row []float64) { copy(row, a[i*n:]) })
}

// newCholesky factors the matrix whose rows fill writes. leastPivot is as in Submatrix.
func newCholesky(ctx context.Context, n int, leastPivot float64, fill func(i int, row []float64)) (*Cholesky, error) {
	c := &Cholesky{memory: factorMemory.Get().(*simd.Buffer)}
	c.memory.Block(parallel.RoundUp(n, panelRows), parallel.RoundUp(n, panelRows)) // spare room, since the buffer's next matrix is often a little larger
	c.upper = c.memory.Zeros(n, n)
	// Rows still to be factored are held negated, since the kernels add.
	for i := range n {
		row := c.upper.Row(i)
		fill(i, row)
		c.norm = max(c.norm, sumOfMagnitudes(row))
		clear(row[:i])
		floats.Scale(-1, row[i:])
	}
	steps := simd.Steps(nil, panelDepth, c.upper.Stride)
	for first := 0; first < n; first += panelRows {
		end := min(first+panelRows, n)
		if err := c.updatePanel(ctx, first, end, steps); err != nil {
			return nil, err
		}
		if c.factorPanel(first, end, leastPivot); leastPivot == 0 && c.skipped != nil {
			c.Release()
			return nil, ErrNotPositive
		}
	}
	c.pack()
	return c, nil
}

// pack moves the panels together, in place. A solve with few right-hand sides waits mostly for memory, and
// can then prefetch each panel as one run.
func (c *Cholesky) pack() {
	u, free := c.upper, c.upper.Values
	c.panels = make([]simd.Block[float64], parallel.CeilDiv(u.Rows, panelRows))
	for p := range c.panels {
		first := p * panelRows
		to := simd.Block[float64]{Rows: min(panelRows, u.Rows-first), Cols: u.Cols - first, Stride: u.Stride - first}
		to.Values, free = free[:to.Rows*to.Stride], free[to.Rows*to.Stride:]
		for i := 0; first > 0 && i < to.Rows; i++ {
			copy(to.Values[i*to.Stride:][:to.Stride], u.Values[(first+i)*u.Stride+first:])
		}
		c.panels[p] = to
	}
}

// row returns a row of the complete U, from the diagonal on.
func (c *Cholesky) row(i int) []float64 {
	return c.panels[i/panelRows].Row(i % panelRows)[i%panelRows:]
}

func sumOfMagnitudes(values []float64) (sum float64) {
	for _, v := range values {
		sum += math.Abs(v)
	}
	return sum
}

// updatePanel subtracts from a panel's rows the contribution of all those above them, by GEMM.
func (c *Cholesky) updatePanel(ctx context.Context, first, end int, steps []int) error {
	u := c.upper
	width := parallel.RoundUp(1+taskFlops/(2*panelRows*(first+1)), 3*simd.Pad)
	return parallel.Blocks(ctx, parallel.Workers(), u.Cols-first, width, func(_, from, to int) {
		for top := 0; top < first; top += panelDepth {
			above := u.Slice(top, min(top+panelDepth, first))
			simd.Product{Left: above.Values[first:], Stride: 1, Steps: steps[:above.Rows], Right: above.Columns(first+from, first+to)}.
				AddTo(u.Slice(first, end).Columns(first+from, first+to))
		}
	})
}

func (c *Cholesky) factorPanel(first, end int, leastPivot float64) {
	var factors [panelRows]float64
	for i := first; i < end; i++ {
		above, row := c.upper.Slice(first, i).Columns(i, c.upper.Cols), c.upper.Row(i)[i:]
		for k := range above.Rows {
			factors[k] = above.Row(k)[0]
		}
		simd.AddRows(row, above, nil, factors[:])
		if !(-row[0] > leastPivot && -row[0] <= math.MaxFloat64) {
			clear(row)
			row[0], c.skipped = math.Inf(1), append(c.skipped, i)
			continue
		}
		pivot := math.Sqrt(-row[0])
		floats.Scale(-1/pivot, row)
		row[0] = pivot
	}
}
