// Package kdtree is the CPU's kd-tree for rows of few columns. The GPU builds its own, with the same [Layout];
// see kernels/knn/tree.cuh.
package kdtree

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Sizes that the kernels share.
const (
	MaxCols  = 16
	LeafRows = 32
)

// NoRow is above every row number.
const NoRow = math.MaxInt32

// Point is a row as the tree holds it: padded with zeros, and of unit length under the cosine.
type Point = [MaxCols]float64

// Layout is the shape of a complete 4-ary kd-tree, stored implicitly: node p has the children 4p + 1 to 4p + 4. The rows
// fill its leaves from the left, and a row's place is its position among them.
//
// Under the cosine a row of zeros is undirected: it is equally far from everything, so it is in no leaf.
// Such rows take the places after the last leaf, in order.
type Layout struct {
	simd.Short
	Count, Depth int // the rows in leaves, and the levels below the root
	FirstLeaf    int // which is also the number of inner nodes
}

// NewLayout returns the layout for count rows that have a direction.
func NewLayout(count, cols int, metric ops.Metric) Layout {
	l := Layout{Count: count, Depth: 1, FirstLeaf: 1}
	l.Short = simd.Short{Width: parallel.RoundUp(cols, 2), Absolute: metric == ops.Manhattan, Scale: 1}
	if metric == ops.Cosine {
		l.Scale = 0.5
	}
	for 1<<(2*l.Depth) < l.Leaves() {
		l.Depth, l.FirstLeaf = l.Depth+1, 4*l.FirstLeaf+1
	}
	return l
}

// Leaves returns how many leaves hold rows.
func (l *Layout) Leaves() int { return parallel.CeilDiv(l.Count, LeafRows) }

// Nodes returns the length of an array by node.
func (l *Layout) Nodes() int { return 4*l.FirstLeaf + 1 }

// Tree is a kd-tree in host memory.
type Tree struct {
	Layout
	Points    []float64 // by place, as Short.Leaf takes them; NaN past the last
	Rows      []int32   // by place
	Boxes     []float64 // of each inner node's children, as Short.Boxes takes them
	LeastRows []int32   // by node: its lowest row number, to prune among ties
}

// Suits reports whether a tree can serve rows of this shape.
func Suits(shape matrix.Shape, metric ops.Metric) bool {
	return shape.Cols <= MaxCols && !shape.Sparse && metric != ops.InnerProduct
}

// Build returns the tree of usable rows, the same for any number of workers. It is nil if no tree suits
// them or would save work.
func Build(ctx context.Context, h matrix.Host, metric ops.Metric) (*Tree, error) {
	t, err := build(ctx, h, metric)
	if t == nil || !t.prunes() {
		return nil, err
	}
	return t, nil
}

// build is Build without the test of whether the tree saves work.
func build(ctx context.Context, h matrix.Host, metric ops.Metric) (*Tree, error) {
	if !Suits(h.Shape, metric) {
		return nil, nil
	}
	var undirected []int32
	if metric == ops.Cosine {
		var err error
		if h, undirected, err = directions(ctx, h); err != nil {
			return nil, err
		}
	}
	t := &Tree{Layout: NewLayout(h.Rows-len(undirected), h.Cols, metric)}
	order, err := arrange(ctx, &h, undirected)
	if err != nil {
		return nil, err
	}
	if err := t.fill(ctx, &h, order); err != nil {
		return nil, err
	}
	t.Rows = append(t.Rows, undirected...)
	return t, nil
}

// Undirected returns the rows that are in no leaf.
func (t *Tree) Undirected() []int32 { return t.Rows[t.Leaves()*LeafRows:] }

// Total returns the number of all the rows.
func (t *Tree) Total() int { return t.Count + len(t.Undirected()) }

// Point copies the point at a place.
func (t *Tree) Point(to *Point, place int) {
	for col := range t.Width {
		to[col] = t.Points[t.offset(place)+4*col]
	}
}

func (t *Tree) offset(place int) int { return place/4*4*t.Width + place%4 }

// side returns one column of a node's bounding box: its least value at index 0, and its greatest at 4.
func (t *Tree) side(node, col int) []float64 {
	return t.Boxes[((node-1)/4*t.Width+col)*8+(node-1)%4:][:5]
}

// upwards calls leaf with the places in each leaf, in parallel, and then join for each node but the
// root, after its children.
func (t *Tree) upwards(ctx context.Context, leaf func(node, start, end int), join func(node, parent int)) error {
	err := parallel.Blocks(ctx, parallel.Workers(), t.Nodes()-t.FirstLeaf, 256, func(_, first, last int) {
		for i := first; i < last; i++ {
			leaf(t.FirstLeaf+i, min(i*LeafRows, t.Count), min((i+1)*LeafRows, t.Count))
		}
	})
	for node := t.Nodes() - 1; node > 0 && err == nil; node-- {
		join(node, (node-1)/4)
	}
	return err
}

func (t *Tree) fill(ctx context.Context, h *matrix.Host, order []entry) error {
	places := t.Leaves() * LeafRows
	t.Points, t.Rows = hostmemory.Make[float64](max(places, 1)*t.Width), hostmemory.Make[int32](places)
	t.Boxes, t.LeastRows = make([]float64, t.FirstLeaf*8*t.Width), make([]int32, t.Nodes())
	for place := t.Count; place < places; place++ {
		t.Points[t.offset(place)], t.Rows[place] = math.NaN(), NoRow
	}
	return t.upwards(ctx, func(node, start, end int) {
		t.LeastRows[node] = NoRow
		for place := start; place < end; place++ {
			row := order[place].row
			t.Rows[place], t.LeastRows[node] = row, min(t.LeastRows[node], row)
			for col := range h.Cols {
				t.Points[t.offset(place)+4*col] = h.At(int(row), col)
			}
		}
		for col := range t.Width {
			low, high := math.Inf(1), math.Inf(-1)
			for place := start; place < end; place++ {
				v := t.Points[t.offset(place)+4*col]
				low, high = min(low, v), max(high, v)
			}
			side := t.side(node, col)
			side[0], side[4] = low, high
		}
	}, func(node, parent int) {
		first := node%4 == 0
		if first || t.LeastRows[node] < t.LeastRows[parent] {
			t.LeastRows[parent] = t.LeastRows[node]
		}
		for col := 0; col < t.Width && parent > 0; col++ {
			from, to := t.side(node, col), t.side(parent, col)
			if first {
				to[0], to[4] = from[0], from[4]
			}
			to[0], to[4] = min(to[0], from[0]), max(to[4], from[4])
		}
	})
}
