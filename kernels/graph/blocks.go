package graph

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// These are kTile, and the warps in kThreads, of blocks.cu.
const tileSide, tilesPerBlock = 32, 4

// blocks is ops.Blocks in device memory.
type blocks struct {
	blocksParam
	s                 *gpu.Session
	segment, segments int      // the vertices in each, and how many there are
	numbers           cuda.Ptr // of the blocks that a step reads
	small, partials   cuda.Ptr // factors or products, and those of each segment
}

// NewBlocks returns uninitialised blocks, for the duration of the session.
func NewBlocks(s *gpu.Session, shape ops.BlockShape) ops.Blocks { return newBlocks(s, shape) }

func newBlocks(s *gpu.Session, shape ops.BlockShape) *blocks {
	b := &blocks{blocksParam: blocksParam{Vertices: len(shape.Degrees), Width: shape.Width}, s: s, segment: shape.SegmentVertices()}
	b.segments = parallel.CeilDiv(b.Vertices, b.segment)
	smallBytes := 8 * shape.Count * b.Width * b.Width
	launch.Slab{
		launch.Array(&b.Values, shape.Count*8*b.size()), launch.Array(&b.Degrees, 8*b.Vertices), launch.Array(&b.numbers, 4*shape.Count),
		launch.Array(&b.small, smallBytes), launch.Array(&b.partials, b.segments*smallBytes),
	}.Alloc(s)
	s.Upload(b.Degrees, gpu.Dense(shape.Degrees))
	return b
}

func (b *blocks) size() int { return b.Vertices * b.Width }

func (b *blocks) block(number int) cuda.Ptr { return b.Values + cuda.Ptr(8*number*b.size()) }

func (b *blocks) list(numbers []int) cuda.Ptr {
	narrow := make([]int32, len(numbers))
	for i, number := range numbers {
		narrow[i] = int32(number)
	}
	b.s.Upload(b.numbers, gpu.Dense(narrow))
	return b.numbers
}

func (b *blocks) Start(to int, groupOf []int32, groups int, seed uint64) error {
	args := blocksStartArgs{B: b.blocksParam, To: to, Groups: groups, Seed: seed}
	if groupOf != nil {
		args.GroupOf = gpu.Put(b.s, groupOf)
		defer b.s.Free(args.GroupOf)
	}
	launchBlocksStart(b.s, launch.GridStride(b.s, b.size()), args)
	return b.s.Err()
}

// tiles returns how many cover the width of a block.
func (b *blocks) tiles() int { return parallel.CeilDiv(b.Width, tileSide) }

// cost is that of multiplying some vertices of some blocks by a block, or by their factors.
func (b *blocks) cost(vertices, count int) launch.Cost {
	padded := float64(b.tiles() * tileSide)
	return launch.Cost{Bytes: float64(8 * vertices * (count + 1) * b.Width), Float64Products: float64(vertices*count) * padded * padded}
}

func (b *blocks) Products(left []int, right int) ([]float64, error) {
	args := blocksProductsArgs{B: b.blocksParam, Left: b.list(left), Lefts: len(left), Right: right, SegmentVertices: b.segment, Partials: b.partials}
	for args.First, args.End = range launches(b.s, b.segments, b.cost(b.segment, len(left)), 1) {
		launchBlocksProducts(b.s, launch.Warps((args.End-args.First)*len(left)*b.tiles()*b.tiles(), tilesPerBlock), args)
	}
	products := hostmemory.Make[float64](len(left) * b.Width * b.Width)
	launchBlocksAddSegments(b.s, launch.Threads(len(products), launch.WarpThreads),
		blocksAddSegmentsArgs{Partials: b.partials, Segments: b.segments, Size: len(products), Out: b.small})
	return products, gpu.Get(b.s, products, b.small)
}

func (b *blocks) Combine(to int, from []int, factors []float64) error {
	b.s.Upload(b.small, gpu.Dense(factors))
	args := blocksCombineArgs{B: b.blocksParam, To: to, From: b.list(from), Sources: len(from), Factors: b.small}
	for args.First, args.End = range launches(b.s, b.Vertices, b.cost(1, len(from)), tileSide) {
		launchBlocksCombine(b.s, launch.Warps(parallel.CeilDiv(args.End-args.First, tileSide)*b.tiles(), tilesPerBlock), args)
	}
	return b.s.Err()
}

func (b *blocks) Read(from int) ([]float64, error) {
	values := hugepage.Unzeroed[float64](b.size())
	return values, gpu.Get(b.s, values, b.block(from))
}

func (b *blocks) Write(to int, values []float64) error {
	b.s.Upload(b.block(to), gpu.Dense(values))
	return b.s.Err()
}
