package split

import (
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// featuresPerTask is a few microseconds of work.
const featuresPerTask = 16

// Search answers a round's searches from the slots as they are.
//
// It filters and re-ranks. A first pass finds an upper bound on each feature's score, for most of them with vectors and any
// rounding. Then the Scanner, which defines the result, sees only the features whose bounds say that they might win.
func (s *Searcher) Search(ctx context.Context, r *ops.Round) ([]ops.Split, error) {
	features, splits := len(s.features), make([]ops.Split, len(r.Searches))
	for i, search := range r.Searches {
		splits[i] = ops.Split{Feature: ops.NoFeature, Total: s.totalOf(search.Slot, 0, &everyBin)}
	}
	s.upperBounds = slices.Grow(s.upperBounds[:0], len(splits)*features)[:len(splits)*features]
	err := s.Team.Blocks(ctx, len(s.upperBounds), featuresPerTask, func(worker, start, end int) {
		for i := start; i < end; i++ {
			s.upperBounds[i] = s.upperBound(&s.scanners[worker], &r.Rule, &r.Searches[i/features], i%features, splits[i/features].Total)
		}
	})
	if err != nil {
		return nil, err
	}
	return splits, s.Team.Blocks(ctx, len(splits), 1, func(worker, i, _ int) {
		s.choose(&splits[i], &s.scanners[worker], &r.Rule, &r.Searches[i], s.upperBounds[i*features:][:features])
	})
}

func (s *Searcher) histogram(slot, feature int) *Histogram {
	return (*Histogram)(s.slots[slot][feature*FeatureSize:])
}

// choose completes a split that has only its Total.
func (s *Searcher) choose(split *ops.Split, scanner *Scanner, rule *ops.SplitRule, search *ops.Search, upperBounds []float64) {
	best := None
	try := func(f int) {
		if upperBounds[f] > best || upperBounds[f] == best && f < split.Feature {
			score, left := scanner.Best(s.histogram(search.Slot, f), &s.features[f], rule, search.Bounds)
			if score > best || score == best && f < split.Feature {
				best, split.Feature, split.Left = score, f, left
			}
			upperBounds[f] = None
		}
	}
	try(slices.Index(upperBounds, slices.Max(upperBounds)))
	for f := range upperBounds {
		try(f)
	}
	if split.Feature != ops.NoFeature {
		split.Score, split.Part = best, s.totalOf(search.Slot, split.Feature, &split.Left)
	}
}

// upperBound returns a score that no split of a feature exceeds.
func (s *Searcher) upperBound(scanner *Scanner, rule *ops.SplitRule, search *ops.Search, f int, total ops.Totals) float64 {
	feature, h := &s.features[f], s.histogram(search.Slot, f)
	if search.Features != nil && search.Features[f/64]>>(f%64)&1 == 0 {
		return None
	}
	mayRaise := search.Bounds.Lower > 0 || search.Bounds.Upper < 0 // bounds on either side of zero only lower a score
	if feature.Categorical || feature.Monotone != 0 || mayRaise || total.Rows >= simd.MaxScored>>ops.GradientBits {
		score, _ := scanner.Best(h, feature, rule, search.Bounds)
		return score
	}
	used, missing := uint8(len(feature.Edges)+1), totalsAt(h, ops.MissingBin)
	greatest := greatestScore(h, used, ops.Totals{}, missing, total, rule)
	if missing.Rows > 0 {
		greatest = max(greatest, greatestScore(h, used, missing, ops.Totals{}, total, rule))
	}
	const roundOff = 1 + 0x1p-46 // far more than that of either formula, in which nothing cancels
	return greatest * roundOff
}

// greatestScore is about that of the best split of the used bins, when the sides also have these other rows.
func greatestScore(h *Histogram, used uint8, left, right, total ops.Totals, rule *ops.SplitRule) float64 {
	// The last bin on the left may be from first up to end. left is the side without that bin.
	first, end := uint8(0), used
	for ; first < end && tooSmall(plus(left, totalsAt(h, first)), rule); first++ {
		left = plus(left, totalsAt(h, first))
	}
	for ; first < end && tooSmall(right, rule); end-- {
		right = plus(right, totalsAt(h, end-1))
	}
	if first == end {
		return None
	}
	if rule.L2 > 0x1p400 { // the product of the sides' weights might overflow
		return math.Inf(1)
	}
	return simd.GreatestScore(h[ops.WeightPlane*bins:][first:end], h[ops.SumPlane*bins:][first:end],
		[2]int64{left.Weight, left.Sum}, [2]int64{total.Weight, total.Sum}, rule.L2)
}

var everyBin = ops.BinSet{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}

// totalOf sums some bins of a feature.
func (s *Searcher) totalOf(slot, feature int, set *ops.BinSet) (total ops.Totals) {
	h := s.histogram(slot, feature)
	for bin := range uint8(len(s.features[feature].Edges) + 1) {
		if set.Has(bin) {
			total = plus(total, totalsAt(h, bin))
		}
	}
	if set.Has(ops.MissingBin) {
		total = plus(total, totalsAt(h, ops.MissingBin))
	}
	return total
}
