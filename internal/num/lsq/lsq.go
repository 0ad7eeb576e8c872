// Package lsq solves on the host the small least-squares problems that a large one is reduced to. Its
// objective is |y - X b|^2 / 2 + L1 |b|_1 + L2 |b|^2 / 2. A [][]float64 is a list of columns.
package lsq

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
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
	return Split(hostmemory.Make[float64](count*length), count)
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
	values := hostmemory.Make[float64](length)
	for i, j := range chosen {
		values[j] = picked[i]
	}
	return values
}

// Transpose returns the rows of some columns.
func Transpose(columns [][]float64, rows int) [][]float64 {
	flipped := Columns(rows, len(columns))
	for j, column := range columns {
		for i, v := range column[:rows] {
			flipped[i][j] = v
		}
	}
	return flipped
}

func squares(v []float64) float64 { return floats.Dot(v, v) }
