package boost

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Columns limits the columns that a node may be split on.
type Columns struct {
	// Groups, unless it is nil, keeps the columns on a path from the root within one group. Those in none form another.
	Groups [][]int
	// PerPath, unless it is zero, is the most distinct columns on a path.
	PerPath int
	// Fraction of the columns that the rules above allow is drawn for each node.
	Fraction float64
}

// sampler chooses the features of each search. All those of one column are in or out together.
type sampler struct {
	Columns
	features []ops.Binned
	chosen   []bool // for each column
	list     []int
	used     []int
	sets     []uint64 // of the round's searches
}

func newSampler(c Columns, cols int, features []ops.Binned) sampler {
	s := sampler{Columns: c, features: features, chosen: make([]bool, cols)}
	if c.Groups == nil {
		return s
	}
	s.Groups = nil
	for _, group := range c.Groups {
		s.Groups = append(s.Groups, slices.Sorted(slices.Values(group)))
		s.choose(group)
	}
	var rest []int
	for col, isGrouped := range s.chosen {
		if !isGrouped {
			rest = append(rest, col)
		}
	}
	s.Groups = append(s.Groups, rest)
	return s
}

func (s *sampler) beginRound() { s.sets = s.sets[:0] }

// allowed returns a node's [ops.Search.Features], which depend only on its path and its tree's key.
func (s *sampler) allowed(n *node, treeKey uint64) []uint64 {
	if s.Groups == nil && s.PerPath == 0 && s.Fraction == 1 {
		return nil
	}
	s.chooseInteracting(n)
	if s.Fraction < 1 {
		s.subsample(rng.SplitMix64(treeKey, n.path))
	}
	start := len(s.sets)
	s.sets = append(s.sets, make([]uint64, parallel.CeilDiv(len(s.features), 64))...)
	set := s.sets[start:]
	for f := range s.features {
		if s.chosen[s.features[f].Col] {
			set[f/64] |= 1 << (f % 64)
		}
	}
	return set
}

func (s *sampler) choose(cols []int) {
	for _, col := range cols {
		s.chosen[col] = true
	}
}

// chooseInteracting chooses the columns that may join those above a node.
func (s *sampler) chooseInteracting(n *node) {
	s.used = s.used[:0]
	for above := n.parent; above != nil; above = above.parent {
		s.used = append(s.used, s.features[above.best.Feature].Col)
	}
	slices.Sort(s.used)
	s.used = slices.Compact(s.used)
	isFull := s.PerPath > 0 && len(s.used) >= s.PerPath
	for col := range s.chosen {
		s.chosen[col] = !isFull && s.Groups == nil
	}
	if isFull {
		s.choose(s.used)
		return
	}
	for _, group := range s.Groups {
		isOutside := func(col int) bool {
			_, found := slices.BinarySearch(group, col)
			return !found
		}
		if !slices.ContainsFunc(s.used, isOutside) {
			s.choose(group)
		}
	}
}

// subsample keeps a fraction of the chosen columns, by the first steps of a Fisher-Yates shuffle.
func (s *sampler) subsample(key uint64) {
	s.list = s.list[:0]
	for col, isChosen := range s.chosen {
		if isChosen {
			s.list = append(s.list, col)
		}
	}
	count := int(math.Ceil(s.Fraction * float64(len(s.list))))
	for i := range count {
		j := i + int(rng.SplitMix64(key, uint64(i))%uint64(len(s.list)-i))
		s.list[i], s.list[j] = s.list[j], s.list[i]
	}
	clear(s.chosen)
	s.choose(s.list[:count])
}
