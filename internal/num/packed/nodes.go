package packed

import (
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// Half is an integer of half a key's size.
type Half interface{ uint16 | uint32 }

// Node is a split or a leaf. A tree's nodes are in breadth-first order, which keeps the top levels together and children near.
type Node[K Key, H Half] struct {
	// Threshold is the greatest key that goes left. For a categorical slot it is where the set starts in Layout.Sets, and for a leaf
	// it is an index in Layout.Values or Layout.Entries.
	Threshold K
	Test      H // twice the slot, plus 1 if a missing value goes left
	Child     H // how far ahead the left child is, which the right one follows; zero for a leaf
}

// packNodes returns the nodes of all the trees, or nil if some field does not fit.
func packNodes[K Key, H Half](l *Layout) []Node[K, H] {
	if uint64(2*len(l.Slots)-1) > uint64(^H(0)) {
		return nil
	}
	nodes := hugepage.Make[Node[K, H]](l.nodes)
	var overflowed atomic.Bool
	l.eachTree(func(tree int) {
		s, out := &l.sources[tree], nodes[l.Trees[tree].Root:]
		queue := make([]int32, 1, len(s.Nodes))
		for i := 0; i < len(queue); i++ {
			n := s.Nodes[queue[i]]
			if n.IsLeaf() {
				out[i].Threshold = K(s.leaf(int(^n.Child)))
				continue
			}
			if uint64(len(queue)-i) > uint64(^H(0)) {
				overflowed.Store(true)
				break
			}
			slot, missingLeft := l.slotOf[usage(n.Test)], n.Test&ops.MissingLeft
			if out[i].Test, out[i].Child = H(2*slot)+H(missingLeft), H(len(queue)-i); n.Test&ops.Categorical != 0 {
				out[i].Threshold = K(s.firstSet + int(n.Threshold))
			} else {
				out[i].Threshold = thresholdKey[K](&l.Slots[slot], n.Threshold) + K(missingLeft)
			}
			queue = append(queue, n.Child, n.Child+1)
		}
	})
	if overflowed.Load() {
		return nil
	}
	return nodes
}

func (s *source) leaf(i int) int {
	if s.Width > 1 {
		i = int(s.starts[i])
	}
	return s.firstLeaf + i
}
