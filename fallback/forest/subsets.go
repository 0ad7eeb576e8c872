package forest

import (
	"cmp"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/grown"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func (g *grower) takesSubsets(n *node, feature int) bool {
	return len(n.rows) >= ops.MinSubsetRows && g.p.SubsetRows[feature] != 0 && len(n.rows) >= g.p.SubsetRows[feature]
}

// order returns the node's own order of a feature's categories, whose bins are in keys.
func (g *grower) order(n *node, feature int) []uint8 {
	var sums, weights [ops.HistogramBins]int64
	nodeSum, heaviest := n.sum, int64(1)
	if g.p.Classes > 0 {
		heaviest, nodeSum = g.heaviest(n)
	}
	for i, bin := range g.keys {
		w := int64(n.rows[i].weight)
		weights[bin] += w
		if g.classes == nil {
			sums[bin] += n.rows[i].value
		} else if n.rows[i].value == heaviest {
			sums[bin] += w
		}
	}
	var keys [ops.HistogramBins]float64
	order := make([]uint8, len(g.p.Features[feature].Edges)+1)
	for bin := range order {
		sum := sums[bin]
		if g.classes == nil && heaviest == 0 {
			sum = weights[bin] - sum
		}
		order[bin], keys[bin] = uint8(bin), g.p.SubsetKey(sum, weights[bin], nodeSum, n.weight)
	}
	slices.SortFunc(order, func(a, b uint8) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), cmp.Compare(a, b)) })
	return order
}

func (g *grower) heaviest(n *node) (class, weight int64) {
	if g.classes != nil {
		weight = slices.Max(g.classes.totals)
		return int64(slices.Index(g.classes.totals, weight)), weight
	}
	if 2*n.sum > n.weight {
		return 1, n.sum
	}
	return 0, n.weight - n.sum
}

// reorder replaces the bins in keys by their places in the node's order.
func (g *grower) reorder(n *node, feature int) {
	places := [ops.HistogramBins]uint8{ops.MissingBin: ops.MissingBin}
	for place, bin := range g.order(n, feature) {
		places[bin] = uint8(place)
	}
	for i, bin := range g.keys {
		g.keys[i] = places[bin]
	}
}

// subset returns the bins that a choice sends left.
func (g *grower) subset(n *node, feature int, c choice) (left ops.BinSet) {
	g.gather(n.rows, feature)
	order := g.order(n, feature)
	if c.next != ops.MissingBin {
		order = order[:grown.Middle(int(c.last), int(c.next))+1]
	}
	for _, bin := range order {
		left.Add(bin)
	}
	return left
}
