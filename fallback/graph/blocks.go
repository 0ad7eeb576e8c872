package graph

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// blocks is the CPU's ops.Blocks.
type blocks struct {
	workers.Pool
	ops.BlockShape
	n        int
	size     int       // of a block, whose rows are padded with zeros as a simd.Product needs
	values   []float64 // block after block
	partials []float64 // of Products, for each segment
	scaled   []simd.Buffer
}

// NewBlocks returns blocks of zeros, for the duration of ctx.
func NewBlocks(ctx context.Context, shape ops.BlockShape) ops.Blocks {
	return newBlocks(workers.New(ctx), shape)
}

func newBlocks(pool workers.Pool, shape ops.BlockShape) *blocks {
	n := len(shape.Degrees)
	size := parallel.RoundUp(n, simd.Pad) * shape.Width
	return &blocks{Pool: pool, BlockShape: shape, n: n, size: size, values: hugepage.Make[float64](shape.Count * size), scaled: make([]simd.Buffer, pool.Size)}
}

func (b *blocks) block(number int) simd.Block[float64] {
	return simd.Block[float64]{Values: b.values[number*b.size:][:b.size], Rows: b.n, Cols: b.Width, Stride: b.Width}
}

func (b *blocks) Start(to int, groupOf []int32, groups int, seed uint64) error {
	out := b.block(to)
	return b.Each(b.n, 8*b.Width, func(start, end int) {
		for v := start; v < end; v++ {
			row, group, scale := out.Row(v), int32(0), 1/math.Sqrt(b.Degrees[v])
			if clear(row[:groups]); groupOf != nil {
				group = groupOf[v]
			}
			if group >= 0 {
				row[0], row[group] = 1, 1
			}
			for j := groups; j < b.Width; j++ {
				row[j] = float64(rng.Uniform(seed, v*b.Width+j)) * scale
			}
		}
	})
}

func (b *blocks) Products(left []int, right int) ([]float64, error) {
	w, segment, steps := b.Width, b.SegmentVertices(), simd.Steps(nil, ops.SumRun, b.Width)
	size, segments := len(left)*w*w, parallel.CeilDiv(b.n, segment)
	b.partials = hostmemory.Grow(b.partials[:0], segments*size)[:segments*size]
	err := parallel.Blocks(b.Ctx, b.Size, b.n, segment, func(worker, start, end int) {
		sums := b.partials[start/segment*size:][:size]
		clear(sums)
		for first := start; first < end && b.Ctx.Err() == nil; first += ops.SumRun {
			scaled := b.scaled[worker].Block(min(ops.SumRun, end-first), w)
			for i := range scaled.Rows {
				floats.ScaleTo(scaled.Row(i), b.Degrees[first+i], b.values[right*b.size+(first+i)*w:][:w])
			}
			for i, number := range left {
				product := simd.Product{Left: b.values[number*b.size+first*w:], Stride: 1, Steps: steps[:scaled.Rows], Right: scaled}
				product.AddTo(simd.Packed(sums[i*w*w:][:w*w], w))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	total := hostmemory.Make[float64](size)
	return total, b.Each(size, segments, func(start, end int) {
		for first := 0; first < len(b.partials); first += size {
			floats.Add(total[start:end], b.partials[first+start:first+end])
		}
	})
}

func (b *blocks) Combine(to int, from []int, factors []float64) error {
	const tileRows = 4 * simd.Pad // which stay in the first-level cache
	var steps []int
	for _, number := range from {
		for j := range b.Width {
			steps = append(steps, number*b.size+j)
		}
	}
	return b.Each(parallel.CeilDiv(b.n, tileRows), tileRows*len(factors)/8, func(start, end int) {
		for first := start * tileRows; first < end*tileRows; first += tileRows {
			out := b.values[to*b.size+first*b.Width : to*b.size+min((first+tileRows)*b.Width, b.size)]
			clear(out)
			simd.Product{Left: b.values[first*b.Width:], Stride: b.Width, Steps: steps, Right: simd.Packed(factors, b.Width)}.AddTo(simd.Packed(out, b.Width))
		}
	})
}

func (b *blocks) Read(from int) ([]float64, error) { return b.block(from).Values[:b.n*b.Width], nil }

func (b *blocks) Write(to int, values []float64) error {
	copy(b.block(to).Values, values)
	return nil
}
