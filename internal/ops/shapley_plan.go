package ops

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/gpuaccel/gpuaccel/data"
)

// NewShapleyPlan lays out an ensemble that has passed its Check, for rows of cols columns. The contributions add up to each
// output's sum over divisor.
func NewShapleyPlan(e *Ensemble, cols int, divisor float64) (*ShapleyPlan, error) {
	b := planner{
		ShapleyPlan: &ShapleyPlan{Cols: cols, Bias: slices.Clone(e.Base)}, ensemble: e, divisor: divisor,
		inputs: map[int]int{}, rules: map[int]int{}, latest: slices.Repeat([]pathEntry{notOnPath}, cols),
	}
	byOutput, splits := make([][]*Tree, len(e.Base)), 0
	for i := range e.Trees {
		t := &e.Trees[i]
		if t.Covers == nil && len(t.Nodes) > 1 {
			return nil, fmt.Errorf("%w: contributions need the training weight of each node, and the model has none for tree %d", data.ErrInvalidInput, i)
		}
		for k := range t.Width {
			byOutput[t.Output+k] = append(byOutput[t.Output+k], t)
		}
		splits += len(t.Nodes) / 2
	}
	b.Splits = make([]ShapleySplit, 0, splits)
	for output, trees := range byOutput {
		for _, t := range trees {
			b.addTree(t, output)
		}
		b.Bias[output] /= divisor
	}
	return b.ShapleyPlan, nil
}

type planner struct {
	*ShapleyPlan
	ensemble *Ensemble
	divisor  float64
	inputs   map[int]int // from the ensemble's to the plan's
	rules    map[int]int // from a number of walks to the first of their Quadratures

	// Of the tree in hand.
	tree        *Tree
	firstSet    int
	means       []float64   // of each node's leaves, by training weight
	isConstant  []bool      // whether those leaves are all equal
	latest      []pathEntry // for each column
	mostColumns int         // on any path
}

// pathEntry is the latest split on one column, on the path to a node.
type pathEntry struct {
	depth int32
	side  Turn
	prior float64
}

var notOnPath = pathEntry{0, WentLeft, 1}

func (b *planner) addTree(t *Tree, output int) {
	b.tree, b.firstSet, b.mostColumns = t, len(b.Sets), 0
	b.findMeans(output - t.Output)
	if b.Bias[output] += b.means[0]; b.isConstant[0] {
		return
	}
	root := len(b.Splits)
	b.Sets = append(b.Sets, t.Sets...)
	b.addSplit(0, 1, 0)
	walks := (b.mostColumns + 2*QuadraturePoints - 1) / (2 * QuadraturePoints)
	for i, first := 0, b.rule(walks); i < walks; i++ {
		b.addWalk(ShapleyWalk{root, first + i}, output, len(b.Splits)-root)
	}
}

// findMeans also finds the subtrees that can be taken for leaves. Among the pure leaves of a forest, most are that for most classes.
func (b *planner) findMeans(k int) {
	t := b.tree
	b.means, b.isConstant = slices.Grow(b.means[:0], len(t.Nodes))[:len(t.Nodes)], slices.Grow(b.isConstant[:0], len(t.Nodes))[:len(t.Nodes)]
	for i, n := range slices.Backward(t.Nodes) {
		if n.IsLeaf() {
			b.means[i], b.isConstant[i] = t.Values[int(^n.Child)*t.Width+k], true
			continue
		}
		left, right := b.means[n.Child], b.means[n.Child+1]
		b.means[i] = right + float64(b.leftShare(n)*(left-right))
		b.isConstant[i] = left == right && b.isConstant[n.Child] && b.isConstant[n.Child+1]
	}
}

func (b *planner) leftShare(n Node) float64 {
	left, right := float64(b.tree.Covers[n.Child]), float64(b.tree.Covers[n.Child+1])
	if left+right == 0 {
		return 0.5
	}
	return left / (left + right)
}

// addSplit adds a subtree, whose path has this many distinct columns above it.
func (b *planner) addSplit(node, depth int32, columns int) {
	n, at := b.tree.Nodes[node], len(b.Splits)
	col, share := b.ensemble.Inputs[n.Test.Input()].Col, b.leftShare(n)
	before := b.latest[col]
	if before == notOnPath {
		columns++
	}
	if n.Test&Categorical != 0 {
		n.Threshold += float64(b.firstSet)
	}
	b.Depth, b.mostColumns = max(b.Depth, int(depth)), max(b.mostColumns, columns)
	b.Splits = append(b.Splits, ShapleySplit{
		Threshold: n.Threshold, Share: share, Prior: before.prior, Leaves: [2]float64{math.NaN(), math.NaN()},
		Test: TestOf(b.input(n.Test.Input())) | n.Test&(MissingLeft|Categorical), Col: int32(col), Earlier: before.depth, Side: before.side,
	})
	for side, share := range [2]float64{share, 1 - share} {
		if child := n.Child + int32(side); b.isConstant[child] {
			// Only differences of leaves matter, and they keep more digits without an offset that all share.
			b.Splits[at].Leaves[side] = (b.means[child] - b.means[0]) / b.divisor
		} else {
			b.latest[col] = pathEntry{depth, WentLeft + Turn(side), before.prior * share}
			b.addSplit(child, depth+1, columns)
		}
	}
	b.latest[col] = before
}

func (b *planner) input(ofEnsemble int) int {
	i, known := b.inputs[ofEnsemble]
	if !known {
		i = len(b.Inputs)
		b.inputs[ofEnsemble], b.Inputs = i, append(b.Inputs, b.ensemble.Inputs[ofEnsemble])
	}
	return i
}

// rule returns where a Gauss-Legendre rule for this many walks starts in Quadratures.
func (b *planner) rule(walks int) int {
	if first, known := b.rules[walks]; known {
		return first
	}
	b.rules[walks] = len(b.Quadratures)
	t, weights := make([]float64, walks*QuadraturePoints), make([]float64, walks*QuadraturePoints)
	quad.Legendre{}.FixedLocations(t, weights, 0, 1)
	for i := 0; i < len(t); i += QuadraturePoints {
		b.Quadratures = append(b.Quadratures, Quadrature{[QuadraturePoints]float64(t[i:]), [QuadraturePoints]float64(weights[i:])})
	}
	return b.rules[walks]
}

// addWalk starts a new group once the last has enough steps to outweigh clearing and adding a sum for each column.
func (b *planner) addWalk(w ShapleyWalk, output, steps int) {
	const leastSteps = 1024
	last := len(b.Groups) - 1
	if last < 0 || b.Groups[last].Output != output || b.Groups[last].Steps >= max(leastSteps, 2*b.Cols) {
		b.Groups, last = append(b.Groups, ShapleyGroup{Output: output, First: len(b.Walks)}), last+1
	}
	b.Walks = append(b.Walks, w)
	b.Groups[last].End, b.Groups[last].Steps = len(b.Walks), b.Groups[last].Steps+steps
}
