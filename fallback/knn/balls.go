package knn

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// ballTree is a ball tree (Omohundro, 1989) of the distinct rows, whose leaves are cells of the prefilter's panels.
//
// A ball is split only if some of its rows are crowded: far nearer to each other than to its centre, as in tight groups or
// along few directions. Those are the rows that the prefilter cannot tell apart from a distant origin, and also those for which
// the triangle inequality prunes. Rows that fill many dimensions evenly stay in one cell, and are searched by brute force.
type ballTree struct {
	*distance.Panels
	root   *ball
	nodes  []*ball // each after its children
	rows   []int32 // by place; kdtree.NoRow between cells
	copies copies
}

// ball is a node. Its Cell spans those of its leaves, and only a leaf's is packed.
type ball struct {
	distance.Cell
	index    int   // in the tree's nodes
	leastRow int32 // to prune among ties

	// As in a vantage-point tree, a vector belongs to the second child if its key to the pivot is above the cut.
	children []*ball
	pivot    []float64
	cut      float64
}

// leastCrowd is about how many rows a query measures anyway, and so can measure in vain at little cost.
const leastCrowd = 160

// newBallTree builds the tree of rows whose values have been checked. Only tests vary leastCrowd.
func newBallTree(ctx context.Context, keys distance.Keys, kernel *simd.Filter, leastCrowd int) (*ballTree, error) {
	distinct, next, err := findCopies(ctx, &keys)
	if err != nil {
		return nil, err
	}
	b := builder{workers.New(ctx), &keys, leastCrowd}
	t := &ballTree{root: b.grow(distinct), copies: next}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t.layOut(t.root, distinct)
	t.Panels = distance.NewPanels(keys, t.places(), kernel)
	err = parallel.Blocks(ctx, b.Size, len(t.nodes), 1, func(_, i, _ int) {
		if n := t.nodes[i]; n.children == nil {
			_ = t.Pack(ctx, &n.Cell, t.rows[n.Start:n.End]) // fails only as the outer loop does
		}
	})
	if err != nil {
		return nil, err
	}
	return t, parallel.Blocks(ctx, b.Size, len(t.nodes), 16, func(_, start, end int) {
		for _, n := range t.nodes[start:end] {
			if n.children != nil {
				n.Radius = t.reach(n.Origin, n)
			}
		}
	})
}

func (t *ballTree) places() int { return len(t.rows) }

// layOut gives places to the rows of a ball, which grow has ordered, and counted in its End.
func (t *ballTree) layOut(n *ball, rows []int32) {
	n.Start, n.leastRow = t.places(), rows[0]
	if n.children == nil {
		n.End = n.Start + len(rows)
		shuffle(rows)
		t.rows = append(t.rows, rows...)
		for t.places()%firstSlabRows != 0 {
			t.rows = append(t.rows, kdtree.NoRow)
		}
	}
	for _, child := range n.children {
		own := rows[:child.End]
		t.layOut(child, own)
		n.End, n.leastRow, rows = child.End, min(n.leastRow, child.leastRow), rows[len(own):]
	}
	n.index, t.nodes = len(t.nodes), append(t.nodes, n)
}

// shuffle puts short runs of rows in a random order. A scan's bound then tightens quickly however the rows came: sorted,
// each would be nearer than the last.
func shuffle(rows []int32) {
	type run = [16]int32
	const length = len(run{})
	for i := 1; i < len(rows)/length; i++ {
		j := int(rng.SplitMix64(0, uint64(i)) % uint64(i+1))
		a, b := (*run)(rows[i*length:]), (*run)(rows[j*length:])
		*a, *b = *b, *a
	}
}

// reach returns the radius about a centre that holds the leaves under n.
func (t *ballTree) reach(center []float64, n *ball) float64 {
	if n.children == nil {
		return t.Length(center, n.Origin) + n.Radius
	}
	return max(t.reach(center, n.children[0]), t.reach(center, n.children[1]))
}

// leastKey bounds from below the key to any row of a ball, from a query at this length from its origin.
func (t *ballTree) leastKey(n *ball, length float64) float64 {
	const roundoff, underflow = 0x1p-20, 1e-150
	if t.Metric == ops.InnerProduct {
		return -math.MaxFloat64
	}
	return t.KeyAt(max(length*(1-roundoff)-n.Radius*(1+roundoff)-underflow, 0))
}

// markComponents lays out each row's component id. A place gets the summary of its row's copies.
func (t *ballTree) markComponents(ctx context.Context, components []int32) (kdtree.Marks[int32], error) {
	if components == nil {
		return kdtree.Marks[int32]{}, nil
	}
	m := kdtree.Marks[int32]{Rows: components, Places: make([]int32, t.places()), Nodes: make([]int32, len(t.nodes))}
	err := workers.New(ctx).Each(t.places(), 16, func(start, end int) {
		for place := start; place < end; place++ {
			m.Places[place] = ops.NoComponent
			for row := t.rows[place]; row != kdtree.NoRow; row = t.copies.after(row) {
				m.Places[place] = kdtree.JoinComponents(m.Places[place], components[row])
			}
		}
	})
	for i, n := range t.nodes {
		if n.children != nil {
			m.Nodes[i] = kdtree.JoinComponents(m.Nodes[n.children[0].index], m.Nodes[n.children[1].index])
			continue
		}
		summary := int32(ops.NoComponent)
		for _, component := range m.Places[n.Start:n.End] {
			summary = kdtree.JoinComponents(summary, component)
		}
		m.Nodes[i] = summary
	}
	return m, err
}
