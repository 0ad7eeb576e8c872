package grown

import (
	"container/heap"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// pruner limits a tree's leaves. A node's split depends only on its path, so choosing among the splits of the grown tree gives
// the tree that best-first growth would. It is a heap of the splits that could be made next.
type pruner struct {
	frontier []offer
}

type offer struct {
	gain         float32
	node, serial int32 // of equal gains, the earliest offered wins
}

// splits returns the nodes that stay split, or nil if there is no limit.
func (h *pruner) splits(p *ops.ForestProblem, t *Tree) map[int32]bool {
	if p.MaxLeaves == 0 {
		return nil
	}
	kept, serial := map[int32]bool{}, int32(0)
	consider := func(node int32) {
		if serial++; t.Nodes[node].Child != 0 {
			heap.Push(h, offer{t.Nodes[node].Gain, node, serial})
		}
	}
	h.frontier = h.frontier[:0]
	for consider(int32(t.Root)); h.Len() > 0 && len(kept)+1 < p.MaxLeaves; {
		node := heap.Pop(h).(offer).node
		kept[node] = true
		consider(t.Nodes[node].Child)
		consider(t.Nodes[node].Child + 1)
	}
	return kept
}

func (h *pruner) Len() int      { return len(h.frontier) }
func (h *pruner) Swap(i, j int) { h.frontier[i], h.frontier[j] = h.frontier[j], h.frontier[i] }
func (h *pruner) Push(x any)    { h.frontier = append(h.frontier, x.(offer)) }

func (h *pruner) Less(i, j int) bool {
	a, b := h.frontier[i], h.frontier[j]
	return a.gain > b.gain || a.gain == b.gain && a.serial < b.serial
}

func (h *pruner) Pop() any {
	last := h.frontier[h.Len()-1]
	h.frontier = h.frontier[:h.Len()-1]
	return last
}
