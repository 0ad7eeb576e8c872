package umap

import (
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/graph"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
)

// layout is what both kinds of ops.Layout hold.
type layout struct {
	layoutParam
	s        *gpu.Session
	launcher func(*gpu.Session, cuda.Grid, umapLayoutArgs)
	onHost   []float32 // for the result, if there is memory to reuse
}

// newLayout adds the forces to a graph and its first positions, and chooses the kernel for their dimensions.
func newLayout(s *gpu.Session, p layoutParam, f ops.Forces) layout {
	p.Curves, p.MaxWalked = gpu.Put(s, unsafe.Slice(f.Curves, 1)), f.MaxEdges
	p.Dims, p.Epochs, p.Negatives, p.LearningRate, p.Seed = f.Dims, f.Epochs, f.Negatives, f.LearningRate, f.Seed
	l := layout{layoutParam: p, s: s}
	switch {
	case f.Dims == 2:
		l.launcher = launchUmapLayout2
	case f.Dims <= 4:
		l.launcher = launchUmapLayout4
	case f.Dims <= 16:
		l.launcher = launchUmapLayout16
	case f.Dims <= 64:
		l.launcher = launchUmapLayout64
	default:
		l.launcher, l.Scratch = launchUmapLayoutAny, s.Alloc(4*p.Vertices*f.Dims)
	}
	return l
}

// walk queues one part of each epoch from first up to end.
func (l *layout) walk(first, end, part int) {
	l.launcher(l.s, launch.Threads(l.Vertices, 128), umapLayoutArgs{L: l.layoutParam, FirstEpoch: first, EndEpoch: end, Part: part})
}

func (l *layout) Positions(onDevice bool) (*matrix.Storage, error) {
	if onDevice {
		return matrix.Adopt(l.s, matrix.Shape{Rows: l.Vertices, Cols: l.Dims, Float32: true}, l.Now)
	}
	if l.onHost == nil {
		l.onHost = make([]float32, l.Vertices*l.Dims)
	}
	return matrix.OnHost(matrix.HostOf(l.Vertices, l.Dims, l.Dims, l.onHost)), gpu.Get(l.s, l.onHost, l.Now)
}

// fitLayout moves all the vertices at once. Each launch reads one buffer of positions and writes the other.
type fitLayout struct{ layout }

func (g *fuzzyGraph) Layout(start []float32, f ops.Forces) (ops.Layout, error) {
	s := g.Session
	l := &fitLayout{newLayout(s, layoutParam{
		Offsets: g.Offsets, Arcs: g.Arcs, Vertices: g.Vertices, K: g.k, Count: g.Vertices, Now: gpu.Put(s, start), Parts: ops.EpochParts, Pulls: 2,
	}, f)}
	l.Next, l.onHost = s.Alloc(4*len(start)), start
	return l, s.Err()
}

func (l *fitLayout) Advance(first, end int) error {
	for epoch := first; epoch < end; epoch++ {
		for part := range ops.EpochParts {
			l.Others = l.Now
			l.walk(epoch, epoch+1, part)
			l.Now, l.Next = l.Next, l.Now
		}
	}
	return l.s.Wait()
}

// queryLayout moves new rows among fixed ones. They do not see each other, so one launch runs many epochs, in place.
type queryLayout struct{ layout }

// Place frees the lists.
func (m stages) Place(queries ops.NeighborLists, smoothing ops.Smoothing, fixed []float32, f ops.Forces) (ops.Layout, error) {
	found, err := knn.OnDevice(m.s, queries)
	if err != nil {
		return nil, err
	}
	s, n, k := m.s, found.Queries, found.K
	defer s.Free(found.Rows, found.Keys)
	l := &queryLayout{newLayout(s, layoutParam{
		Arcs: s.Alloc(graph.ArcBytes * n * k), Vertices: n, K: k, Count: len(fixed) / f.Dims, Now: s.Alloc(4 * n * f.Dims), Parts: 1, Pulls: 1,
	}, f)}
	l.Next, l.RngKeys, l.Others = l.Now, s.Alloc(8*n), gpu.Put(s, fixed)
	launchUmapPlace(s, launch.GridStride(s, n), umapPlaceArgs{
		Smoothing: smoothingOf(smoothing, k), Queries: n, Rows: found.Rows, Keys: found.Keys, Fixed: l.Others, Dims: f.Dims, Arcs: l.Arcs, RngKeys: l.RngKeys, Positions: l.Now,
	})
	return l, s.Err()
}

func (l *queryLayout) Advance(first, end int) error {
	l.walk(first, end, 0)
	return l.s.Wait()
}
