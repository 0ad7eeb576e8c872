package kdtree

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Bound is a search's pruning bound: which rows it still wants. It only ever tightens.
type Bound struct {
	Limit float64 // on their keys
	Tie   int32   // a row whose key is Limit must be below this
	// Component is the component id whose rows are skipped, as are those of ops.NoComponent. Where no ids are
	// given, a row's id is its number.
	Component int32
	CoreLimit float64 // on their core distances, if those are given
}

// Covers reports whether a row is near enough.
func (r *Bound) Covers(key float64, row int32) bool {
	return key < r.Limit || key == r.Limit && row < r.Tie
}

// Admits reports whether rows with this component id count.
func (r *Bound) Admits(component int32) bool {
	return component != r.Component && component != ops.NoComponent
}

// Collector collects a search's result. It is offered each row within its bound, in no set order.
type Collector interface {
	Offer(row int32, key float64)
}

// Walk is one goroutine's depth-first, branch-and-bound search of a tree.
type Walk struct {
	*Tree
	Components Marks[int32]   // optional: component ids
	CoreKeys   Marks[float64] // optional: core distances
	LeftFirst  bool           // rather than nearest first

	Query     Point
	Bound     *Bound
	Collector Collector
	// VisitLeaf, if set, takes the place of Collector. It is given the first place of each leaf whose box is within the bound.
	VisitLeaf func(first int)
	keys      [LeafRows]float64
	leaves    int // measured so far
}

// Run searches the whole tree.
func (w *Walk) Run() {
	w.inner(0)
	if w.Components.Nodes == nil || w.Bound.Admits(w.Components.Nodes[w.Nodes()]) {
		for _, row := range w.Undirected() {
			if !w.offerAtRightAngles(row) {
				return
			}
		}
	}
}

// RunUndirected is Run for a query that has no direction.
func (w *Walk) RunUndirected() {
	for row := range int32(w.Total()) {
		if !w.offerAtRightAngles(row) {
			return
		}
	}
}

// offerAtRightAngles offers a row at a cosine distance of 1, and reports whether a later one may be wanted.
func (w *Walk) offerAtRightAngles(row int32) bool {
	if !w.Bound.Covers(1, row) {
		return false
	}
	component := row
	if w.Components.Rows != nil {
		component = w.Components.Rows[row]
	}
	if w.Bound.Admits(component) {
		w.Collector.Offer(row, 1)
	}
	return true
}

func (w *Walk) inner(parent int) {
	var bounds [4]float64
	least, bound := (*[4]int32)(w.LeastRows[4*parent+1:]), w.Bound
	for left := w.Short.Boxes(&w.Query, w.Boxes[parent*8*w.Width:], bound.Limit, &bounds); left != 0; {
		next := bits.TrailingZeros32(left) % 4
		for rest := left & (left - 1); rest != 0 && !w.LeftFirst; rest &= rest - 1 {
			// Among copies of one row, the lowest numbers come first and rule out the rest.
			if i := bits.TrailingZeros32(rest) % 4; bounds[i] < bounds[next] || bounds[i] == bounds[next] && least[i] < least[next] {
				next = i
			}
		}
		left &^= 1 << next
		switch node := 4*parent + 1 + next; {
		case !bound.Covers(bounds[next], least[next]):
		case w.Components.Nodes != nil && !bound.Admits(w.Components.Nodes[node]):
		case w.CoreKeys.Nodes != nil && w.CoreKeys.Nodes[node] > bound.CoreLimit:
		case node < w.FirstLeaf:
			w.inner(node)
		case w.VisitLeaf != nil:
			w.VisitLeaf((node - w.FirstLeaf) * LeafRows)
		default:
			w.leaf((node - w.FirstLeaf) * LeafRows)
		}
	}
}

func (w *Walk) leaf(first int) {
	bound, rows := w.Bound, (*[LeafRows]int32)(w.Rows[first:])
	components := rows
	w.leaves++
	if w.Components.Places != nil {
		components = (*[LeafRows]int32)(w.Components.Places[first:])
	}
	for left := w.Leaf(&w.Query, w.Points[first*w.Width:], bound.Limit, &w.keys); left != 0; left &= left - 1 {
		if i := bits.TrailingZeros32(left) % LeafRows; bound.Admits(components[i]) && bound.Covers(w.keys[i], rows[i]) {
			w.Collector.Offer(rows[i], w.keys[i])
		}
	}
}
