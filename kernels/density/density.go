// Package density is ops.Density on the GPU: the searches of DBSCAN and HDBSCAN. task.cuh says what each does
// with the rows that it finds.
package density

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
)

// Open returns a matrix's rows for density clustering, for the duration of the session. It walks
// their kd-tree, or if that is nil scans them by brute force. They must fit in device memory.
func Open(s *gpu.Session, t *matrix.Storage, tree *kdtree.Tree, metric ops.Metric) (ops.Density, error) {
	d := &density{s: s, count: t.Shape().Rows}
	if tree != nil {
		d.searcher = &treeWalk{s: s, tree: knn.PutTree(s, tree)}
		return d, s.Err()
	}
	index, err := knn.Open(input.Whole(s, t), metric)
	d.searcher = bruteForce{index}
	return d, err
}

type density struct {
	searcher
	s        *gpu.Session
	count    int
	coreKeys cuda.Ptr // uploaded in the first round of Boruvka's algorithm
}

// searcher offers a task, for each active row, the rows within its reach.
type searcher interface {
	Nearest(queries *matrix.Storage, k int) (ops.Neighbors, error)
	search(*task) error
}

// task is a Task of task.cuh, with the host's copies of the arrays that a searcher rearranges for itself.
type task struct {
	taskParam
	components []int32
	active     []bool
	coreKeys   []float64
}

// putOptional is gpu.Put that takes nil for a null pointer.
func putOptional[T any](s *gpu.Session, values []T) cuda.Ptr {
	if values == nil {
		return 0
	}
	return gpu.Put(s, values)
}

// perform runs a task whose results start as initial, and downloads them.
func perform[T any](d *density, t task, initial, results []T) error {
	t.Components, t.Active, t.Results = putOptional(d.s, t.components), putOptional(d.s, t.active), gpu.Put(d.s, initial)
	defer d.s.Free(t.Components, t.Active, t.Results, t.Bounds, t.Masses)
	if err := d.search(&t); err != nil {
		return err
	}
	if t.Kind == taskKindUnion || t.Kind == taskKindUnionEarlyExit {
		_ = gpu.Get(d.s, t.active, t.Active)
	}
	return gpu.Get(d.s, results, t.Results)
}

func (d *density) MinOutgoingEdges(round ops.BoruvkaRound) error {
	if d.coreKeys == 0 {
		d.coreKeys = gpu.Put(d.s, round.CoreKeys)
	}
	param := taskParam{Kind: taskKindMinOutgoingEdge, Limit: math.Inf(1), CoreKeys: d.coreKeys}
	// Brute force costs the same under any bound. So it ignores them and finds each row's own edge, which later rounds reuse.
	if _, walks := d.searcher.(*treeWalk); walks {
		param.Bounds = gpu.Put(d.s, round.Bounds)
	}
	return perform(d, task{taskParam: param, components: round.Components, active: round.Active, coreKeys: round.CoreKeys}, round.Edges, round.Edges)
}

func (d *density) CorePoints(limit float64, masses []uint64, need uint64) ([]bool, error) {
	core, param := make([]bool, d.count), taskParam{Kind: taskKindCorePoints, Limit: limit, Masses: putOptional(d.s, masses), Need: need}
	return core, perform(d, task{taskParam: param}, core, core)
}

func (d *density) UnionNeighbors(limit float64, components []int32, active []bool, sets unionfind.Sets, earlyExit bool) error {
	param := taskParam{Kind: taskKindUnion, Limit: limit}
	if earlyExit {
		param.Kind = taskKindUnionEarlyExit
	}
	return perform(d, task{taskParam: param, components: components, active: active}, sets, sets)
}

func (d *density) MinComponents(limit float64, components []int32) ([]int32, error) {
	least, param := make([]int32, d.count), taskParam{Kind: taskKindMinComponent, Limit: limit}
	return least, perform(d, task{taskParam: param, components: components, active: ops.Unassigned(components)}, components, least)
}
