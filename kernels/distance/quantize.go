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
	lengthBins  = 128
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

// Quantizer centres, scales and quantises vectors, by origins that it keeps on the device.
type Quantizer struct {
	Scale float64
	Cells int
	Slots SlotsParam // which row lies where in the quantised copy

	s                    *gpu.Session
	cols                 int
	origins32, origins64 cuda.Ptr
	spans                cuda.Ptr // for RingCenters
	spanned              int      // the number of centres that they are for
}

// NewQuantizer returns the quantiser of one cell for float64 vectors, and optionally for float32 ones too.
func NewQuantizer(s *gpu.Session, c robust.Centering, isFloat32 bool) Quantizer {
	z := Quantizer{Scale: c.Scale, Cells: 1, s: s, cols: len(c.Origin), origins64: gpu.Put(s, c.Origin)}
	if isFloat32 {
		z.origins32 = gpu.Put(s, robust.OriginAs[float32](c))
	}
	return z
}

// Rows quantises a block into its slots, and adds its values to magnitudes: MagnitudeBytes that start as zeros.
func (z *Quantizer) Rows(to QuantizedRowsParam, b input.Block, magnitudes cuda.Ptr) {
	centering := centeringParam{Origins: z.origins64, Scale: z.Scale}
	if b.Float32 {
		centering.Origins = z.origins32
	}
	launchQuantizeRows(z.s, QuantizeGrid(z.s, to.Count), quantizeRowsArgs{Rows: b.Param(), Slots: z.Slots, Centering: centering, To: to, Magnitudes: magnitudes})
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

// Centers is quantised centres, with a copy for each cell. The zero value holds none.
type Centers struct {
	QuantizedCentersParam          // the first cell's copy, from which kernels find the others
	LongestByBin          cuda.Ptr // each cell's table for ErrorBounds of filter.cuh
	room                  int      // for this many vectors, in all the copies
}

// Free releases the centres' memory.
func (c *Centers) Free(s *gpu.Session) { s.Free(c.Units) }

// Reserve makes room for count centres, unless there is enough. It is one allocation.
func (z *Quantizer) Reserve(to *Centers, count int) {
	vectors := z.copiedVectors(count)
	if vectors <= to.room {
		return
	}
	to.Free(z.s)
	to.Chunks, to.room = Chunks(z.cols), vectors
	cells := min(parallel.CeilDiv(vectors, CenterGroup), MaxCells) // the most that this room can serve
	launch.Slab{
		launch.Array(&to.Units, UnitBytes(vectors, to.Chunks)), launch.Array(&to.Bias, BiasBytes(vectors)), launch.Array(&to.Maxima, 8*cells),
		launch.Array(&to.LongestByBin, 4*lengthBins*cells),
	}.Alloc(z.s)
	if z.Cells > 1 {
		z.s.Fill(to.Units, 0, UnitBytes(vectors, to.Chunks)) // the ring reads the padding between copies
	}
}

// copiedVectors returns how many vectors the cells' copies of count centres span.
func (z *Quantizer) copiedVectors(count int) int {
	return (z.Cells-1)*parallel.RoundUp(count, CenterGroup) + count
}

// Centers quantises count float64 centres that are on the device. barred, unless it is zero, has a byte for each
// that is set if the centre must never win.
func (z *Quantizer) Centers(to *Centers, centers cuda.Ptr, count int, barred cuda.Ptr) {
	z.Reserve(to, count)
	to.Count = count
	z.s.Fill(to.Maxima, 0, 8*z.Cells)
	grid := launch.Threads(Tiles(count)*TileVectors*launch.QuadThreads, 64)
	grid.BlocksY = z.Cells
	launchQuantizeCenters(z.s, grid, quantizeCentersArgs{
		Centers: centers, Cols: z.cols, Barred: barred, Centering: centeringParam{Origins: z.origins64, Scale: z.Scale}, All: to.QuantizedCentersParam,
	})
}

// TabulateLengths follows Centers, for the kernels that use LongestByBin.
func (z *Quantizer) TabulateLengths(c *Centers) {
	launchTabulateLengths(z.s, cuda.Grid{Blocks: z.Cells, Threads: lengthBins}, tabulateLengthsArgs{All: c.QuantizedCentersParam, LongestByBin: c.LongestByBin})
}
