package ops

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Weights is checked sample weights. Nil weighs every row 1.
//
// Back ends see each weight times Scale, a power of two that brings the greatest near 1.
// That changes no mean, and keeps products in range.
type Weights struct {
	Values   []float64
	Scale    float64
	Positive int // how many are above zero

	// With Ranks, Values has only this process's rows, and the other fields describe those of all.
	Ranks                 Ranks
	First, PositiveBefore int // the rows of earlier ranks, and how many of those have weight

	lowestBit int // the exponent of the lowest set bit of any scaled weight
}

// Ranks is the processes that share the rows of a fit. Its methods are collective. If one fails, its
// result means nothing, and Err and the next pass over the rows return the error.
type Ranks interface {
	// Total returns the sum of a number from each.
	Total(own float64) float64
	// Least replaces each value by the least that any gives in its place.
	Least(values []int64)
	Err() error
}

// NewWeights checks the weights of a matrix with this many rows.
func NewWeights(values []float64, rows int) (*Weights, error) {
	if values == nil {
		return nil, nil
	}
	summary, err := SummarizeWeights(values, rows)
	if err != nil {
		return nil, err
	}
	return summary.Weights(values)
}

// WeightSummary summarises the weights that are above zero: their count, the exponent of their lowest set
// bit, and the greatest. Ranks merge theirs to agree on one scale.
type WeightSummary struct {
	Positive, LowestBit int
	Greatest            float64
}

// SummarizeWeights checks and summarises weights, which may be only one rank's.
func SummarizeWeights(values []float64, rows int) (WeightSummary, error) {
	s := WeightSummary{LowestBit: math.MaxInt32}
	if len(values) != rows {
		return s, &data.ShapeError{What: "number of weights", Got: len(values), Want: rows}
	}
	const block = 1 << 16
	blocks := parallel.CeilDiv(rows, block)
	parts, errs := make([]WeightSummary, blocks), make([]error, blocks)
	_ = parallel.Blocks(context.Background(), parallel.Workers(), rows, block, func(_, start, end int) {
		parts[start/block], errs[start/block] = summarizeRange(values[start:end], start)
	})
	for _, part := range parts {
		s = WeightSummary{s.Positive + part.Positive, min(s.LowestBit, part.LowestBit), max(s.Greatest, part.Greatest)}
	}
	return s, cmp.Or(errs...)
}

func summarizeRange(values []float64, first int) (WeightSummary, error) {
	s := WeightSummary{LowestBit: math.MaxInt32}
	for i, v := range values {
		if !(v >= 0 && v <= math.MaxFloat64) {
			return s, &data.ValueError{Input: "weights", Row: first + i, Col: -1, Value: v}
		}
		if v > 0 {
			s.Positive++
			s.LowestBit = min(s.LowestBit, exact.LowestBit(v))
		}
		if v > s.Greatest {
			s.Greatest = v
		}
	}
	return s, nil
}

// ErrZeroWeights refuses rows of which none has any weight.
var ErrZeroWeights = fmt.Errorf("%w: the weights are all zero", data.ErrInvalidInput)

// Weights returns values, which are among those summarised, on the scale of them all.
func (s WeightSummary) Weights(values []float64) (*Weights, error) {
	if s.Positive == 0 {
		return nil, ErrZeroWeights
	}
	exponent := min(-math.Ilogb(s.Greatest), 1023)
	return &Weights{Values: values, Scale: math.Ldexp(1, exponent), Positive: s.Positive, lowestBit: s.LowestBit + exponent}, nil
}

// Slice returns count of the values from first on, for a back end.
func (w *Weights) Slice(first, count int) *Weights {
	if w == nil {
		return nil
	}
	return &Weights{Values: w.Values[first:][:count], Scale: w.Scale, Positive: w.Positive, lowestBit: w.lowestBit}
}

// Own returns the range of Values that holds those of the rows from start up to end, numbered over all ranks.
func (w *Weights) Own(start, end int) (from, to int) {
	return min(max(start-w.First, 0), len(w.Values)), min(max(end-w.First, 0), len(w.Values))
}

// At returns a row's scaled weight, which is under 2.
func (w *Weights) At(row int) float64 {
	if w == nil {
		return 1
	}
	return float64(w.Values[row] * w.Scale)
}

// Unscale turns a sum over scaled weights into one over the caller's.
func (w *Weights) Unscale(sum float64) float64 {
	if w == nil {
		return sum
	}
	return sum / w.Scale
}

// Presence returns weights of 1 for the rows that have any, and 0 for the rest.
func (w *Weights) Presence() *Weights {
	present := new(*w)
	present.Values, present.Scale, present.lowestBit = make([]float64, len(w.Values)), 1, 0
	for row, v := range w.Values {
		if v > 0 {
			present.Values[row] = 1
		}
	}
	return present
}
