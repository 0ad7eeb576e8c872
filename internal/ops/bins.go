package ops

import (
	"math"
	"sort"

	"github.com/gpuaccel/gpuaccel/internal/num/rng"
)

// Trees are grown on features that have been binned to one byte each.
const (
	HistogramBins = 256
	MissingBin    = HistogramBins - 1
)

// Binned is how one feature of the training rows becomes a byte.
type Binned struct {
	TreeInput
	// Edges ascend, and are fewer than MissingBin. A number's bin is how many of them are below it.
	Edges []float64
	// Categorical says that the bins have no order. The Lookup then gives a bin's own number, and the edges lie between those.
	Categorical bool
	// With Folds, a training row uses its fold's table in place of Lookup, and of the same length. That cross-fits
	// a target encoding.
	Folds [][]float64
	// Monotone is 1 if predictions may only rise with the feature, -1 if they may only fall, and otherwise 0.
	Monotone int
}

// FoldOf returns the fold of a row, which is numbered over all ranks.
func FoldOf(row, folds int) int {
	return int(rng.SplitMix64(0, uint64(row)) >> 32 * uint64(folds) >> 32)
}

// Bin returns the bin of a value in the feature's column. The row is numbered over all ranks.
func (b *Binned) Bin(v float64, row int) uint8 {
	if b.Folds != nil {
		v = lookUp(b.Folds[FoldOf(row, len(b.Folds))], v)
	} else {
		v = b.Of(v)
	}
	if math.IsNaN(v) {
		return MissingBin
	}
	return uint8(sort.SearchFloat64s(b.Edges, v))
}

// BinSet is a set of bins.
type BinSet [HistogramBins / 64]uint64

// Has reports whether a bin is in the set.
func (s *BinSet) Has(bin uint8) bool { return s[bin/64]>>(bin%64)&1 != 0 }

// Add puts a bin in the set.
func (s *BinSet) Add(bin uint8) { s[bin/64] |= 1 << (bin % 64) }

// A histogram of one feature is planes of HistogramBins integers: the number of rows in each bin, their weight, and
// then one or more sums of their targets. In boosting the weight is the Hessian, and the sum is the negative gradient.
// Integers add alike in any order, so every back end, device and rank finds the same splits.
const (
	RowsPlane = iota
	WeightPlane
	SumPlane
)

// SplitRule is what a split must satisfy, and how it is scored. Weights are in a histogram's units.
type SplitRule struct {
	MinRows, MinWeight int64   // on each side; at least 1
	L2                 float64 // added to the weight that divides a sum
	// Categories are ordered by their sum over their weight plus Smoothing. Those with less weight than MinSupport average
	// rows are not ordered, and stay together.
	Smoothing, MinSupport float64
}

// Bounds limits the values of a node's children, in a histogram's units, so that monotonic constraints hold.
type Bounds struct{ Lower, Upper float64 }

// Unbounded allows any value.
var Unbounded = Bounds{math.Inf(-1), math.Inf(1)}
