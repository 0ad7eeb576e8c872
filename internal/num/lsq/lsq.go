// Package lsq solves on the host the small least-squares problems that a large one is reduced to. Its
// objective is |y - X b|^2 / 2 + L1 |b|_1 + L2 |b|^2 / 2. A [][]float64 is a list of columns.
package lsq

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const epsilon = 0x1p-52

// Penalty is the rest of the objective, and whether b must not be negative.
type Penalty struct {
	L1, L2   float64
	Positive bool
}

// Columns allocates count columns of zeros.
func Columns(count, length int) [][]float64 {
	return Split(make([]float64, count*length), count)
}

// Split views values as count runs of equal length.
func Split(values []float64, count int) [][]float64 {
	runs := make([][]float64, count)
	for i := range runs {
		length := len(values) / count
		runs[i] = values[i*length:][:length:length]
	}
	return runs
}

// Each calls visit for each index below n, on several cores if the multiply-adds of a visit repay that.
func Each(ctx context.Context, n, cost int, visit func(i int)) error {
	const blockCost = 1 << 17
	return parallel.Blocks(ctx, parallel.Workers(), n, 1+blockCost/(cost+1), func(_, start, end int) {
		for i := start; i < end; i++ {
			visit(i)
		}
	})
}

// Normal is the Cholesky factorisation of the normal equations.
type Normal struct {
	// Condition is that of the matrix scaled to a unit diagonal. If it is +Inf there is no factor.
	Condition float64
	cholesky  *linalg.Cholesky
	scale     []float64
}

var scaledMatrices = sync.Pool{New: func() any { return new([]float64) }}

// NewNormal factors the chosen rows and columns of a Gram matrix. It adds l2 to the diagonal, and then
// raises that by the fraction damping.
func NewNormal(ctx context.Context, gram [][]float64, chosen []int, l2, damping float64) (*Normal, error) {
	k, memory := len(chosen), scaledMatrices.Get().(*[]float64)
	defer scaledMatrices.Put(memory)
	*memory = slices.Grow((*memory)[:0], k*k)
	n, scaled := &Normal{Condition: math.Inf(1), scale: make([]float64, k)}, (*memory)[:k*k]
	for i, col := range chosen {
		if !(gram[col][col]+l2 > 0) {
			return n, nil
		}
		n.scale[i] = 1 / math.Sqrt(gram[col][col]+l2)
	}
	for i, col := range chosen {
		from, to, scale := gram[col], scaled[i*k:][:k], n.scale[i]
		for j, other := range chosen {
			to[j] = from[other] * (scale * n.scale[j])
		}
		to[i] = 1 + damping
	}
	cholesky, err := linalg.NewCholesky(ctx, scaled, k)
	if errors.Is(err, linalg.ErrNotPositive) {
		return n, nil
	}
	if err != nil {
		return nil, err
	}
	n.cholesky, n.Condition = cholesky, cholesky.Condition()
	return n, nil
}

// Release lets the next factorisation reuse the memory. Only Condition is left.
func (n *Normal) Release() {
	if n.cholesky != nil {
		n.cholesky.Release()
		n.cholesky = nil
	}
}

// Solve replaces v by the solution.
func (n *Normal) Solve(v []float64) {
	floats.Mul(v, n.scale)
	n.cholesky.Solve(v)
	floats.Mul(v, n.scale)
}

// Norm returns a solution's max-norm, in the units that give the matrix a unit diagonal.
func (n *Normal) Norm(v []float64) (greatest float64) {
	for i, scale := range n.scale {
		greatest = max(greatest, math.Abs(v[i])/scale)
	}
	return greatest
}

// Indices returns 0 up to n.
func Indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// Pick returns the chosen values.
func Pick[T any](values []T, chosen []int) []T {
	picked := make([]T, len(chosen))
	for i, j := range chosen {
		picked[i] = values[j]
	}
	return picked
}

// Scatter undoes Pick, with zeros for the rest.
func Scatter(picked []float64, chosen []int, length int) []float64 {
	values := make([]float64, length)
	for i, j := range chosen {
		values[j] = picked[i]
	}
	return values
}

func transpose(columns [][]float64, rows int) [][]float64 {
	flipped := Columns(rows, len(columns))
	for j, column := range columns {
		for i, v := range column[:rows] {
			flipped[i][j] = v
		}
	}
	return flipped
}

func squares(v []float64) float64 { return floats.Dot(v, v) }
