package boost

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// shape is the part of the grown nodes that a tree keeps.
type shape struct {
	nodes  []*node // breadth first, so that their order does not depend on how they were grown
	leaves []*node
	leafOf []int32 // for each node's id, the leaf that has its rows, or noLeaf for a split
}

const noLeaf = -1

func (g *grower) shape() shape {
	s := shape{nodes: append(make([]*node, 0, len(g.nodes)), g.nodes[0]), leafOf: slices.Repeat([]int32{noLeaf}, len(g.nodes))}
	for i := 0; i < len(s.nodes); i++ {
		if n := s.nodes[i]; n.kept {
			s.nodes = append(s.nodes, n.children[:]...)
		} else {
			s.leafOf[n.id], s.leaves = int32(len(s.leaves)), append(s.leaves, n)
		}
	}
	for _, n := range g.nodes[1:] {
		if !n.parent.kept {
			s.leafOf[n.id] = s.leafOf[n.parent.id]
		}
	}
	return s
}

// finish adds the grown tree to the result, and its leaves' values to the rows' scores.
func (g *grower) finish(r *Result) error {
	s, output := g.shape(), g.round.Output
	step := float64(g.round.HessianScale) / float64(g.round.GradientScale) // turns a histogram's units into a score's
	if g.Loss == ops.AbsoluteLoss || g.Loss == ops.QuantileLoss {
		if err := g.refitLeaves(s); err != nil {
			return err
		}
		step = 1
	}
	step *= g.LearningRate
	tree, greatest := ops.Tree{Output: output, Width: 1, Values: make([]float64, len(s.leaves))}, 0.0
	for i, leaf := range s.leaves {
		value := leaf.value * step
		tree.Values[i], greatest = value*g.scoreUnit, max(greatest, math.Abs(value))
	}
	if g.reach[output] += greatest; !(g.reach[output] < maxScore) {
		return errDiverged
	}
	covers, err := g.covers(s)
	if err != nil {
		return err
	}
	byNode := make([]float32, len(g.nodes))
	for id, leaf := range s.leafOf {
		if leaf != noLeaf {
			byNode[id] = float32(s.leaves[leaf].value * step)
		}
	}
	if err := g.x.Update(output, byNode); err != nil { // first, so that a device works while the host goes on
		return err
	}
	g.writeNodes(&tree, s, covers)
	g.addGains(r.Gains, s)
	r.Ensemble.Trees = append(r.Ensemble.Trees, tree)
	return nil
}

// covers returns, by id, the weight of the training rows in each of the tree's nodes, up to a factor.
func (g *grower) covers(s shape) ([]float64, error) {
	covers := make([]float64, len(g.nodes))
	for _, leaf := range s.leaves {
		if covers[leaf.id] = float64(leaf.totals.Rows); g.weighted {
			covers[leaf.id] = float64(leaf.totals.Weight) / float64(g.round.HessianScale)
		}
	}
	if g.weighted && g.Loss >= ops.PoissonLoss { // whose Hessians are not the weights, so they take another pass
		for leaves := range s.batches() {
			sums, err := g.residuals(s, leaves, make([]uint64, len(leaves)), 24)
			if err != nil {
				return nil, err
			}
			for i, leaf := range leaves {
				covers[s.leaves[leaf].id] = float64(sumOf(sums[i*ops.HistogramBins:])) / weightScale
			}
		}
	}
	for _, n := range slices.Backward(s.nodes[1:]) {
		covers[n.parent.id] += covers[n.id]
	}
	return covers, nil
}

func (g *grower) writeNodes(tree *ops.Tree, s shape, covers []float64) {
	tree.Nodes, tree.Covers = make([]ops.Node, len(s.nodes)), make([]float32, len(s.nodes))
	child := int32(1)
	for i, n := range s.nodes {
		if tree.Covers[i] = float32(covers[n.id]); !n.kept {
			tree.Nodes[i] = ops.Leaf(int(s.leafOf[n.id]))
			continue
		}
		tree.Nodes[i] = splitNode(tree, &g.features[n.best.Feature], n.best)
		tree.Nodes[i].Child, child = child, child+2
	}
}

// splitNode turns a set of bins into a test of the feature's own values.
func splitNode(tree *ops.Tree, feature *ops.Binned, s ops.Split) ops.Node {
	n := ops.Node{Test: ops.TestOf(s.Feature), Threshold: math.Inf(1)}
	if s.Left.Has(ops.MissingBin) {
		n.Test |= ops.MissingLeft
	}
	if feature.Categorical {
		n.Test, n.Threshold = n.Test|ops.Categorical, float64(len(tree.Sets))
		words := len(feature.Edges)/32 + 1
		tree.Sets = append(tree.Sets, uint32(words))
		for word := range words {
			tree.Sets = append(tree.Sets, uint32(s.Left[word/2]>>(word%2*32)))
		}
		return n
	}
	for bin, edge := range feature.Edges {
		if !s.Left.Has(uint8(bin + 1)) {
			n.Threshold = edge
			break
		}
	}
	return n
}

// addGains credits each column with the decrease in loss that the second-order model expects of its splits.
func (g *grower) addGains(gains []float64, s shape) {
	r := &g.round
	unit := float64(r.HessianScale) / float64(r.GradientScale) / float64(r.GradientScale)
	for _, n := range s.nodes {
		if !n.kept {
			continue
		}
		gain := n.gain
		if n.parent == nil { // whose gain includes that of moving all the rows together
			gain = max(gain-split.Score(&r.Rule, ops.Unbounded, n.totals.Sum, n.totals.Weight), 0)
		}
		gains[g.features[n.best.Feature].Col] += float64(gain * unit)
	}
}
