// Package split finds the best split of one feature's histogram, for every kind of tree.
// kernels/histogram/split.cuh is its twin: both round each product on its own, so that they agree to the bit.
//
// A side's value is its sum over its weight, and its score is that value times the sum. For gradients that is the gain of
// Chen and Guestrin, "XGBoost" (2016), equation 7. For plain targets it is the decrease in squared error, and for the
// weights of classes, that in Gini impurity.
package split

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

const bins = ops.HistogramBins

// None is the score of a feature that cannot be split.
var None = math.Inf(-1)

// Value returns a side's value, within the bounds.
func Value(rule *ops.SplitRule, bounds ops.Bounds, sum, weight int64) float64 {
	v := float64(sum) * (1 / (float64(weight) + rule.L2))
	if v < bounds.Lower {
		return bounds.Lower
	}
	if v > bounds.Upper {
		return bounds.Upper
	}
	return v
}

// Score returns a side's score.
func Score(rule *ops.SplitRule, bounds ops.Bounds, sum, weight int64) float64 {
	return float64(float64(sum) * Value(rule, bounds, sum, weight))
}

// Histogram is that of one feature in boosting. Its bins past the feature's edges are empty, MissingBin aside.
type Histogram = [FeatureSize]int64

// FeatureSize is the length of a Histogram.
const FeatureSize = ops.BoostingPlanes * bins

func totalsAt(h *Histogram, bin uint8) ops.Totals {
	return ops.Totals{Rows: h[ops.RowsPlane*bins+int(bin)], Weight: h[ops.WeightPlane*bins+int(bin)], Sum: h[ops.SumPlane*bins+int(bin)]}
}

func plus(a, b ops.Totals) ops.Totals {
	return ops.Totals{Rows: a.Rows + b.Rows, Weight: a.Weight + b.Weight, Sum: a.Sum + b.Sum}
}

func tooSmall(side ops.Totals, rule *ops.SplitRule) bool {
	return side.Rows < rule.MinRows || side.Weight < rule.MinWeight
}

// Scanner is the scratch memory of one goroutine's searches.
type Scanner struct {
	order       []uint8
	keys        [bins]float64
	total, rest ops.Totals
}

// Best returns the score of a histogram's best split, and the bins that go left.
//
// The candidates are the prefixes of an order of the bins, with the rest of the bins all on one side. Numbers are in their
// own order, and the rest is the missing values. Categories are sorted by their means, which is optimal (Fisher, 1958),
// and the rest is the rare ones. Of equal scores, the rest goes right, and then the shortest prefix wins.
func (s *Scanner) Best(h *Histogram, feature *ops.Binned, rule *ops.SplitRule, bounds ops.Bounds) (best float64, left ops.BinSet) {
	s.arrange(h, feature, rule)
	best, bestLength, bestRestLeft := None, 0, false
	for _, restLeft := range [2]bool{false, true} {
		prefix, first, last := ops.Totals{}, 1, len(s.order)
		if restLeft {
			prefix = s.rest
		}
		switch half := (len(s.order) + 1) / 2; {
		case feature.Categorical && len(s.order) < 2, restLeft && !feature.Categorical && s.rest.Rows == 0:
			continue
		case feature.Categorical && restLeft: // as in scikit-learn, rare categories join the side that has more categories
			first, last = len(s.order)-half+1, len(s.order)-1
		case feature.Categorical:
			last = half
		}
		for i, bin := range s.order[:last] {
			prefix = plus(prefix, totalsAt(h, bin))
			other := s.total.Minus(prefix)
			if i+1 < first || tooSmall(prefix, rule) || tooSmall(other, rule) {
				continue
			}
			value, otherValue := Value(rule, bounds, prefix.Sum, prefix.Weight), Value(rule, bounds, other.Sum, other.Weight)
			score := float64(float64(prefix.Sum)*value) + float64(float64(other.Sum)*otherValue)
			if score > best && !(feature.Monotone > 0 && value > otherValue || feature.Monotone < 0 && value < otherValue) {
				best, bestLength, bestRestLeft = score, i+1, restLeft
			}
		}
	}
	if bestLength == 0 {
		return None, left
	}
	return best, s.leftBins(h, feature, bestLength, bestRestLeft)
}

// arrange finds the order, which has no empty bins, and sums the rest and the total.
func (s *Scanner) arrange(h *Histogram, feature *ops.Binned, rule *ops.SplitRule) {
	missing := totalsAt(h, ops.MissingBin)
	order, total := s.order[:0], missing
	for bin := range uint8(len(feature.Edges) + 1) {
		if own := totalsAt(h, bin); own.Rows > 0 {
			order, total = append(order, bin), plus(total, own)
		}
	}
	if s.order, s.total, s.rest = order, total, missing; !feature.Categorical {
		return
	}
	if missing.Rows > 0 {
		order = append(order, ops.MissingBin)
	}
	s.order, s.rest = order[:0], ops.Totals{}
	rowsPerWeight := float64(total.Rows) / float64(total.Weight)
	for _, bin := range order {
		if own := totalsAt(h, bin); float64(own.Weight)*rowsPerWeight >= rule.MinSupport {
			s.order, s.keys[bin] = append(s.order, bin), -float64(own.Sum)/(float64(own.Weight)+rule.Smoothing)
		} else {
			s.rest = plus(s.rest, own)
		}
	}
	slices.SortFunc(s.order, func(a, b uint8) int {
		if s.keys[a] == s.keys[b] {
			return int(a) - int(b)
		}
		return cmp.Compare(s.keys[a], s.keys[b])
	})
}

// leftBins returns the set of a candidate, in which the bins that this node has no rows of have a side too.
func (s *Scanner) leftBins(h *Histogram, feature *ops.Binned, length int, restLeft bool) (left ops.BinSet) {
	if feature.Categorical {
		side := s.order[:length]
		if restLeft {
			left, side = ops.BinSet{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}, s.order[length:]
		}
		for _, bin := range side {
			left[bin/64] ^= 1 << (bin % 64)
		}
		return left
	}
	last, rows := int(s.order[length-1]), int64(0)
	if length == len(s.order) { // the split is between numbers and missing values
		last = ops.MissingBin - 1
	}
	for bin := range last + 1 {
		left.Add(uint8(bin))
		rows += h[bin]
	}
	// Where the node has no missing values, those of new rows go with the most rows.
	if restLeft || s.rest.Rows == 0 && 2*rows > s.total.Rows {
		left.Add(ops.MissingBin)
	}
	return left
}
