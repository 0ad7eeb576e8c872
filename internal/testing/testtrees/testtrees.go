// Package testtrees makes ensembles for tests and benchmarks, and answers for them by the plain walk of package ops.
package testtrees

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Shape describes an ensemble that is like one fitted to [Uniform] rows.
type Shape struct {
	Cols, Trees, Leaves, Depth int
	Outputs                    int
	VectorLeaves               bool // with two classes in each, as a forest's are; otherwise the trees take the outputs in turn
	Categorical                int  // how many of the columns hold codes
}

const categories = 40

// Grow returns such an ensemble. Each tree splits a random leaf, at a random point of what is left of a column's range.
func (s Shape) Grow() ops.Ensemble {
	r, e := rand.New(rand.NewPCG(1, 2)), ops.Ensemble{Base: make([]float64, s.Outputs)}
	for col := range s.Cols {
		e.Inputs = append(e.Inputs, ops.TreeInput{Col: col})
	}
	for i := range s.Trees {
		t := ops.Tree{Output: i % s.Outputs, Width: 1}
		if s.VectorLeaves {
			t.Output, t.Width = 0, s.Outputs
		}
		s.growTree(r, &t)
		e.Trees = append(e.Trees, t)
	}
	return e
}

func (s Shape) growTree(r *rand.Rand, t *ops.Tree) {
	t.Nodes, t.Covers = []ops.Node{{}}, []float32{1}
	parents, depths, open := []int{-1}, []int{0}, []int{0}
	for len(open) > 0 && len(t.Nodes) < 2*s.Leaves-1 {
		pick, col := r.IntN(len(open)), r.IntN(s.Cols)
		at, share, low, high := open[pick], 0.25+r.Float64()/2, 0.0, 1.0
		open[pick], open = open[len(open)-1], open[:len(open)-1]
		for child, parent := at, parents[at]; parent >= 0; child, parent = parent, parents[parent] {
			if n := t.Nodes[parent]; n.Test.Input() == col && child == int(n.Child) {
				high = min(high, n.Threshold)
			} else if n.Test.Input() == col {
				low = max(low, n.Threshold)
			}
		}
		n := ops.Node{Threshold: math.Round(256*(low+share*(high-low))) / 256, Child: int32(len(t.Nodes)), Test: ops.TestOf(col) | ops.Test(r.IntN(2))}
		if col < s.Categorical {
			n.Threshold, n.Test, t.Sets = float64(len(t.Sets)), n.Test|ops.Categorical, append(t.Sets, 2, r.Uint32(), r.Uint32())
		}
		t.Nodes[at] = n
		for _, part := range []float64{share, 1 - share} {
			if depths[at]+1 < s.Depth {
				open = append(open, len(t.Nodes))
			}
			t.Nodes, t.Covers = append(t.Nodes, ops.Node{}), append(t.Covers, t.Covers[at]*float32(part))
			parents, depths = append(parents, at), append(depths, depths[at]+1)
		}
	}
	const mostValues = 1 << 18 // beyond which leaves share them
	for i, leaf := 0, 0; i < len(t.Nodes); i++ {
		if t.Nodes[i].Child != 0 {
			continue
		}
		if t.Nodes[i], leaf = ops.Leaf(leaf%(mostValues/t.Width)), leaf+1; leaf <= mostValues/t.Width {
			values := make([]float64, t.Width)
			values[r.IntN(t.Width)], values[r.IntN(t.Width)] = r.NormFloat64()/8, r.NormFloat64()/8
			t.Values = append(t.Values, values...)
		}
	}
}

// Uniform returns rows for the shape's ensemble: codes, and then numbers from 0 to 1.
func Uniform[T matrix.Float](s Shape, rows int) matrix.Host {
	r, values := rand.NewPCG(3, 4), make([]T, rows*s.Cols)
	for row := range slices.Chunk(values, s.Cols) {
		for col := range row {
			if row[col] = T(r.Uint64()>>40) / (1 << 24); col < s.Categorical {
				row[col] = T(int(row[col] * categories))
			}
		}
	}
	return matrix.HostOf(rows, s.Cols, s.Cols, values)
}

// Benchmarks is the shapes that both back ends are timed on, with the rows for a GPU.
var Benchmarks = []struct {
	Name string
	Rows int
	Shape
}{
	{"depth8", 9_800_000, Shape{Cols: 28, Trees: 100, Leaves: 256, Depth: 8, Outputs: 1}},
	{"leaves31", 9_800_000, Shape{Cols: 28, Trees: 100, Leaves: 31, Depth: 12, Outputs: 1}},
	{"categories", 4_000_000, Shape{Cols: 14, Trees: 100, Leaves: 31, Depth: 12, Outputs: 1, Categorical: 8}},
	{"wide", 800_000, Shape{Cols: 768, Trees: 100, Leaves: 256, Depth: 8, Outputs: 1}},
	{"multiclass", 1_000_000, Shape{Cols: 54, Trees: 700, Leaves: 31, Depth: 12, Outputs: 7}},
	{"forest", 4_000_000, Shape{Cols: 28, Trees: 100, Leaves: 30_000, Depth: 16, Outputs: 1}},
	{"forest1000", 1_000_000, Shape{Cols: 128, Trees: 100, Leaves: 10_000, Depth: 40, Outputs: 1000, VectorLeaves: true}},
}
