package kernels

import (
	"strconv"

	"github.com/gpuaccel/gpuaccel/internal/cuda"
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/parallel"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// The layout of cuda/packed.cuh.
const (
	tileVectors = 64
	chunkCols   = 32
	chunkBytes  = tileVectors * chunkCols * 2
)

// filter is the distance engine on the GPU: the rows rounded to fp16, for the tensor cores to sweep.
type filter struct {
	s                       *gpu.Session
	shape                   table.Shape
	scale                   float64
	rowOrigin, centerOrigin cuda.Ptr
	units, norms            cuda.Ptr
}

func newFilter(s *gpu.Session, shape table.Shape, frame seam.Frame) filter {
	f := filter{s: s, shape: shape, scale: frame.Scale, centerOrigin: gpu.Put(s, frame.Origin)}
	f.rowOrigin = f.centerOrigin
	if shape.Single {
		origin := make([]float32, shape.Cols)
		for col, v := range frame.Origin {
			origin[col] = float32(v)
		}
		f.rowOrigin = gpu.Put(s, origin)
	}
	f.units, f.norms = s.Alloc(f.tiles()*f.chunks()*chunkBytes), s.Alloc(8*f.tiles()*tileVectors)
	return f
}

func (f filter) tiles() int  { return parallel.CeilDiv(f.shape.Rows, tileVectors) }
func (f filter) chunks() int { return parallel.CeilDiv(f.shape.Cols, chunkCols) }

func (f filter) fields() fields { return fields{f.units, f.shape.Rows, f.chunks(), f.norms} }

// packRows packs the whole tiles from begin up to the rows that have arrived, and returns their end.
func (f filter) packRows(rows fields, begin, arrived int, magnitudes cuda.Ptr) (end int) {
	if end = arrived / tileVectors * tileVectors; arrived == f.shape.Rows {
		end = f.tiles() * tileVectors
	}
	if end > begin {
		spread(f.s, kernel(&packImage, "pack_rows"), (end-begin)*quadThreads,
			rows, begin, end, fields{f.rowOrigin, f.scale}, f.fields(), magnitudes)
	}
	return end
}

// packedCenters is the filter's copy of a set of centres.
type packedCenters struct {
	count, chunks int
	units, bias   cuda.Ptr
	scratch       cuda.Ptr // their peaks, and then the count of doubtful rows; packing clears both
}

func (f filter) newCenters(capacity int) *packedCenters {
	tiles := parallel.CeilDiv(capacity, tileVectors)
	return &packedCenters{
		chunks: f.chunks(), scratch: f.s.Alloc(16),
		units: f.s.Alloc(tiles * f.chunks() * chunkBytes), bias: f.s.Alloc(4 * tiles * tileVectors),
	}
}

func (c *packedCenters) fields() fields { return fields{c.units, c.count, c.chunks, c.bias, c.scratch} }

func (c *packedCenters) free(s *gpu.Session) { s.Free(c.units, c.bias, c.scratch) }

func (f filter) packCenters(to *packedCenters, centers cuda.Ptr, count int) {
	const threads = 64
	to.count = count
	f.s.Fill(to.scratch, 0, 16)
	f.s.Launch(kernel(&packImage, "pack_centers"), parallel.RoundUp(count, tileVectors)*quadThreads/threads, threads,
		centers, f.shape.Cols, fields{f.centerOrigin, f.scale}, to.fields())
}

// sweep launches the member of a family of SWEEP_KERNELS that suits the shape.
func (f filter) sweep(image *string, family string, centers *packedCenters, args ...any) {
	name, warps, split := family+"_"+strconv.Itoa(f.chunks()), 4, 1
	if f.chunks() > 4 {
		// Warps that share a tile of rows read it from memory once between them.
		name, warps = family+"_wide", 8
		for split < 4 && 2*split <= parallel.CeilDiv(centers.count, tileVectors) {
			split *= 2
		}
	}
	f.s.Launch(kernel(image, name), parallel.CeilDiv(f.tiles(), warps/split), warps*warpThreads,
		f.fields(), centers.fields(), split, fields(args))
}

// nearest labels each row with its nearest centre. doubts has 8 bytes for each row.
func (r *rows) nearest(centers cuda.Ptr, count int, packed *packedCenters, doubts, labels cuda.Ptr) {
	const rowsPerBlock, threads = 32, 128
	r.filter.packCenters(packed, centers, count)
	doubtful := fields{doubts, packed.scratch.Add(8)}
	r.filter.sweep(&nearestImage, "lead", packed, labels, doubtful)
	blocks := min(parallel.CeilDiv(r.Rows, rowsPerBlock), 9*r.s.Device().Multiprocessors)
	r.s.Launch(kernel(&nearestImage, "verify"), blocks, threads,
		r.fields(), r.filter.fields(), centers, packed.fields(), doubtful, labels)
}
