// Package distance is the distance filter that KMeans, neighbour search and density clustering share. Vectors are
// centred, scaled and quantised to fp16, and a tensor-core GEMM scores every pair. A rigorous bound on the scores'
// error then rules out most pairs, and the rest are re-ranked in float64.
//
// filter.cuh has the layout and the bounds, and gemm.cuh and ring.cuh the main loops. Each operation brings its own epilogue.
package distance

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// The layout of filter.cuh.
const (
	TileVectors = input.RowMultiple
	CenterGroup = 256
	ChunkCols   = 32
	chunkBytes  = TileVectors * ChunkCols * 2
)

// Tiles returns how many tiles hold this many vectors.
func Tiles(vectors int) int { return parallel.CeilDiv(vectors, TileVectors) }

// Chunks returns how many chunks hold this many columns.
func Chunks(cols int) int { return parallel.CeilDiv(cols, ChunkCols) }

// UnitBytes returns the size of the Units of quantised vectors.
func UnitBytes(vectors, chunks int) int { return Tiles(vectors) * chunks * chunkBytes }

// BiasBytes returns the size of the Bias of quantised centres.
func BiasBytes(centers int) int { return 4 * parallel.RoundUp(centers, CenterGroup) }

// QuantizeGrid is the grid of a kernel that quantises vectors: a quad for each, padding included.
func QuantizeGrid(s *gpu.Session, vectors int) cuda.Grid {
	return launch.GridStride(s, Tiles(vectors)*TileVectors*launch.QuadThreads)
}

// NewRows returns room for quantised rows. It makes one allocation, which is Units.
func NewRows(s *gpu.Session, rows, cols int) (q QuantizedRowsParam) {
	q.Count, q.Chunks = rows, Chunks(cols)
	launch.Slab{launch.Array(&q.Units, UnitBytes(rows, q.Chunks)), launch.Array(&q.Norms, 8*Tiles(rows)*TileVectors)}.Alloc(s)
	return q
}

// Slice returns count of the rows, from a multiple of TileVectors on.
func (q QuantizedRowsParam) Slice(first, count int) QuantizedRowsParam {
	q.Units, q.Norms, q.Count = q.Units.Add(UnitBytes(first, q.Chunks)), q.Norms.Add(8*first), count
	return q
}

// NewCenters returns room for up to capacity quantised centres.
func NewCenters(s *gpu.Session, capacity, cols int) (q QuantizedCentersParam) {
	q.Chunks = Chunks(cols)
	q.Maxima, q.Units, q.Bias = s.Alloc(8), s.Alloc(UnitBytes(capacity, q.Chunks)), s.Alloc(BiasBytes(capacity))
	return q
}

// Free releases what NewCenters allocated.
func (q QuantizedCentersParam) Free(s *gpu.Session) { s.Free(q.Units, q.Bias, q.Maxima) }

// Quantizer centres, scales and quantises vectors, by a robust.Centering that it keeps on the device.
type Quantizer struct {
	Scale float64

	s                  *gpu.Session
	cols               int
	origin32, origin64 cuda.Ptr
}

// NewQuantizer returns the quantiser for float64 vectors, and optionally for float32 ones too.
func NewQuantizer(s *gpu.Session, c robust.Centering, isFloat32 bool) Quantizer {
	z := Quantizer{Scale: c.Scale, s: s, cols: len(c.Origin), origin64: gpu.Put(s, c.Origin)}
	if isFloat32 {
		z.origin32 = gpu.Put(s, robust.OriginAs[float32](c))
	}
	return z
}

// Rows quantises a block into as many rows, and adds its values to magnitudes: MagnitudeBytes that start as zeros.
func (z Quantizer) Rows(to QuantizedRowsParam, b input.Block, magnitudes cuda.Ptr) {
	centering := centeringParam{Origin: z.origin64, Scale: z.Scale}
	if b.Float32 {
		centering.Origin = z.origin32
	}
	launchQuantizeRows(z.s, QuantizeGrid(z.s, b.Rows), quantizeRowsArgs{Rows: b.Param(), Centering: centering, To: to, Magnitudes: magnitudes})
}

// MagnitudeBytes is the size of struct Magnitudes of quantize.cu.
const MagnitudeBytes = 16

// GetMagnitudes waits for the device, and returns what Rows has measured.
func GetMagnitudes(s *gpu.Session, magnitudes cuda.Ptr) (valid.Magnitudes, error) {
	var found [2]uint64
	if err := gpu.Get(s, found[:], magnitudes); err != nil || found[1] == 0 {
		return valid.Magnitudes{}, err
	}
	return valid.Magnitudes{Least: math.Float64frombits(^found[0]), Greatest: math.Float64frombits(found[1])}, nil
}

// Centers quantises count float64 centres that are on the device.
func (z Quantizer) Centers(to *QuantizedCentersParam, centers cuda.Ptr, count int) {
	to.Count = count
	z.s.Fill(to.Maxima, 0, 8)
	launchQuantizeCenters(z.s, launch.Threads(Tiles(count)*TileVectors*launch.QuadThreads, 64),
		quantizeCentersArgs{Centers: centers, Cols: z.cols, Centering: centeringParam{Origin: z.origin64, Scale: z.Scale}, To: *to})
}
