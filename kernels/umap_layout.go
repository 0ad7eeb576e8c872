package kernels

import (
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// walks is what both kinds of layout hold.
type walks struct {
	*fuzzyGraph
	ops.Forces
	kernel               cuda.Kernel
	now, scratch, curves cuda.Ptr
	onHost               []float32 // for the result, if there is memory to reuse
}

func newWalks(g *fuzzyGraph, now cuda.Ptr, f ops.Forces) walks {
	w := walks{fuzzyGraph: g, Forces: f, kernel: kernel(&umapLayoutImage, "umap_walk_any"), now: now, curves: gpu.Put(g.s, unsafe.Slice(f.Curves, 1))}
	switch {
	case f.Dims == 2:
		w.kernel.Name = "umap_walk_2"
	case f.Dims <= 4:
		w.kernel.Name = "umap_walk_4"
	case f.Dims <= 16:
		w.kernel.Name = "umap_walk_16"
	case f.Dims <= 64:
		w.kernel.Name = "umap_walk_64"
	default:
		w.scratch = g.s.Alloc(4 * g.n * f.Dims)
	}
	return w
}

// launch takes the fields of Layout in cuda/umap_layout.cu that the two kinds differ in.
func (w *walks) launch(names, others cuda.Ptr, count int, next cuda.Ptr, parts int, pulls float64, first, end, part int) {
	const threads = 128
	w.s.Launch(w.kernel, parallel.CeilDiv(w.n, threads), threads, w.fields(), names, others, count, w.now, next, w.scratch, w.curves,
		w.Dims, w.Epochs, w.Negatives, ops.MostWalked(w.k), parts, w.LearningRate, pulls, w.Seed, first, end, part)
}

func (w *walks) Positions(onDevice bool) (*matrix.Storage, error) {
	if onDevice {
		return matrix.Adopt(w.s, matrix.Shape{Rows: w.n, Cols: w.Dims, Float32: true}, w.now)
	}
	if w.onHost == nil {
		w.onHost = make([]float32, w.n*w.Dims)
	}
	return matrix.OnHost(matrix.HostOf(w.n, w.Dims, w.Dims, w.onHost)), gpu.Get(w.s, w.onHost, w.now)
}

type graphLayout struct {
	walks
	next cuda.Ptr
}

func (g *fuzzyGraph) Layout(start []float32, f ops.Forces) (ops.Layout, error) {
	l := &graphLayout{newWalks(g, gpu.Put(g.s, start), f), g.s.Alloc(4 * len(start))}
	l.onHost = start
	return l, g.s.Err()
}

func (l *graphLayout) Advance(first, end int) error {
	for epoch := first; epoch < end; epoch++ {
		for part := range ops.EpochParts {
			l.launch(0, l.now, l.n, l.next, ops.EpochParts, 2, epoch, epoch+1, part)
			l.now, l.next = l.next, l.now
		}
	}
	return l.s.Wait()
}

// queryLayout moves new rows among fixed ones, so one launch runs many epochs.
type queryLayout struct {
	walks
	names, fixed cuda.Ptr
	count        int
}

// newQueryLayout frees the neighbours.
func newQueryLayout(s *gpu.Session, n int, rows, keys cuda.Ptr, smoothing ops.Smoothing, fixed []float32, f ops.Forces) *queryLayout {
	defer s.Free(rows, keys)
	g := &fuzzyGraph{s: s, n: n, k: smoothing.K, arcs: s.Alloc(arcBytes * n * smoothing.K)}
	l := &queryLayout{newWalks(g, s.Alloc(4*n*f.Dims), f), s.Alloc(8 * n), gpu.Put(s, fixed), len(fixed) / f.Dims}
	spread(s, kernel(&umapGraphImage, "umap_place"), n, smoothingFields(smoothing), n, rows, keys, l.fixed, f.Dims, g.arcs, l.names, l.now)
	return l
}

func (l *queryLayout) Advance(first, end int) error {
	l.launch(l.names, l.fixed, l.count, l.now, 1, 1, first, end, 0)
	return l.s.Wait()
}
