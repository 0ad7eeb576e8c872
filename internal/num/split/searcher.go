package split

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// slotBudget bounds the bytes of a Searcher's slots. It is a constant, so that ranks agree.
const slotBudget = 1 << 30

// Slots returns how many of the slots asked for a Searcher should be given.
func Slots(features, asked int) int {
	return max(ops.MinSlots, min(asked, slotBudget/(8*FeatureSize*max(features, 1))))
}

// Searcher keeps boosting's histograms in host memory, and answers the searches of a round.
type Searcher struct {
	// Team runs the searches. A caller with loops of its own between them shares it, so that its cores stay awake.
	Team *parallel.Team

	features    []ops.Binned
	slots       [][]int64
	scanners    []Scanner // one for each worker
	upperBounds []float64 // searches x features
}

// NewSearcher returns a Searcher with no slots yet.
func NewSearcher(features []ops.Binned) *Searcher {
	team := parallel.NewTeam()
	return &Searcher{Team: team, features: features, scanners: make([]Scanner, team.Size())}
}

// Slot returns a slot's sums, which it allocates on first use. It has a [Histogram] for each feature.
func (s *Searcher) Slot(slot int) []int64 {
	for len(s.slots) <= slot {
		s.slots = append(s.slots, nil)
	}
	if s.slots[slot] == nil {
		s.slots[slot] = hugepage.Make[int64](len(s.features) * FeatureSize)
	}
	return s.slots[slot]
}

// Splits stores the histograms of a round's builds, which lie one after another, and answers its searches.
func (s *Searcher) Splits(ctx context.Context, r *ops.Round, built []int64) ([]ops.Split, error) {
	size := len(s.features) * FeatureSize
	for _, b := range r.Builds {
		s.Slot(b.Slot)
	}
	err := s.Team.Blocks(ctx, len(r.Builds)*len(s.features), featuresPerTask, func(_, start, end int) {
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
