package kdtree

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Reach is the rows that a search still wants. It only ever shrinks.
type Reach struct {
	Limit float64 // on their keys
	Tie   int32   // a row whose key is Limit must be below this
	// Tag is that of the rows to pass over, besides the untagged. Without tags, a row's is its number.
	Tag        int32
	FloorLimit float64 // on their floors, if they have any
}

// Covers reports whether a row is near enough.
func (r *Reach) Covers(key float64, row int32) bool {
	return key < r.Limit || key == r.Limit && row < r.Tie
}

// Admits reports whether rows with this tag count.
func (r *Reach) Admits(tag int32) bool { return tag != r.Tag && tag != ops.NoComponent }

// Seeker is offered each row that is in its reach, in no set order.
type Seeker interface {
	Offer(row int32, key float64)
}

// Walk is one goroutine's search of a tree.
type Walk struct {
	*Tree
	Tags      Marks[int32]   // optional
	Floors    Marks[float64] // optional
	LeftFirst bool           // rather than nearest first

	Query  Point
	Reach  *Reach
	Seeker Seeker
	keys   [LeafRows]float64
	leaves int // measured so far
}

// Run searches the whole tree.
func (w *Walk) Run() {
	w.inner(0)
	if w.Tags.Nodes == nil || w.Reach.Admits(w.Tags.Nodes[w.Nodes()]) {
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

// offerAtRightAngles reports whether a later row may be wanted at that key.
func (w *Walk) offerAtRightAngles(row int32) bool {
	if !w.Reach.Covers(1, row) {
		return false
	}
	tag := row
	if w.Tags.Rows != nil {
		tag = w.Tags.Rows[row]
	}
	if w.Reach.Admits(tag) {
		w.Seeker.Offer(row, 1)
	}
	return true
}

func (w *Walk) inner(parent int) {
	var bounds [4]float64
	least, reach := (*[4]int32)(w.LeastRows[4*parent+1:]), w.Reach
	for left := w.Short.Boxes(&w.Query, w.Boxes[parent*8*w.Width:], reach.Limit, &bounds); left != 0; {
		next := bits.TrailingZeros32(left) % 4
		for rest := left & (left - 1); rest != 0 && !w.LeftFirst; rest &= rest - 1 {
			// Among copies of one row, the lowest numbers come first and rule out the rest.
			if i := bits.TrailingZeros32(rest) % 4; bounds[i] < bounds[next] || bounds[i] == bounds[next] && least[i] < least[next] {
				next = i
			}
		}
		left &^= 1 << next
		switch node := 4*parent + 1 + next; {
		case !reach.Covers(bounds[next], least[next]):
		case w.Tags.Nodes != nil && !reach.Admits(w.Tags.Nodes[node]):
		case w.Floors.Nodes != nil && w.Floors.Nodes[node] > reach.FloorLimit:
		case node < w.FirstLeaf:
			w.inner(node)
		default:
			w.leaf((node - w.FirstLeaf) * LeafRows)
		}
	}
}

func (w *Walk) leaf(first int) {
	reach, rows := w.Reach, (*[LeafRows]int32)(w.Rows[first:])
	tags := rows
	w.leaves++
	if w.Tags.Places != nil {
		tags = (*[LeafRows]int32)(w.Tags.Places[first:])
	}
	for left := w.Leaf(&w.Query, w.Points[first*w.Width:], reach.Limit, &w.keys); left != 0; left &= left - 1 {
		if i := bits.TrailingZeros32(left) % LeafRows; reach.Admits(tags[i]) && reach.Covers(w.keys[i], rows[i]) {
			w.Seeker.Offer(rows[i], w.keys[i])
		}
	}
}
