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

// Score returns a side's score for one plane of sums.
func Score(rule *ops.SplitRule, bounds ops.Bounds, sum, weight int64) float64 {
	return float64(float64(sum) * Value(rule, bounds, sum, weight))
}

// Scanner is the scratch memory of one goroutine's searches.
type Scanner struct {
	order               []uint8
	keys                [bins]float64
	total, rest, prefix []int64 // a sum for each plane
}

// Best returns the score of a histogram's best split, and the bins that go left.
//
// The candidates are the prefixes of an order of the bins, with the rest of the bins all on one side. Numbers are in their
// own order, and the rest is the missing values. Categories are sorted by the mean of their first plane of sums, which is
// optimal for one plane (Fisher, 1958), and the rest is the rare ones. Of equal scores, the rest goes right, and then
// the shortest prefix wins.
func (s *Scanner) Best(histogram []int64, feature *ops.Binned, rule *ops.SplitRule, bounds ops.Bounds) (best float64, left ops.BinSet) {
	s.arrange(histogram, feature, rule)
	best, bestLength, bestRestLeft := None, 0, false
	for _, restLeft := range [2]bool{false, true} {
		clear(s.prefix)
		first, last := 1, len(s.order)
		if restLeft {
			copy(s.prefix, s.rest)
		}
		switch half := (len(s.order) + 1) / 2; {
		case feature.Categorical && len(s.order) < 2, restLeft && !feature.Categorical && s.rest[ops.RowsPlane] == 0:
			continue
		case feature.Categorical && restLeft: // as in scikit-learn, rare categories join the side that has more categories
			first, last = len(s.order)-half+1, len(s.order)-1
		case feature.Categorical:
			last = half
		}
		for i, bin := range s.order[:last] {
			for plane := range s.prefix {
				s.prefix[plane] += histogram[plane*bins+int(bin)]
			}
			if i+1 < first {
				continue
			}
			if score := s.score(feature.Monotone, rule, bounds); score > best {
				best, bestLength, bestRestLeft = score, i+1, restLeft
			}
		}
	}
	if bestLength == 0 {
		return None, left
	}
	return best, s.leftBins(histogram, feature, bestLength, bestRestLeft)
}

// arrange finds the order, which has no empty bins, and sums the rest and the total.
func (s *Scanner) arrange(histogram []int64, feature *ops.Binned, rule *ops.SplitRule) {
	planes := len(histogram) / bins
	if len(s.total) != planes {
		s.total, s.rest, s.prefix = make([]int64, planes), make([]int64, planes), make([]int64, planes)
	}
	for plane := range planes {
		s.total[plane] = 0
		for _, v := range histogram[plane*bins:][:bins] {
			s.total[plane] += v
		}
	}
	clear(s.rest)
	s.order = s.order[:0]
	rowsPerWeight := float64(s.total[ops.RowsPlane]) / float64(s.total[ops.WeightPlane])
	for bin, rows := range histogram[:bins] {
		if rows == 0 {
			continue
		}
		ordered := bin != ops.MissingBin
		if feature.Categorical {
			weight := float64(histogram[ops.WeightPlane*bins+bin])
			ordered = weight*rowsPerWeight >= rule.MinSupport
			s.keys[bin] = -float64(histogram[ops.SumPlane*bins+bin]) / (weight + rule.Smoothing)
		}
		if ordered {
			s.order = append(s.order, uint8(bin))
			continue
		}
		for plane := range planes {
			s.rest[plane] += histogram[plane*bins+bin]
		}
	}
	if feature.Categorical {
		slices.SortFunc(s.order, func(a, b uint8) int { return cmp.Or(cmp.Compare(s.keys[a], s.keys[b]), cmp.Compare(a, b)) })
	}
}

// score scores the split whose left side has the sums in prefix.
func (s *Scanner) score(monotone int, rule *ops.SplitRule, bounds ops.Bounds) (score float64) {
	rows, weight := s.prefix[ops.RowsPlane], s.prefix[ops.WeightPlane]
	otherRows, otherWeight := s.total[ops.RowsPlane]-rows, s.total[ops.WeightPlane]-weight
	if min(rows, otherRows) < rule.MinRows || min(weight, otherWeight) < rule.MinWeight {
		return None
	}
	for plane := ops.SumPlane; plane < len(s.total); plane++ {
		sum, otherSum := s.prefix[plane], s.total[plane]-s.prefix[plane]
		value, otherValue := Value(rule, bounds, sum, weight), Value(rule, bounds, otherSum, otherWeight)
		if monotone > 0 && value > otherValue || monotone < 0 && value < otherValue {
			return None
		}
		score += float64(float64(sum)*value) + float64(float64(otherSum)*otherValue)
	}
	return score
}

// leftBins returns the set of a candidate, in which the bins that this node has no rows of have a side too.
func (s *Scanner) leftBins(histogram []int64, feature *ops.Binned, length int, restLeft bool) (left ops.BinSet) {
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
		rows += histogram[bin]
	}
	// Where the node has no missing values, those of new rows go with the most rows.
	if restLeft || s.rest[ops.RowsPlane] == 0 && 2*rows > s.total[ops.RowsPlane] {
		left.Add(ops.MissingBin)
	}
	return left
}
