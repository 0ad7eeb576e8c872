package boost

import (
	"cmp"
	"container/heap"
)

// order is best-first growth (Shi, 2007): of the leaves that can be split, the one with the greatest gain is next.
//
// Splitting one leaf at a time would take a round for each. So a round also expands the leaves that would follow if no
// new child came before them. A child that does can push such a split past the limit on leaves. Its expansion was then
// wasted, and it is left out of the tree, which is therefore the same however far the rounds look ahead.
type order struct {
	p           *Problem
	speculation int64 // the rows that a round may move for splits that are not sure to be kept
	left        int   // how many more splits the tree may keep
	leaves      queue // of the tree so far
	ahead       queue
}

func newOrder(p *Problem, speculation int) order {
	// If every split is kept, any order gives the same tree, and depth first holds the fewest histograms.
	q := queue{depthFirst: p.mostLeaves(int64(p.Rows), 0) <= p.MaxLeaves}
	return order{p: p, speculation: int64(speculation), leaves: q, ahead: q}
}

func (o *order) start(root *node) {
	o.left, o.leaves.nodes = o.p.MaxLeaves-1, o.leaves.nodes[:0]
	o.leaves.offer(root, 0)
}

// advance keeps splits until the next has yet to be expanded, and reports whether there is such a one.
func (o *order) advance() bool {
	for ; o.left > 0 && o.leaves.Len() > 0; o.left-- {
		if o.leaves.nodes[0].children[0] == nil {
			return true
		}
		n := heap.Pop(&o.leaves).(*node)
		n.kept = true
		for _, child := range n.children {
			o.leaves.offer(child, 0)
		}
	}
	return false
}

// lookAhead continues the growth on the nodes that are known, and passes each one that has no children to expand, until
// that returns false. New nodes can only delay a split, so one that is last here is either last or not kept.
func (o *order) lookAhead(expand func(n *node, isLast bool) bool) {
	const notQueued = -1
	o.ahead.nodes = o.ahead.nodes[:0]
	o.ahead.offer(o.leaves.nodes[0], 0)
	allowance, sure := o.speculation, o.left // sure is what would be left if every new descendant came first
	for left := o.left; left > 0 && o.ahead.Len() > 0; left-- {
		n := heap.Pop(&o.ahead).(*node)
		// Walking down the heap of leaves visits them in order, without copying or changing it.
		for place := 2*n.place + 1; n.place != notQueued && place < min(2*n.place+3, o.leaves.Len()); place++ {
			o.ahead.offer(o.leaves.nodes[place], place)
		}
		if n.children[0] != nil {
			for _, child := range n.children {
				o.ahead.offer(child, notQueued)
			}
			sure--
			continue
		}
		if sure <= 0 {
			allowance -= n.totals.Rows
		}
		if allowance < 0 || !expand(n, left == 1) {
			return
		}
		sure = max(sure-(o.p.mostLeaves(n.totals.Rows, n.depth)-1), 0)
	}
}

// queue is a heap of nodes that can be split.
type queue struct {
	nodes      []*node
	depthFirst bool
}

func (q *queue) offer(n *node, place int) {
	if n.gain > 0 {
		n.place = place
		heap.Push(q, n)
	}
}

func (q *queue) Less(i, j int) bool {
	a, b := q.nodes[i], q.nodes[j]
	switch {
	case q.depthFirst && a.depth != b.depth:
		return a.depth > b.depth
	case a.gain != b.gain:
		return a.gain > b.gain
	default:
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.path, b.path)) < 0
	}
}

func (q *queue) Len() int      { return len(q.nodes) }
func (q *queue) Swap(i, j int) { q.nodes[i], q.nodes[j] = q.nodes[j], q.nodes[i] }
func (q *queue) Push(n any)    { q.nodes = append(q.nodes, n.(*node)) }

func (q *queue) Pop() any {
	last := q.nodes[len(q.nodes)-1]
	q.nodes = q.nodes[:len(q.nodes)-1]
	return last
}
