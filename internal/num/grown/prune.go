package grown

import (
	"container/heap"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// pruneByCost is minimal cost-complexity pruning (Breiman et al., 1984): a subtree stays if it gains more than its leaves' cost.
func (f *Finisher) pruneByCost(cost float64) {
	netGains := make([]float64, len(f.nodes))
	for i, n := range slices.Backward(f.nodes) {
		if n.Child == 0 {
			continue
		}
		if netGains[i] = float64(n.Gain) - cost + netGains[n.Child] + netGains[n.Child+1]; netGains[i] <= 0 {
			netGains[i], f.nodes[i].Child = 0, 0
		}
	}
	order, nodes := []int32{f.order[0]}, []Node{f.nodes[0]}
	for i := 0; i < len(nodes); i++ {
		if child := nodes[i].Child; child != 0 {
			nodes[i].Child = int32(len(nodes))
			order, nodes = append(order, f.order[child:child+2]...), append(nodes, f.nodes[child:child+2]...)
		}
	}
	f.order, f.nodes = order, nodes
}

// pruner limits a tree's leaves. A node's split depends only on its path, so choosing among the splits of the grown tree gives
// the tree that best-first growth would. It is a heap of the splits that could be made next.
type pruner struct {
	frontier []offer
}

type offer struct {
	gain         float32
	node, serial int32 // of equal gains, the earliest offered wins
}

// bestFirst returns the nodes that stay split, or nil if there is no limit.
func (h *pruner) bestFirst(p *ops.ForestProblem, t *Tree) map[int32]bool {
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
