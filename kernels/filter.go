package kernels

import (
	"strconv"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// The distance engine on the GPU: rows and centres rounded to fp16, for the tensor cores to sweep.
// This is the layout of cuda/packed.cuh.
const (
	tileVectors  = 64
	centerGroup  = 256
	chunkCols    = 32
	narrowChunks = 4 // the most that a sweep keeps in registers
	chunkBytes   = tileVectors * chunkCols * 2
)

func tilesOf(vectors int) int { return parallel.CeilDiv(vectors, tileVectors) }

// frame is a ops.Frame in device memory.
type frame struct {
	origin32, origin64 cuda.Ptr
	scale              float64
}

func putFrame(s *gpu.Session, f ops.Centering, single bool) frame {
	put := frame{origin64: gpu.Put(s, f.Origin), scale: f.Scale}
	if single {
		put.origin32 = gpu.Put(s, ops.OriginAs[float32](f))
	}
	return put
}

func (f frame) fields(single bool) fields {
	if single {
		return fields{f.origin32, f.scale}
	}
	return fields{f.origin64, f.scale}
}

type packedRows struct {
	chunks       int
	units, norms cuda.Ptr
}

// newPackedRows makes one allocation, which is units.
func newPackedRows(s *gpu.Session, rows, cols int) packedRows {
	p := packedRows{chunks: parallel.CeilDiv(cols, chunkCols)}
	slab{{&p.units, tilesOf(rows) * p.chunks * chunkBytes}, {&p.norms, 8 * tilesOf(rows) * tileVectors}}.alloc(s)
	return p
}

// from returns the rows from a multiple of the tile on.
func (p packedRows) from(row int) packedRows {
	return packedRows{p.chunks, p.units.Add(row / tileVectors * p.chunks * chunkBytes), p.norms.Add(8 * row)}
}

func (p packedRows) fields(b block) fields { return fields{p.units, b.Rows, p.chunks, p.norms} }

func (r *rows) pack(b block, to packedRows) {
	spread(r.s, kernel(&packImage, "pack_rows"), tilesOf(b.Rows)*tileVectors*quadThreads,
		b.fields(), r.frame.fields(b.Float32), to.fields(b), r.extremes)
}

type packedCenters struct {
	count, chunks      int
	units, bias, peaks cuda.Ptr
}

func (r *rows) newPackedCenters(capacity int) *packedCenters {
	return &packedCenters{
		chunks: r.packed.chunks, peaks: r.s.Alloc(8),
		units: r.s.Alloc(tilesOf(capacity) * r.packed.chunks * chunkBytes), bias: r.s.Alloc(4 * parallel.RoundUp(capacity, centerGroup)),
	}
}

func (c *packedCenters) fields() fields { return fields{c.units, c.count, c.chunks, c.bias, c.peaks} }

func (c *packedCenters) free(s *gpu.Session) { s.Free(c.units, c.bias, c.peaks) }

func (r *rows) packCenters(to *packedCenters, centers cuda.Ptr, count int) {
	const threads = 64
	to.count = count
	r.s.Fill(to.peaks, 0, 8)
	r.s.Launch(kernel(&packImage, "pack_centers"), tilesOf(count)*tileVectors*quadThreads/threads, threads,
		centers, r.Cols, r.frame.fields(false), to.fields())
}

// sweep launches the member of a family of SWEEP_KERNELS that suits the shape.
func (r *rows) sweep(image *string, family string, b block, centers *packedCenters, args ...any) {
	name, warps, split := family+"_"+strconv.Itoa(centers.chunks), 4, 1
	if centers.chunks > narrowChunks {
		// Warps that share a tile of rows read it from memory once between them.
		name, warps = family+"_wide", 8
		for split < 4 && 2*split <= tilesOf(centers.count) {
			split *= 2
		}
	}
	r.s.Launch(kernel(image, name), parallel.CeilDiv(tilesOf(b.Rows), warps/split), warps*warpThreads,
		r.packed.fields(b), centers.fields(), split, fields(args))
}

// portableOnly lets tests run the portable kernels on Hopper too.
var portableOnly bool

// suitsRing reports whether the device has the kernels of cuda/ring.cuh, and this many centres fill
// enough of their wide product.
func suitsRing(device *cuda.Device, centers int) bool {
	return device.Major == 9 && device.Minor == 0 && centers > centerGroup/2 && !portableOnly &&
		!device.Lacks(kernel(&nearestHopperImage, "lead_hopper"))
}

const ringRowTiles, ringStages = 3, 8 // as in cuda/ring.cuh

func launchRing(s *gpu.Session, k cuda.Kernel, rows, splits int, args ...any) {
	k.SharedBytes = ringStages*(ringRowTiles+centerGroup/tileVectors)*chunkBytes + 1024
	s.Launch(k, min(parallel.CeilDiv(tilesOf(rows), ringRowTiles)*splits, s.Device().Multiprocessors), 128*(ringRowTiles+1), args...)
}

// nearest labels a block's rows with their nearest centres. doubts has 8 bytes for each row, and 8 more.
func (r *rows) nearest(b block, centers cuda.Ptr, packed *packedCenters, doubts, labels cuda.Ptr) {
	const threads = 128
	doubtful := fields{doubts.Add(8), b.Rows, doubts}
	r.s.Fill(doubts, 0, 8)
	switch {
	case suitsRing(r.s.Device(), packed.count):
		launchRing(r.s, kernel(&nearestHopperImage, "lead_hopper"), b.Rows, 1, r.packed.fields(b), packed.fields(), labels, doubtful)
	case packed.count <= tileVectors && packed.chunks <= 2:
		resident := (4 - packed.chunks) * r.s.Device().Multiprocessors
		r.s.Launch(kernel(&nearestFewImage, "lead_few_"+strconv.Itoa(packed.chunks)), min(parallel.CeilDiv(b.Rows, threads), resident), threads,
			r.packed.fields(b), packed.fields(), labels, doubtful)
	default:
		r.sweep(&nearestImage, "lead", b, packed, labels, doubtful)
	}
	// Open doubts are mostly too few to fill the device, so what counts is how soon a block is through its centres.
	const rowsPerBlock, centersPerStep, mostWarps = 32, 32, 12
	warps := min(parallel.CeilDiv(packed.count, centersPerStep), mostWarps)
	blocks := min(parallel.CeilDiv(b.Rows, rowsPerBlock), mostWarps/warps*r.s.Device().Multiprocessors)
	r.s.Launch(kernel(&nearestImage, "verify"), blocks, warps*warpThreads,
		b.fields(), r.packed.fields(b), centers, packed.fields(), doubtful, labels)
}
