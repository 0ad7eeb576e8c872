package kernels

import (
	"strconv"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// densityWalk searches a tree.
type densityWalk struct {
	*deviceTree
	tags       kdtree.Marks[int32]
	nodeFloors cuda.Ptr
}

// Nearest takes only queries that are among the tree's rows.
func (w *densityWalk) Nearest(queries *matrix.Storage, k int) (ops.Neighbors, error) {
	if queries == nil {
		return w.nearest(nil, k)
	}
	grouped, err := kdtree.Group(w.s.Context(), queries.OnHost(), w.Metric)
	if err != nil {
		return ops.Neighbors{}, err
	}
	return w.nearest(grouped, k)
}

func (w *densityWalk) search(t *densityTask) error {
	if t.hostFloors != nil && w.nodeFloors == 0 {
		var floors kdtree.Marks[float64]
		if err := w.Floor(w.s.Context(), &floors, t.hostFloors); err != nil {
			return err
		}
		w.nodeFloors = gpu.Put(w.s, floors.Nodes)
	}
	var marks treeMarks
	if t.hostTags != nil {
		if err := w.Tag(w.s.Context(), &w.tags, t.hostTags); err != nil {
			return err
		}
		marks = treeMarks{gpu.Put(w.s, w.tags.Places), gpu.Put(w.s, w.tags.Nodes), w.nodeFloors}
		defer w.s.Free(marks.placeTags, marks.nodeTags)
	}
	w.walk("walk_density", w.deviceTree, w.fields(marks), t.fields())
	return w.s.Err()
}

// densitySweep searches a whole index; see cuda/density.cu.
type densitySweep struct{ *index }

func (x densitySweep) search(t *densityTask) error {
	const warps, hastyShare = 4, 32
	listed := ops.ActiveRows(t.hostAsked)
	count, end := len(listed), x.Rows
	if t.hostAsked == nil {
		count = x.Rows
	}
	if t.kind == hastyLinkTask {
		end = min(parallel.RoundUp(parallel.CeilDiv(end, hastyShare), tileVectors), end)
	}
	name := "sweep_density_wide"
	if x.slots.chunks > 0 && x.slots.chunks <= narrowChunks {
		name = "sweep_density_" + strconv.Itoa(x.slots.chunks)
	}
	batch := x.batchRows(count)
	var list, units, norms, terms cuda.Ptr
	parts := slab{{&list, 4 * batch}, {&units, tilesOf(batch) * x.slots.chunks * chunkBytes}, {&norms, 8 * batch}, {&terms, 16 * batch}}
	defer x.s.Free(parts.place(x.s.Alloc(parts.bytes())))
	index := x.fields(x.all())
	for first := 0; first < count && x.s.Err() == nil; first += batch {
		size := min(batch, count-first)
		x.s.Upload(list, gpu.Dense(rowsFrom(listed, first, size)))
		queries := fields{x.all().fields(), list, 0, terms, fields{units, size, x.slots.chunks, norms}}
		spread(x.s, kernel(&indexImage, "pack_queries"), tilesOf(size)*tileVectors*quadThreads, index, queries, valid.MaxMagnitude, x.unusable)
		x.s.Launch(kernel(&densityImage, name), parallel.CeilDiv(tilesOf(size), warps), warps*warpThreads, index, queries, t.fields(), end)
	}
	return x.s.Err()
}

// batchRows returns whole waves of rows, and few enough that cancellation does not wait long for a launch.
func (x densitySweep) batchRows(count int) int {
	const launchProducts = 2e13
	wave := 8 * tileVectors * x.s.Device().Multiprocessors
	waves := launchProducts / float64(wave) / float64(x.Rows) / float64(x.Cols+chunkCols)
	return max(1, min(count, wave*int(min(max(waves, 1), 16))))
}

// rowsFrom returns part of a list, where nil lists every row.
func rowsFrom(listed []int32, first, count int) []int32 {
	if listed != nil {
		return listed[first:][:count]
	}
	rows := make([]int32, count)
	for i := range rows {
		rows[i] = int32(first + i)
	}
	return rows
}
