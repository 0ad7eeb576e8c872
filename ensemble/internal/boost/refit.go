package boost

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// refitLeaves sets each leaf's value to the quantile of its rows' residuals, since the absolute and quantile losses have
// no curvature for a Newton step (Friedman, "Greedy function approximation", 2001, section 4.2).
func (g *grower) refitLeaves(s shape) error {
	q := ops.ResidualQuery{Groups: make([]int32, len(g.nodes)), WeightScale: g.round.HessianScale}
	selector := g.selection(32, q.WeightScale)
	selector.value = func(key uint64) float64 { return float64(ops.ResidualOf(uint32(key))) }
	selector.count = func(leaves []int, prefixes []uint64, shift int) ([]int64, error) {
		q.Prefixes, q.Shift = q.Prefixes[:0], shift
		for _, prefix := range prefixes {
			q.Prefixes = append(q.Prefixes, uint32(prefix))
		}
		for id, leaf := range s.leafOf {
			q.Groups[id] = -1
			if group, found := slices.BinarySearch(leaves, int(leaf)); found {
				q.Groups[id] = int32(group)
			}
		}
		return g.x.Residuals(&q)
	}
	all := make([]int, len(s.leaves))
	for i := range all {
		all[i] = i
	}
	for leaves := range slices.Chunk(all, ops.MaxPrefixes) {
		values, err := selector.of(leaves)
		if err != nil {
			return err
		}
		for i, leaf := range leaves {
			s.leaves[leaf].value = values[i]
		}
	}
	g.restoreMonotony(s)
	return nil
}

// restoreMonotony bounds refitted leaves as growth bounded the gradients' means, which they have replaced.
func (g *grower) restoreMonotony(s shape) {
	for _, n := range slices.Backward(s.nodes) {
		if left, right := n.children[0], n.children[1]; n.kept {
			share := float64(right.totals.Weight) / float64(n.totals.Weight)
			n.value = left.value + float64(share*(right.value-left.value))
		}
	}
	clamp := func(n *node, b ops.Bounds) { n.value = min(max(n.value, b.Lower), b.Upper) }
	for _, n := range s.nodes {
		if !n.kept {
			clamp(n, n.bounds)
			continue
		}
		clamp(n.children[0], n.bounds)
		clamp(n.children[1], n.bounds)
		g.divideBounds(n)
	}
}
