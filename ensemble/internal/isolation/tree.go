package isolation

import (
	"context"
	"math"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// grower grows one tree. A row is a position in values.
type grower struct {
	ops.Tree
	*forest
	*random
	ctx      context.Context
	values   []float64 // rows x inputs, as the inputs read them
	sample   []int
	columns  []int // the tree's; those known to be constant in a node come first
	maxDepth int

	column     []float64 // one column of a node's rows
	categories categories
	uniform    map[int]bool // whether a categorical column is constant in the whole sample, once that has been asked
}

func (f *forest) growTree(ctx context.Context, r *random, values []float64, sample []int) ops.Tree {
	g := &grower{
		Tree: ops.Tree{Width: 1, Nodes: make([]ops.Node, 1), Covers: []float32{float32(len(sample))}}, random: r, ctx: ctx, forest: f, values: values,
		sample: sample, columns: hostmemory.Indices(len(f.inputs)), maxDepth: depthFor(f.Samples), column: make([]float64, len(sample)), uniform: map[int]bool{},
	}
	for i := range f.Features {
		g.drawColumn(i)
	}
	g.columns = g.columns[:f.Features]
	g.grow(0, 0, sample, 0)
	return g.Tree
}

// depthFor is the paper's limit on the depth: about the mean for a sample of this size.
func depthFor(samples int) int { return bits.Len(uint(max(samples, 2) - 1)) }

// drawColumn is a step of Fisher and Yates's shuffle.
func (g *grower) drawColumn(position int) int {
	other := position + int(g.below(uint64(len(g.columns)-position)))
	g.columns[position], g.columns[other] = g.columns[other], g.columns[position]
	return g.columns[position]
}

// grow splits a node on a random column that is not constant in it. The first constants of g.columns are known to be.
func (g *grower) grow(node, depth int, rows []int, constants int) {
	const manyRows = 1 << 12
	ends, isGuarded := depth == g.maxDepth || len(rows) < 2 || len(rows) > manyRows && g.ctx.Err() != nil, false
	for ; !ends && constants < len(g.columns); constants++ {
		col := g.drawColumn(constants)
		column := g.read(col, rows)
		var split ops.Node
		var found bool
		if g.inputs[col].Lookup == nil {
			split, found = g.splitNumbers(col, column)
		} else {
			g.categories.count(column)
			found = len(g.categories.present) > 1
			// One guard at a node bounds the tree's true depth, however many columns are uniform.
			if found && g.categories.single == none || !found && !isGuarded && g.isUniform(col) {
				node, isGuarded = g.guard(node, depth, col), true
			}
			if found {
				split = g.splitCategories(col)
			}
		}
		if found {
			left := g.partition(split, column, rows)
			child := g.branch(node, split, left, len(rows)-left)
			g.grow(child, depth+1, rows[:left], constants)
			g.grow(child+1, depth+1, rows[left:], constants)
			return
		}
	}
	g.end(node, float64(depth)+AveragePathLength(len(rows)))
}

func (g *grower) read(col int, rows []int) []float64 {
	column := g.column[:len(rows)]
	for i, row := range rows {
		column[i] = g.values[row*len(g.inputs)+col]
	}
	return column
}

// splitNumbers draws a threshold between the extremes. Missing values go to a random side. If the node has none, they go
// with the most rows, as in scikit-learn; but with the fewest if no training row had one, so that it scores as an extreme value.
func (g *grower) splitNumbers(col int, column []float64) (split ops.Node, found bool) {
	least, greatest, missing := math.Inf(1), math.Inf(-1), 0
	for _, v := range column {
		if v < least {
			least = v
		}
		if v > greatest {
			greatest = v
		}
		if math.IsNaN(v) {
			missing++
		}
	}
	if split.Test = ops.TestOf(col); least >= greatest {
		split.Threshold = math.Inf(1)
		return split, missing > 0 && missing < len(column)
	}
	if split.Threshold = least + float64(float64(g.next()>>11)*0x1p-53*(greatest-least)); split.Threshold >= greatest {
		split.Threshold = least
	}
	left := 0
	for _, v := range column {
		if v <= split.Threshold {
			left++
		}
	}
	if isToss := missing > 0 || 2*left == len(column); isToss && g.below(2) == 0 || !isToss && (2*left > len(column)) == g.hadMissing[col] {
		split.Test |= ops.MissingLeft
	}
	return split, true
}

// partition moves the rows that go left to the front, and returns how many they are.
func (g *grower) partition(split ops.Node, column []float64, rows []int) (left int) {
	for i, v := range column {
		rows[i], rows[left] = rows[left], rows[i] // harmless for a row that goes right, and it saves a branch
		if g.GoesLeft(split, v) {
			left++
		}
	}
	return left
}

// branch makes a node a split, and returns its left child.
func (g *grower) branch(node int, split ops.Node, leftRows, rightRows int) int {
	split.Child = int32(len(g.Nodes))
	g.Nodes[node] = split
	g.Nodes, g.Covers = append(g.Nodes, ops.Node{}, ops.Node{}), append(g.Covers, float32(leftRows), float32(rightRows))
	return int(split.Child)
}

func (g *grower) end(node int, pathLength float64) {
	g.Nodes[node], g.Values = ops.Leaf(len(g.Values)), append(g.Values, pathLength)
}
