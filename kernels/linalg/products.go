package linalg

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// rowSlices is the split-K factor: how many slices of the rows, with this many tasks in each, fill the device's
// workers once; or up to four times, where whole slices would otherwise leave many workers idle.
func rowSlices(rows, tasks, workers int) int {
	const minRows = 512 // so that partial results are small compared with the rows
	if workers%tasks > workers/16 {
		workers *= 4
	}
	return max(1, min(workers/tasks, rows/minRows))
}

const crossHeight, crossWidth, crossWarps = 64, 16, 12 // as in cross.cu

// cross adds A' W B and the column sums of W B to a matrix on the device, in the tiles of cross.cu. W is the diagonal
// matrix of the weights.
type cross struct {
	s            *gpu.Session
	aCols, bCols int
	tiling       tilingParam // with the most slices
	partials     cuda.Ptr
}

// planCross is for blocks of at most this shape, and others of this many columns, which are float64 unless they are
// the same. The caller places its scratch.
func planCross(s *gpu.Session, a matrix.Shape, bCols int) *cross {
	across := parallel.CeilDiv(bCols, crossWidth)
	tiles := parallel.CeilDiv(a.Cols, crossHeight) * across
	return &cross{s, a.Cols, bCols, tilingParam{Tiles: tiles, Across: across, Slices: rowSlices(a.Rows, tiles, crossWarps*s.Device().Multiprocessors)}, 0}
}

func (c *cross) scratch() launch.SlabArray {
	return launch.Array(&c.partials, 8*c.tiling.Slices*c.tiling.Tiles*(crossHeight+1)*crossWidth)
}

func (c *cross) addTo(totals totalsParam, a, b shiftedParam, weights input.WeightsParam) {
	launcher := launchCrossF64F64
	if b.IsFloat32 != 0 {
		launcher = launchCrossF32F32
	} else if a.IsFloat32 != 0 {
		launcher = launchCrossF32F64
	}
	tiling := c.tiling
	tiling.Slices = rowSlices(a.Count, tiling.Tiles, crossWarps*c.s.Device().Multiprocessors)
	launcher(c.s, launch.Warps(tiling.Tiles*tiling.Slices, 4), crossArgs{A: a, B: b, Weights: weights, Tiling: tiling, Partials: c.partials})
	launchAddTiles(c.s, launch.GridStride(c.s, (a.Cols+1)*b.Cols*launch.WarpThreads),
		addTilesArgs{Partials: c.partials, Tiling: tiling, ACols: a.Cols, BCols: b.Cols, Totals: totals})
}

// products is a cross with totals of its own, for the host to take.
type products struct {
	*cross
	totals cuda.Ptr
}

// newCross takes the arguments of planCross.
func newCross(s *gpu.Session, a matrix.Shape, bCols int) products {
	p := products{cross: planCross(s, a, bCols)}
	launch.Slab{launch.Array(&p.totals, p.totalBytes()), p.scratch()}.Alloc(s)
	s.Fill(p.totals, 0, p.totalBytes())
	return p
}

func (p products) totalBytes() int { return 8 * (p.aCols + 1) * p.bCols }

func (p products) add(a, b shiftedParam, weights input.WeightsParam) {
	p.addTo(totalsParam{Values: p.totals, Stride: p.aCols, Sums: p.totals.Add(8 * p.aCols * p.bCols)}, a, b, weights)
}

// take writes the product of A's column i and B's column j to out[j*stride+i], and B's sums to sums, and starts
// afresh. It reports whether all are finite.
func (p products) take(out []float64, stride int, sums []float64) (finite bool) {
	totals := make([]float64, p.totalBytes()/8)
	p.takeInto(totals)
	for j := range p.bCols {
		copy(out[j*stride:], totals[j*p.aCols:][:p.aCols])
	}
	copy(sums, totals[p.aCols*p.bCols:])
	return valid.Finite(totals[:p.aCols*p.bCols]...)
}

// takeInto is take, with the rows of the product and then the sums packed in one slice.
func (p products) takeInto(totals []float64) {
	_ = gpu.Get(p.s, totals, p.totals)
	p.s.Fill(p.totals, 0, p.totalBytes())
}

func (p products) free() { p.s.Free(p.totals) }
