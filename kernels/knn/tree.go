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

// PutTree uploads a tree, for the duration of the session.
func PutTree(s *gpu.Session, t *kdtree.Tree) *Tree {
	return &Tree{Tree: t, s: s, Param: TreeParam{
		Points: gpu.Put(s, t.Points), Boxes: gpu.Put(s, t.Boxes), Rows: gpu.Put(s, t.Rows), LeastRows: gpu.Put(s, t.LeastRows),
		Count: t.Count, Undirected: len(t.Undirected()), Width: t.Width, Depth: t.Depth, Scale: t.Scale,
	}}
}

// QueryGrid is the grid of a walk whose queries are this tree's rows: a thread for each place, and so a warp for each leaf.
func (t *Tree) QueryGrid() cuda.Grid { return launch.Threads(len(t.Rows), 4*launch.WarpThreads) }

// Nearest is that of ops.Index. The queries are grouped into a tree of their own, or nil for this tree's rows.
func (t *Tree) Nearest(grouped *kdtree.Tree, k int) (ops.Neighbors, error) {
	queries := t
	if grouped != nil {
		queries = PutTree(t.s, grouped)
		defer t.s.Free(queries.Param.Points, queries.Param.Boxes, queries.Param.Rows, queries.Param.LeastRows)
	}
	size, launcher := queries.Total()*k, launchWalkNearestSquared
	if t.Absolute {
		launcher = launchWalkNearestAbsolute
	}
	task := nearestTaskParam{Rows: t.s.Alloc(4 * size), Keys: t.s.Alloc(8 * size), K: k, Own: launch.Flag(grouped == nil)}
	defer t.s.Free(task.Rows, task.Keys)
	launcher(t.s, queries.QueryGrid(), walkNearestArgs{Tree: t.Param, Queries: queries.Param, Task: task})
	return Lists{t.s, queries.Total(), k, task.Rows, task.Keys}.OnHost()
}
