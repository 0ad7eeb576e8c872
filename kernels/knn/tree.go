package knn

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// WalkThreads is the threads in a block of a walk. There is one for each place, and so a warp for each leaf.
const WalkThreads = 4 * launch.WarpThreads

// Tree is a kd-tree in device memory.
type Tree struct {
	kdtree.Layout
	Param TreeParam // without its optional arrays
	s     *gpu.Session
}

// Places returns the number of places: those of the leaves, and then those of the undirected rows.
func (t *Tree) Places() int { return t.Leaves()*kdtree.LeafRows + t.Param.Undirected }

// Free releases the tree before its session ends.
func (t *Tree) Free() { t.s.Free(t.Param.Points) }

// NearestInTree is ops.Index.Nearest through a kd-tree, which it builds. It returns no neighbours if the tree would
// not save work. The rows and the queries must fit in device memory.
func NearestInTree(s *gpu.Session, rows, queries *matrix.Storage, metric ops.Metric, k int) (none ops.Neighbors, err error) {
	tree, err := treeOf(s, rows, metric)
	if err != nil {
		return none, err
	}
	defer tree.Free()
	if prunes, err := tree.Prunes(); !prunes {
		return none, err
	}
	grouped := tree
	if queries != nil {
		if grouped, err = treeOf(s, queries, metric); err != nil {
			return none, err
		}
	}
	return tree.Nearest(grouped, k).OnHost()
}

// treeOf is BuildTree for rows that are in use anywhere. It keeps no copy of them but the tree's.
func treeOf(s *gpu.Session, rows *matrix.Storage, metric ops.Metric) (*Tree, error) {
	if rows.Device() == s.Device() {
		return BuildTree(input.Whole(s, rows), metric)
	}
	host, err := rows.HostInUse(s.Context())
	if err != nil {
		return nil, err
	}
	src := input.Whole(s, matrix.OnHost(host))
	defer s.Free(src.Values)
	return BuildTree(src, metric)
}

// Nearest queues a search for the k nearest rows. The queries are grouped into a tree of their own. If that is this
// tree, each is left out of its own result.
func (t *Tree) Nearest(queries *Tree, k int) Lists {
	const leafBytes, blocksAtOnce = 18 << 10, 4 // the walk's own shared memory, and its launch bound
	count, launcher := queries.Count+queries.Param.Undirected, launchWalkNearestSquared
	if t.Absolute {
		launcher = launchWalkNearestAbsolute
	}
	task := nearestTaskParam{Rows: t.s.Alloc(4 * count * k), Keys: t.s.Alloc(8 * count * k), K: k, Own: launch.Flag(queries == t)}
	grid := launch.Threads(queries.Places(), WalkThreads)
	if blocksAtOnce*(leafBytes+heapBytes(k)) <= t.s.Device().MaxSharedBytes {
		task.Shared, grid.SharedBytes = 1, heapBytes(k)
	}
	launcher(t.s, grid, walkNearestArgs{Tree: t.Param, Queries: queries.Param, Task: task})
	return Lists{t.s, count, k, task.Rows, task.Keys}
}

// heapBytes is the size of a block's heaps.
func heapBytes(k int) int { return 12 * k * WalkThreads }

// Prunes runs some trial searches, and reports whether the tree beats brute force.
func (t *Tree) Prunes() (bool, error) {
	const trials, samples, k = 64, 128, 12
	const filterGain = 3 // how many times faster the distance filter scores a pair than a walk measures one
	if !t.NeedsTrial() {
		return true, nil
	}
	reached, counter := []uint32{0}, t.s.Zeroed(4)
	defer t.s.Free(counter)
	grid := cuda.Grid{Blocks: trials * launch.WarpThreads / WalkThreads, Threads: WalkThreads, SharedBytes: heapBytes(k)}
	launchWalkTrial(t.s, grid, walkTrialArgs{Tree: t.Param, Task: shortSearchParam{nearestTaskParam{K: k, Shared: 1}}, Samples: samples, Reached: counter})
	err := gpu.Get(t.s, reached, counter)
	return err == nil && filterGain*reached[0] <= trials*samples, err
}
