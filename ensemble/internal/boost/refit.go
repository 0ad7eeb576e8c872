package boost

import (
	"iter"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// refitLeaves sets each leaf's value to the quantile of its rows' residuals, since the absolute and quantile losses have
// no curvature for a Newton step (Friedman, "Greedy function approximation", 2001, section 4.2).
func (g *grower) refitLeaves(s shape) error {
	selector := g.selection(32)
	selector.value = func(key uint64) float64 { return float64(ops.FromOrderedBits32(uint32(key))) }
	selector.count = func(leaves []int, prefixes []uint64, shift int) ([]int64, error) {
		return g.residuals(s, leaves, prefixes, shift)
	}
	for leaves := range s.batches() {
		values, err := selector.of(leaves)
		if err != nil {
			return err
		}
		for i, leaf := range leaves {
			s.leaves[leaf].value = values[i]
		}
	}
	g.restoreMonotonicity(s)
	return nil
}

// batches divides the numbers of the leaves into as many as one pass can take.
func (s shape) batches() iter.Seq[[]int] {
	return slices.Chunk(hostmemory.Indices(len(s.leaves)), ops.MaxPrefixes)
}

// residuals is [ops.Boosting.Residuals] for some leaves, in increasing order.
func (g *grower) residuals(s shape, leaves []int, prefixes []uint64, shift int) ([]int64, error) {
	q := ops.ResidualQuery{Groups: slices.Repeat([]int32{-1}, len(s.leafOf)), Shift: shift, WeightScale: weightScale}
	for _, prefix := range prefixes {
		q.Prefixes = append(q.Prefixes, uint32(prefix))
	}
	for id, leaf := range s.leafOf {
		if group, found := slices.BinarySearch(leaves, int(leaf)); found {
			q.Groups[id] = int32(group)
		}
	}
	return g.x.Residuals(&q)
}

// restoreMonotonicity bounds refitted leaves as growth bounded the gradients' means, which they have replaced.
func (g *grower) restoreMonotonicity(s shape) {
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
