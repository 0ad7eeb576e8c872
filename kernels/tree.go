package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// deviceTree is a kd-tree in device memory.
type deviceTree struct {
	*kdtree.Tree
	s                              *gpu.Session
	points, boxes, rows, leastRows cuda.Ptr
}

func putTree(s *gpu.Session, t *kdtree.Tree) *deviceTree {
	return &deviceTree{t, s, gpu.Put(s, t.Points), gpu.Put(s, t.Boxes), gpu.Put(s, t.Rows), gpu.Put(s, t.LeastRows)}
}

func (t *deviceTree) free() { t.s.Free(t.points, t.boxes, t.rows, t.leastRows) }

// treeMarks is the optional arrays of a walk.
type treeMarks struct{ placeTags, nodeTags, nodeFloors cuda.Ptr }

// fields is the Tree of cuda/tree.cuh.
func (t *deviceTree) fields(m treeMarks) fields {
	return fields{t.points, t.boxes, t.rows, t.leastRows, t.Count, len(t.Undirected()), t.Width, t.Depth, t.Scale, m.placeTags, m.nodeTags, m.nodeFloors}
}

// walk gives each place of the queries a thread, and so each leaf a warp.
func (t *deviceTree) walk(family string, queries *deviceTree, args ...any) {
	const warps = 4
	name := family + "_squared"
	if t.Absolute {
		name = family + "_absolute"
	}
	t.s.Launch(kernel(&treeImage, name), parallel.CeilDiv(len(queries.Rows), warps*warpThreads), warps*warpThreads, args...)
}

// NearestInTree is the Nearest of ops.Index. The queries are grouped into a tree of their own, or nil.
func NearestInTree(s *gpu.Session, tree, queries *kdtree.Tree, k int) (ops.Neighbors, error) {
	t := putTree(s, tree)
	defer t.free()
	return t.nearest(queries, k)
}

func (t *deviceTree) nearest(queries *kdtree.Tree, k int) (ops.Neighbors, error) {
	asked := t
	if queries != nil {
		asked = putTree(t.s, queries)
		defer asked.free()
	}
	bestRows, bestKeys := t.s.Alloc(4*asked.Total()*k), t.s.Alloc(8*asked.Total()*k)
	defer t.s.Free(bestRows, bestKeys)
	t.walk("walk_nearest", asked, t.fields(treeMarks{}), asked.fields(treeMarks{}), fields{bestRows, bestKeys, k, flag(queries == nil)})
	if err := t.s.Err(); err != nil {
		return ops.Neighbors{}, err
	}
	rows, keys := makeAhead[int32](asked.Total()*k), makeAhead[float64](asked.Total()*k)
	_ = gpu.Get(t.s, rows(), bestRows)
	return ops.Neighbors{K: k, Rows: rows(), Keys: keys()}, gpu.Get(t.s, keys(), bestKeys)
}
