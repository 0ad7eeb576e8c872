package boost

import "github.com/gpuaccel/gpuaccel/internal/ops"

// slots is a cache of the leaves' histograms. A leaf that loses its own has both its children built from their rows.
type slots struct {
	owners []slotOwner
	fresh  int   // the slots from here on are unused in this tree
	free   []int // the others that hold nothing
	round  int
	pinned int // how many this round uses
}

type slotOwner struct {
	node  *node
	round int // the last to use the slot
}

func (s *slots) reset() { s.fresh, s.free = 0, s.free[:0] }

func (s *slots) beginRound() { s.round, s.pinned = s.round+1, 0 }

// hasRoom reports whether the round may have two more. It gets at most half of them, so that it does not evict
// all that the next round needs.
func (s *slots) hasRoom() bool { return s.pinned+2 <= max(len(s.owners)/2, ops.MinSlots) }

// take gives a node a slot. If none is free, it evicts the leaf that best-first growth would reach last.
func (s *slots) take(n *node) {
	switch {
	case len(s.free) > 0:
	case s.fresh < len(s.owners):
		s.free, s.fresh = append(s.free, s.fresh), s.fresh+1
	default:
		var last *node
		for _, h := range s.owners {
			if h.round != s.round && (last == nil || h.node.floor < last.floor) {
				last = h.node
			}
		}
		s.release(last)
	}
	s.pin(n, s.free[len(s.free)-1])
	s.free = s.free[:len(s.free)-1]
}

// handOver gives a parent's slot to the child that subtraction leaves there.
func (s *slots) handOver(parent, child *node) {
	s.pin(child, parent.slot)
	parent.slot = ops.NoSlot
}

func (s *slots) pin(n *node, slot int) {
	n.slot, s.owners[slot] = slot, slotOwner{n, s.round}
	s.pinned++
}

func (s *slots) release(n *node) {
	if n.slot != ops.NoSlot {
		s.free, n.slot = append(s.free, n.slot), ops.NoSlot
	}
}
