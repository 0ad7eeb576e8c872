package split

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// FeatureSize is the length of one feature's histogram in boosting.
const FeatureSize = ops.BoostingPlanes * bins

// slotBudget bounds the bytes of a Searcher's slots. It is a constant, so that ranks agree.
const slotBudget = 1 << 30

// Slots returns how many of the slots asked for a Searcher should be given.
func Slots(features, asked int) int {
	return max(ops.MinSlots, min(asked, slotBudget/(8*FeatureSize*max(features, 1))))
}

// Searcher keeps boosting's histograms in host memory, and answers the searches of a round.
type Searcher struct {
	features []ops.Binned
	slots    [][]int64
	scanners []Scanner   // one for each worker
	found    []ops.Split // one for each task
}

// NewSearcher returns a Searcher with no slots yet.
func NewSearcher(features []ops.Binned) *Searcher {
	return &Searcher{features: features, scanners: make([]Scanner, parallel.Workers())}
}

// Slot returns a slot's histogram, which it allocates on first use.
func (s *Searcher) Slot(slot int) []int64 {
	for len(s.slots) <= slot {
		s.slots = append(s.slots, nil)
	}
	if s.slots[slot] == nil {
		s.slots[slot] = make([]int64, len(s.features)*FeatureSize)
	}
	return s.slots[slot]
}

// Splits stores the histograms of a round's builds, which lie one after another, and answers its searches.
func (s *Searcher) Splits(ctx context.Context, r *ops.Round, built []int64) ([]ops.Split, error) {
	size := len(s.features) * FeatureSize
	for _, b := range r.Builds {
		s.Slot(b.Slot)
	}
	err := parallel.Blocks(ctx, len(s.scanners), len(r.Builds)*len(s.features), 2*featuresPerTask, func(_, start, end int) {
		for i := start; i < end; i++ {
			b, at := r.Builds[i/len(s.features)], i%len(s.features)*FeatureSize
			child := built[i/len(s.features)*size+at:][:FeatureSize]
			copy(s.slots[b.Slot][at:], child)
			if b.Parent != ops.NoSlot {
				parent := s.slots[b.Parent][at:][:FeatureSize]
				for j, v := range child {
					parent[j] -= v
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return s.Search(ctx, r)
}

// featuresPerTask is enough to be worth waking a core for.
const featuresPerTask = 32

// Search answers a round's searches from the slots as they are.
func (s *Searcher) Search(ctx context.Context, r *ops.Round) ([]ops.Split, error) {
	parts := parallel.CeilDiv(len(s.features), featuresPerTask)
	s.found = append(s.found[:0], make([]ops.Split, len(r.Searches)*parts)...)
	err := parallel.Blocks(ctx, len(s.scanners), len(s.found), 1, func(worker, task, _ int) {
		first := task % parts * featuresPerTask
		s.found[task] = s.best(&s.scanners[worker], &r.Rule, &r.Searches[task/parts], first, min(first+featuresPerTask, len(s.features)))
	})
	splits := make([]ops.Split, len(r.Searches))
	for i, search := range r.Searches {
		best := &splits[i]
		*best = ops.Split{Score: None, Feature: ops.NoFeature}
		for _, found := range s.found[i*parts:][:parts] {
			if found.Score > best.Score {
				*best = found
			}
		}
		histogram := s.slots[search.Slot]
		best.Total = totalOf(histogram, &everyBin)
		if best.Feature == ops.NoFeature {
			best.Score = 0
		} else {
			best.Part = totalOf(histogram[best.Feature*FeatureSize:], &best.Left)
		}
	}
	return splits, err
}

// best returns the score, feature and left bins of the best split on a range of the features.
func (s *Searcher) best(scanner *Scanner, rule *ops.SplitRule, search *ops.Search, first, end int) ops.Split {
	best := ops.Split{Score: None, Feature: ops.NoFeature}
	for f := first; f < end; f++ {
		if search.Features != nil && search.Features[f/64]>>(f%64)&1 == 0 {
			continue
		}
		if score, left := scanner.Best(s.slots[search.Slot][f*FeatureSize:][:FeatureSize], &s.features[f], rule, search.Bounds); score > best.Score {
			best.Score, best.Feature, best.Left = score, f, left
		}
	}
	return best
}

var everyBin = ops.BinSet{^uint64(0), ^uint64(0), ^uint64(0), ^uint64(0)}

// totalOf sums some bins of the feature whose histogram comes first.
func totalOf(histogram []int64, set *ops.BinSet) (t ops.Totals) {
	h := (*[FeatureSize]int64)(histogram)
	for bin := range bins {
		in := -int64(set[bin/64] >> (bin % 64) & 1)
		t.Rows += h[ops.RowsPlane*bins+bin] & in
		t.Weight += h[ops.WeightPlane*bins+bin] & in
		t.Sum += h[ops.SumPlane*bins+bin] & in
	}
	return t
}
