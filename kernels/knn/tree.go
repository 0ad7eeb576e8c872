package knn

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// Tree is a kd-tree in device memory.
type Tree struct {
	*kdtree.Tree
	Param TreeParam // without its optional arrays
	s     *gpu.Session
}

// PutTree uploads a tree.
func PutTree(s *gpu.Session, t *kdtree.Tree) *Tree {
	return &Tree{Tree: t, s: s, Param: TreeParam{
		Points: gpu.Put(s, t.Points), Boxes: gpu.Put(s, t.Boxes), Rows: gpu.Put(s, t.Rows), LeastRows: gpu.Put(s, t.LeastRows),
		Count: t.Count, Undirected: len(t.Undirected()), Width: t.Width, Depth: t.Depth, Scale: t.Scale,
	}}
}

func (t *Tree) free() { t.s.Free(t.Param.Points, t.Param.Boxes, t.Param.Rows, t.Param.LeastRows) }

// QueryGrid is the grid of a walk whose queries are this tree's rows: a thread for each place, and so a warp for each leaf.
func (t *Tree) QueryGrid() cuda.Grid { return launch.Threads(len(t.Rows), 4*launch.WarpThreads) }

// NearestInTree uploads a tree for one call of [Tree.Nearest].
func NearestInTree(s *gpu.Session, tree, queries *kdtree.Tree, k int) (ops.Neighbors, error) {
	t := PutTree(s, tree)
	defer t.free()
	return t.Nearest(queries, k)
}

// Nearest is that of ops.Index. The queries are grouped into a tree of their own, or nil for this tree's rows.
func (t *Tree) Nearest(grouped *kdtree.Tree, k int) (ops.Neighbors, error) {
	queries := t
	if grouped != nil {
		queries = PutTree(t.s, grouped)
		defer queries.free()
	}
	size, launcher := queries.Total()*k, launchWalkNearestSquared
	if t.Absolute {
		launcher = launchWalkNearestAbsolute
	}
	task := nearestTaskParam{Rows: t.s.Alloc(4 * size), Keys: t.s.Alloc(8 * size), K: k, Own: launch.Flag(grouped == nil)}
	defer t.s.Free(task.Rows, task.Keys)
	launcher(t.s, queries.QueryGrid(), walkNearestArgs{Tree: t.Param, Queries: queries.Param, Task: task})
	if err := t.s.Err(); err != nil {
		return ops.Neighbors{}, err
	}
	rows, keys := launch.MakeAhead[int32](size), launch.MakeAhead[float64](size)
	_ = gpu.Get(t.s, rows(), task.Rows)
	return ops.Neighbors{K: k, Rows: rows(), Keys: keys()}, gpu.Get(t.s, keys(), task.Keys)
}
