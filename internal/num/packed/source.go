package packed

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// source is a tree of the ensemble, and where its parts went.
type source struct {
	*ops.Tree
	firstSet, firstLeaf int      // in Sets, and in Values or Entries
	starts              []uint32 // of each leaf's entries, from firstLeaf
	entries             []Entry
}

func (s *source) listEntries() {
	if s.Width == 1 {
		return
	}
	for leaf := range slices.Chunk(s.Values, s.Width) {
		start := len(s.entries)
		for k, v := range leaf {
			if v != 0 || k == s.Width-1 && len(s.entries) == start {
				s.entries = append(s.entries, Entry{Value: v, Output: uint32(s.Output + k)})
			}
		}
		s.starts, s.entries[len(s.entries)-1].IsLast = append(s.starts, uint32(start)), 1
	}
}

// usualDepth returns the depth within which nine training rows in ten reached a leaf. Without covers it counts leaves.
func usualDepth(t *ops.Tree) int32 {
	depths, total := make([]int32, len(t.Nodes)), 0.0
	var arrivals []float64
	for i, n := range t.Nodes {
		if !n.IsLeaf() {
			depths[n.Child], depths[n.Child+1] = depths[i]+1, depths[i]+1
			continue
		}
		for len(arrivals) <= int(depths[i]) {
			arrivals = append(arrivals, 0)
		}
		weight := 1.0
		if t.Covers != nil {
			weight = float64(t.Covers[i])
		}
		arrivals[depths[i]], total = arrivals[depths[i]]+weight, total+weight
	}
	depth := 0
	for arrived := arrivals[0]; arrived < 0.9*total; arrived += arrivals[depth] {
		depth++
	}
	return int32(depth)
}
