package kernels

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// OpenDensity returns a table's rows for density clustering, for the duration of the session. It walks
// their tree, or sweeps them if that is nil. They must fit in device memory.
func OpenDensity(s *gpu.Session, t *matrix.Storage, tree *kdtree.Tree, metric ops.Metric) (ops.Density, error) {
	d := &density{s: s, count: t.Shape().Rows}
	if tree != nil {
		d.searcher = &densityWalk{deviceTree: putTree(s, tree)}
		return d, s.Err()
	}
	x, err := openIndex(newSource(s, t, d.count), metric)
	d.searcher = densitySweep{x}
	return d, err
}

type density struct {
	searcher
	s      *gpu.Session
	count  int
	floors cuda.Ptr
}

// searcher offers each asked row those in its reach.
type searcher interface {
	Nearest(queries *matrix.Storage, k int) (ops.Neighbors, error)
	search(*densityTask) error
}

// The kinds of Task in cuda/seekers.cuh.
const (
	bridgeTask = iota
	crowdTask
	linkTask
	hastyLinkTask
	leastTagTask
)

// densityTask is that Task, and the host's copy of what a searcher lays out for itself.
type densityTask struct {
	kind  int
	limit float64
	need  uint64

	hostTags   []int32
	hostAsked  []bool
	hostFloors []float64

	tags, asked, results, floors, bounds, masses cuda.Ptr
}

func (t *densityTask) fields() fields {
	return fields{t.kind, t.limit, t.tags, t.asked, t.results, t.floors, t.bounds, t.masses, t.need}
}

// putOptional is gpu.Put that takes nil for a null pointer.
func putOptional[T any](s *gpu.Session, values []T) cuda.Ptr {
	if values == nil {
		return 0
	}
	return gpu.Put(s, values)
}

// perform runs a task on its results, which start as initial.
func perform[T any](d *density, t densityTask, initial, results []T) error {
	t.tags, t.asked, t.results = putOptional(d.s, t.hostTags), putOptional(d.s, t.hostAsked), gpu.Put(d.s, initial)
	defer d.s.Free(t.tags, t.asked, t.results, t.bounds, t.masses)
	if err := d.search(&t); err != nil {
		return err
	}
	if t.kind == linkTask || t.kind == hastyLinkTask {
		_ = gpu.Get(d.s, t.hostAsked, t.asked)
	}
	return gpu.Get(d.s, results, t.results)
}

func (d *density) MinOutgoingEdges(round ops.BoruvkaRound) error {
	if d.floors == 0 {
		d.floors = gpu.Put(d.s, round.CoreKeys)
	}
	t := densityTask{kind: bridgeTask, limit: math.Inf(1), hostTags: round.Components, hostAsked: round.Active, hostFloors: round.CoreKeys, floors: d.floors}
	// A sweep costs the same under any bound, so it finds each row's own edge, which later rounds reuse.
	if _, walks := d.searcher.(*densityWalk); walks {
		t.bounds = gpu.Put(d.s, round.Bounds)
	}
	return perform(d, t, round.Edges, round.Edges)
}

func (d *density) CorePoints(limit float64, masses []uint64, need uint64) ([]bool, error) {
	crowded := make([]bool, d.count)
	return crowded, perform(d, densityTask{kind: crowdTask, limit: limit, need: need, masses: putOptional(d.s, masses)}, crowded, crowded)
}

func (d *density) UnionNeighbors(limit float64, tags []int32, asked []bool, forest unionfind.Sets, hasty bool) error {
	return perform(d, densityTask{kind: linkTask + flag(hasty), limit: limit, hostTags: tags, hostAsked: asked}, forest, forest)
}

func (d *density) MinComponents(limit float64, tags []int32) ([]int32, error) {
	least := make([]int32, d.count)
	return least, perform(d, densityTask{kind: leastTagTask, limit: limit, hostTags: tags, hostAsked: ops.Unassigned(tags)}, tags, least)
}
