package boost

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// node is a node that the back end has put rows in, which the tree may not keep. Its numbers are in a histogram's units.
type node struct {
	id, depth int
	parent    *node
	path      uint64 // a hash of the turns from the root, which unlike id does not depend on the order of growth
	totals    ops.Totals
	value     float64
	bounds    ops.Bounds // of its children's values

	best     ops.Split
	gain     float64  // of best, or zero if it cannot be split
	floor    float64  // the least gain from the root to here; best-first growth takes the greatest floors first
	children [2]*node // nil until it is expanded
	kept     bool     // its split is part of the tree

	slot  int // of its histogram
	place int // in the queue of best-first growth, while planning
}

// grower grows one tree after another.
type grower struct {
	*Problem
	x        ops.Boosting
	features []ops.Binned
	sampler  sampler
	slots    slots
	order    order
	reach    []float64 // for each output, a bound on the magnitude of its scores

	// The tree in progress.
	key      uint64
	nodes    []*node // by id; those past the length are kept for the next tree
	round    ops.Round
	searched []*node // for each of the round's searches
	unneeded []*node // which the round builds only to subtract
}

func newGrower(p *Problem, x ops.Boosting, features []ops.Binned, slots int) *grower {
	g := &grower{Problem: p, x: x, features: features, sampler: newSampler(p.Columns, p.Cols, features), reach: make([]float64, len(p.base))}
	g.slots.owners = make([]slotOwner, slots)
	g.order = newOrder(p, x.Speculation())
	return g
}

// grow finds a tree's splits, and leaves each row in a leaf or in a node below one.
func (g *grower) grow(ctx context.Context, r ops.Round, key uint64) error {
	r.Moves, r.Builds, r.Searches = g.round.Moves, g.round.Builds, g.round.Searches
	g.round, g.key, g.nodes = r, key, g.nodes[:0]
	g.slots.reset()
	g.beginRound()
	root := g.add(node{bounds: g.stepBounds(&r), floor: math.Inf(1)})
	g.build(root, ops.NoSlot)
	g.search(root)
	if err := g.runRound(ctx); err != nil {
		return err
	}
	for g.order.start(root); g.order.advance(); {
		g.beginRound()
		g.order.lookAhead(g.expand)
		if err := g.runRound(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (g *grower) add(n node) *node {
	n.id, n.slot = len(g.nodes), ops.NoSlot
	if n.id < cap(g.nodes) && g.nodes[:n.id+1][n.id] != nil {
		g.nodes = g.nodes[:n.id+1]
	} else {
		g.nodes = append(g.nodes, new(node))
	}
	*g.nodes[n.id] = n
	return g.nodes[n.id]
}

func (g *grower) beginRound() {
	r := &g.round
	r.Moves, r.Builds, r.Searches, g.searched, g.unneeded = r.Moves[:0], r.Builds[:0], r.Searches[:0], g.searched[:0], g.unneeded[:0]
	g.slots.beginRound()
	g.sampler.beginRound()
}

// expand adds a leaf's split to the round, unless that is full. The children of a tree's last split are not searched.
func (g *grower) expand(n *node, isLast bool) bool {
	if max(len(g.round.Moves), len(g.round.Builds)+1) >= ops.MaxBuilds || !g.slots.hasRoom() {
		return false
	}
	g.round.Moves = append(g.round.Moves, ops.Move{Node: n.id, Feature: n.best.Feature, Left: n.best.Left, Child: len(g.nodes)})
	for side, totals := range [2]ops.Totals{n.best.Part, n.totals.Minus(n.best.Part)} {
		n.children[side] = g.add(node{
			parent: n, depth: n.depth + 1, path: rng.SplitMix64(n.path, uint64(side)), floor: n.floor,
			totals: totals, value: split.Value(&g.round.Rule, n.bounds, totals.Sum, totals.Weight),
		})
	}
	g.divideBounds(n)
	small, large := n.children[0], n.children[1]
	if small.totals.Rows > large.totals.Rows {
		small, large = large, small
	}
	if isLast || !g.maySplit(large) {
		g.slots.release(n)
		return true
	}
	if n.slot != ops.NoSlot {
		g.slots.handOver(n, large)
		g.build(small, large.slot)
	} else if g.build(large, ops.NoSlot); g.maySplit(small) {
		g.build(small, ops.NoSlot)
	}
	if g.search(large); g.maySplit(small) {
		g.search(small)
	} else {
		g.unneeded = append(g.unneeded, small)
	}
	return true
}

func (g *grower) maySplit(n *node) bool { return g.mostLeaves(n.totals.Rows, n.depth) > 1 }

// divideBounds keeps the two sides of a split on a monotone feature either side of the mean of their values.
func (g *grower) divideBounds(n *node) {
	low, high := n.children[0], n.children[1]
	low.bounds, high.bounds = n.bounds, n.bounds
	monotone := g.features[n.best.Feature].Monotone
	if monotone < 0 {
		low, high = high, low
	}
	if monotone != 0 {
		middle := (low.value + high.value) / 2
		low.bounds.Upper, high.bounds.Lower = middle, middle
	}
}

func (g *grower) build(n *node, parentSlot int) {
	g.slots.take(n)
	g.round.Builds = append(g.round.Builds, ops.Build{Node: n.id, Slot: n.slot, Parent: parentSlot})
}

func (g *grower) search(n *node) {
	g.round.Searches = append(g.round.Searches, ops.Search{Slot: n.slot, Bounds: n.bounds, Features: g.sampler.allowed(n, g.key)})
	g.searched = append(g.searched, n)
}

// roundOff is the share of a split's score below which its gain may be only rounding.
const roundOff = 0x1p-46

func (g *grower) runRound(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	found, err := g.x.Splits(&g.round)
	if err != nil {
		return err
	}
	for i, n := range g.searched {
		n.best, n.totals = found[i], found[i].Total
		// The root's value is zero, as in scikit-learn, so any split that scores is a gain.
		gain := n.best.Score - float64(float64(n.totals.Sum)*n.value)
		if n.best.Feature != ops.NoFeature && gain > roundOff*math.Abs(n.best.Score) {
			n.gain, n.floor = gain, min(n.floor, gain)
		} else {
			g.slots.release(n)
		}
	}
	for _, n := range g.unneeded {
		g.slots.release(n)
	}
	return nil
}
