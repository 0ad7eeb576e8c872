package graph

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// Degrees is that of ops.Graph.
func (g *CSR) Degrees() ([]float64, error) {
	s, degrees := g.Session, hostmemory.Make[float64](g.Vertices)
	out := s.Alloc(8 * g.Vertices)
	defer s.Free(out)
	launchWalkDegrees(s, launch.GridStride(s, g.Vertices), walkDegreesArgs{Graph: g.param(), Degrees: out})
	return degrees, gpu.Get(s, degrees, out)
}

// walk is ops.Walk in device memory.
type walk struct {
	*blocks
	graph                  *CSR
	recurrence             recurrenceParam
	firstArcs, segmentSums cuda.Ptr // of the whole segments of long lists of arcs
	wholeSegments          int
}

// Walk is that of ops.Graph.
func (g *CSR) Walk(shape ops.BlockShape) (ops.Walk, error) {
	s, mostSegments := g.Session, parallel.CeilDiv(g.MaxArcs, simd.SparseSegment)
	w := &walk{blocks: newBlocks(s, shape), graph: g}
	r, counter := &w.recurrence, s.Zeroed(4)
	defer s.Free(counter)
	launch.Slab{
		launch.Array(&r.Rhs, 4*w.size()), launch.Array(&r.Z, 4*w.size()), launch.Array(&r.Previous, 4*w.size()), launch.Array(&r.Scales, 4*g.Vertices),
		launch.Array(&w.firstArcs, 8*mostSegments), launch.Array(&w.segmentSums, 8*mostSegments*w.Width),
	}.Alloc(s)
	launchWalkListSegments(s, launch.GridStride(s, g.Vertices), walkListSegmentsArgs{Graph: g.param(), Count: counter, FirstArcs: w.firstArcs})
	var count [1]int32
	err := gpu.Get(s, count[:], counter)
	w.wholeSegments = int(count[0])
	return w, err
}

// multiply queues the product of the weights and x, whose elements have this size. finish launches the kernel that ends it for some vertices.
func (w *walk) multiply(x cuda.Ptr, elementBytes int, finish func(cuda.Grid, walkProductParam)) {
	const packBytes = 16
	rowBytes, sumSegments := elementBytes*w.Width, launchWalkSegmentsFloat64
	if elementBytes == 4 {
		sumSegments = launchWalkSegmentsFloat32
	}
	p := walkProductParam{Graph: w.graph.param(), X: x, SegmentSums: w.segmentSums, Packs: rowBytes / packBytes}
	// A block for every few vertices lets the device's scheduler even out their degrees.
	grid := func() cuda.Grid { return launch.Threads((p.End-p.First)*p.Packs, launch.BlockThreads) }
	for p.First, p.End = range launches(w.s, w.wholeSegments, launch.Cost{Bytes: float64(simd.SparseSegment * rowBytes)}, 1) {
		sumSegments(w.s, grid(), walkSegmentsArgs{P: p, FirstArcs: w.firstArcs})
	}
	gathered := 4 + min(w.graph.MaxArcs/w.Vertices, simd.SparseSegment)
	for p.First, p.End = range launches(w.s, w.Vertices, launch.Cost{Bytes: float64(gathered * rowBytes)}, 1) {
		finish(grid(), p)
	}
}

func (w *walk) Step(to, from int) error {
	w.multiply(w.block(from), 8, func(grid cuda.Grid, p walkProductParam) {
		launchWalkStep(w.s, grid, walkStepArgs{P: p, Degrees: w.Degrees, Out: w.block(to)})
	})
	return w.s.Err()
}

func (w *walk) Precondition(to, from int, polynomial ops.Polynomial) error {
	const stepsAhead = 64 // that may be queued, so that cancelling is prompt
	s, r, drives := w.s, w.recurrence, gpu.Put(w.s, polynomial.Drives)
	defer s.Free(drives)
	r.Drives, r.Shift = drives, float64(polynomial.Shift)
	launchWalkBeginPolynomial(s, launch.GridStride(s, w.size()),
		walkBeginPolynomialArgs{R: r, From: w.block(from), Degrees: w.Degrees, Scale: polynomial.Scale, Vertices: w.Vertices, Width: w.Width})
	for step := 1; step < len(polynomial.Drives)/w.Width; step++ {
		if step%stepsAhead == 0 && s.Wait() != nil {
			break
		}
		r.Drives += cuda.Ptr(4 * w.Width)
		w.multiply(r.Z, 4, func(grid cuda.Grid, p walkProductParam) { launchWalkChebyshev(s, grid, walkChebyshevArgs{P: p, R: r}) })
		r.Z, r.Previous = r.Previous, r.Z
	}
	launchWalkEndPolynomial(s, launch.GridStride(s, w.size()), walkEndPolynomialArgs{Z: r.Z, Size: w.size(), To: w.block(to)})
	return s.Err()
}
