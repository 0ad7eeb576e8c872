package categories

import (
	"context"
	"math/bits"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// fixedPoint sums weighted numbers, which are below 2, as two integer limbs each. Such sums are exact, so they are the same for
// any order of the rows and on any back end.
type fixedPoint struct {
	radix   float64 // as large as leaves room for the sum: at least 2^30 for up to 2^31 rows
	weights *ops.Weights
}

func newFixedPoint(rows int, weights *ops.Weights) fixedPoint {
	return fixedPoint{float64(int64(1) << (61 - bits.Len(uint(rows)))), weights}
}

func (f fixedPoint) split(limbs []int64, v float64) {
	limbs[0] = int64(v * f.radix)
	limbs[1] = int64((v*f.radix - float64(limbs[0])) * f.radix)
}

func (f fixedPoint) join(limbs []int64) float64 {
	return (float64(limbs[0]) + float64(limbs[1])/f.radix) / f.radix
}

// weightLimbs returns how many integers hold a sum of weights. Without weights that is a count.
func (f fixedPoint) weightLimbs() int {
	if f.weights == nil {
		return 1
	}
	return 2
}

// weight returns the sum of scaled weights that limbs starts with.
func (f fixedPoint) weight(limbs []int64) float64 {
	if f.weights == nil {
		return float64(limbs[0])
	}
	return f.join(limbs)
}

// weightTerms returns the terms that add up the rows' weights.
func (f fixedPoint) weightTerms() ops.Terms {
	if f.weights == nil {
		return ops.Terms{Width: 1}
	}
	return f.terms(2, len(f.weights.Values), func(limbs []int64, row int) { f.split(limbs, f.weights.At(row)) })
}

// momentTerms returns the terms that add up the weight w, and w v and w v^2, where v is (y - origin) / unit.
func (f fixedPoint) momentTerms(y []float64, origin, unit float64) ops.Terms {
	first := f.weightLimbs()
	return f.terms(first+4, len(y), func(limbs []int64, row int) {
		w, v := f.weights.At(row), (y[row]-origin)/unit
		if limbs[0] = 1; f.weights != nil {
			f.split(limbs, w)
		}
		if w > 0 { // other rows may be out of range
			f.split(limbs[first:], w*v)
			f.split(limbs[first+2:], w*v*v)
		}
	})
}

func (fixedPoint) terms(width, rows int, fill func(limbs []int64, row int)) ops.Terms {
	values := hugepage.Make[int64](rows * width)
	_ = parallel.Blocks(context.Background(), parallel.Workers(), rows, 1<<16, func(_, start, end int) {
		for row := start; row < end; row++ {
			fill(values[row*width:][:width], row)
		}
	})
	return ops.Terms{Width: width, Values: values}
}

// tally returns each column's histogram, and the position that each of its slots stands for.
func tally(t ops.Table, columns []Column, terms ops.Terms) (histograms [][]int64, positions [][]int, err error) {
	binnings, positions := make([]ops.Binning, len(columns)), make([][]int, len(columns))
	for i, c := range columns {
		binnings[i].Interval = c.Everything()
		binnings[i].Keys, positions[i] = c.index()
	}
	histograms, err = t.Tally(binnings, terms)
	return histograms, positions, err
}

// Weigh replaces the columns' counts by the weights of their rows, unless weights is nil.
func Weigh(t ops.Table, rows int, columns []Column, weights *ops.Weights) error {
	if weights == nil || len(columns) == 0 {
		return nil
	}
	f := newFixedPoint(rows, weights)
	histograms, positions, err := tally(t, columns, f.weightTerms())
	if err != nil {
		return err
	}
	for i, c := range columns {
		for slot, position := range positions[i] {
			if position != Unseen {
				c.Counts[position] = weights.Unscale(f.join(histograms[i][2*slot:]))
			}
		}
	}
	return nil
}

// Weighty returns the column without the categories that have no weight.
func (c Column) Weighty() Column {
	if !slices.Contains(c.Counts, 0) {
		return c
	}
	kept := Column{Operand: c.Operand}
	for i, count := range c.Counts {
		if count > 0 {
			kept.Values, kept.Counts = append(kept.Values, c.Values[i]), append(kept.Counts, count)
		}
	}
	return kept
}
