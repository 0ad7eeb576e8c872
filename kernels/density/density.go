// Package density is ops.Density on the GPU: the searches of DBSCAN and HDBSCAN. task.cuh says what each does
// with the rows that it finds.
package density

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
)

// Open returns a matrix's rows for density clustering, for the duration of the session. It walks their kd-tree
// if one saves work, and otherwise scans them by brute force. They must fit in device memory.
func Open(s *gpu.Session, t *matrix.Storage, metric ops.Metric) (ops.Density, error) {
	d, src := &density{s: s, count: t.Shape().Rows}, input.Whole(s, t)
	if kdtree.Suits(src.Shape, metric) {
		tree, err := knn.BuildTree(src, metric)
		if err != nil {
			return nil, err
		}
		if prunes, _ := tree.Prunes(tree); prunes || tree.PrunesForOneRow() {
			d.searcher = newTreeWalk(s, tree)
			return d, s.Err()
		}
		tree.Free()
	}
	scan, err := newBruteForce(src, metric)
	d.searcher = scan
	return d, err
}

type density struct {
	searcher
	s     *gpu.Session
	count int
}

// searcher is a way to search the rows from the rows themselves.
type searcher interface {
	// search offers a task, for each active row, the rows within its reach.
	search(*task) error
	// nearest returns each row's k nearest others. The caller frees the lists.
	nearest(k int) (knn.Lists, error)
	// selectCoreKeys writes each row's k-th least key to any row, itself included, in memory that does not grow with k.
	selectCoreKeys(k int, cores cuda.Ptr) error
}

// task is a Task of task.cuh.
type task struct {
	taskParam
	active []bool // the host's copy, from which brute force lists its queries
}

// putOptional is gpu.Put that takes nil for a null pointer.
func putOptional[T any](s *gpu.Session, values []T) cuda.Ptr {
	if values == nil {
		return 0
	}
	return gpu.Put(s, values)
}

// perform runs a task whose results start as initial, and downloads them.
func perform[T any](d *density, t task, components []int32, initial, results []T) error {
	t.Components, t.Active, t.Results = putOptional(d.s, components), putOptional(d.s, t.active), gpu.Put(d.s, initial)
	defer d.s.Free(t.Components, t.Active, t.Results, t.Masses)
	if err := d.search(&t); err != nil {
		return err
	}
	if t.Kind == taskKindUnion || t.Kind == taskKindUnionEarlyExit {
		_ = gpu.Get(d.s, t.active, t.Active)
	}
	return gpu.Get(d.s, results, t.Results)
}

func (d *density) CorePoints(limit float64, masses []uint64, need uint64) ([]bool, error) {
	core, param := make([]bool, d.count), taskParam{Kind: taskKindCorePoints, Limit: limit, Masses: putOptional(d.s, masses), Need: need}
	return core, perform(d, task{taskParam: param}, nil, core, core)
}

func (d *density) UnionNeighbors(limit float64, components []int32, active []bool, sets unionfind.Sets, earlyExit bool) error {
	param := taskParam{Kind: taskKindUnion, Limit: limit}
	if earlyExit {
		param.Kind = taskKindUnionEarlyExit
	}
	return perform(d, task{taskParam: param, active: active}, components, sets, sets)
}

func (d *density) MinComponents(limit float64, components []int32) ([]int32, error) {
	least, param := make([]int32, d.count), taskParam{Kind: taskKindMinComponent, Limit: limit}
	return least, perform(d, task{taskParam: param, active: ops.Unassigned(components)}, components, components, least)
}
