package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// subspace holds width numbers for each vertex, in x. other is the step before, or scratch.
type subspace struct {
	*fuzzyGraph
	width, runs              int
	groups, members, runEnds cuda.Ptr
	x, other, degrees        cuda.Ptr
	pieces, pieceSums        cuda.Ptr // those that are all one hub's
	pieceCount               int
	products                 cuda.Ptr
	productsOnHost           []float64
	rotations, filters       cuda.Ptr
}

func (g *fuzzyGraph) Subspace(groups ops.Groups, width int, seed uint64) (ops.Subspace, error) {
	s, mostPieces := g.s, parallel.CeilDiv(g.mostArcs(), ops.SumPiece)
	u := &subspace{
		fuzzyGraph: g, width: width, runs: len(groups.RunEnds), runEnds: gpu.Put(s, groups.RunEnds),
		x: s.Zeroed(4 * g.n * width), other: s.Zeroed(4 * g.n * width), degrees: s.Zeroed(4 * g.n),
		pieces: s.Alloc(4 * mostPieces), pieceSums: s.Alloc(4 * mostPieces * width),
		productsOnHost: make([]float64, len(groups.RunEnds)*2*width*width),
	}
	u.products = s.Alloc(8 * len(u.productsOnHost))
	if groups.Of != nil {
		u.groups, u.members = gpu.Put(s, groups.Of), gpu.Put(s, groups.Members)
	}
	var count [1]int32
	counter := s.Zeroed(4)
	defer s.Free(counter)
	spread(s, kernel(&umapSubspaceImage, "umap_list_pieces"), g.n, g.fields(), counter, u.pieces)
	if err := gpu.Get(s, count[:], counter); err != nil {
		return nil, err
	}
	u.pieceCount = int(count[0])
	u.overElements("umap_noise", seed)
	u.multiply("umap_spread", 1)
	return u, s.Err()
}

func (u *subspace) fields() fields {
	return fields{u.fuzzyGraph.fields(), u.groups, u.width, u.x, u.other, u.degrees, u.pieceSums}
}

func (u *subspace) overElements(name string, args ...any) {
	// A block for every few vertices lets the device even out their degrees.
	u.s.Launch(kernel(&umapSubspaceImage, name), parallel.CeilDiv(8*u.n, blockThreads), blockThreads, u.fields(), fields(args))
}

// multiply launches a kernel that takes the product of the weights and x.
func (u *subspace) multiply(name string, args ...any) {
	if u.pieceCount > 0 {
		spread(u.s, kernel(&umapSubspaceImage, "umap_sum_pieces"), u.pieceCount*u.width, u.fields(), u.pieces, u.pieceCount)
	}
	u.overElements(name, args...)
}

func (u *subspace) Products() ([]float64, error) {
	u.multiply("umap_spread", 0)
	// Small blocks reach more of the device with these few, long threads.
	const threads = 64
	u.s.Launch(kernel(&umapSubspaceImage, "umap_products"), u.runs*u.width*u.width/threads, threads, u.fields(), u.members, u.runEnds, u.runs, u.products)
	return u.productsOnHost, gpu.Get(u.s, u.productsOnHost, u.products)
}

func (u *subspace) Refine(rotations []float32, filters []ops.Chebyshev) error {
	if u.rotations == 0 {
		u.rotations, u.filters = u.s.Alloc(4*len(rotations)), u.s.Alloc(gpu.Dense(filters).Size())
	}
	u.s.Upload(u.rotations, gpu.Dense(rotations))
	u.s.Upload(u.filters, gpu.Dense(filters))
	u.overElements("umap_rotate", u.rotations)
	u.x, u.other = u.other, u.x
	for step := range int(ops.HighestDegree(filters)) {
		u.multiply("umap_recur", u.filters, step)
		u.x, u.other = u.other, u.x
	}
	return u.s.Err()
}

func (u *subspace) Vectors(count, dims int) ([]float32, error) {
	out := u.s.Alloc(4 * u.n * dims)
	defer u.s.Free(out, u.groups, u.members, u.runEnds, u.x, u.other, u.degrees, u.pieces, u.pieceSums, u.products, u.rotations, u.filters)
	spread(u.s, kernel(&umapSubspaceImage, "umap_vectors"), u.n*dims, u.fields(), count, dims, out)
	vectors := make([]float32, u.n*dims)
	return vectors, gpu.Get(u.s, vectors, out)
}
