// Package kernelsum is the GPU's kernel methods: the values of an ops.Kernel between queries and references, their weighted sums, and
// kernel density estimates. One CUDA kernel computes a tile of products on the float64 tensor cores, applies the function and sums
// the results, so the values need never be stored.
//
// Other operations pack their rows with a [Kernel], and include tile.cuh.
package kernelsum

import (
	"iter"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/sparse"
)

// The shapes of tile.cuh.
const (
	panelRows    = ops.KernelTile
	groupRows    = 16
	stepCols     = 4
	tileQueries  = 32
	blockStrips  = 4
	blockQueries = blockStrips * tileQueries
)

// Kernel is a kernel function on one session's device.
type Kernel struct {
	s      *gpu.Session
	plan   ops.KernelPlan
	cols   int
	origin cuda.Ptr
}

// NewKernel returns the planned function of rows with this many columns.
func NewKernel(s *gpu.Session, plan ops.KernelPlan, cols int) *Kernel {
	k := &Kernel{s: s, plan: plan, cols: cols}
	k.origin = k.putAny(plan.Origin)
	return k
}

// putAny uploads values, or returns zero if there are none.
func (k *Kernel) putAny(values []float64) cuda.Ptr {
	if len(values) == 0 {
		return 0
	}
	return gpu.Put(k.s, values)
}

// Free releases the kernel's memory before the session ends.
func (k *Kernel) Free() { k.s.Free(k.origin) }

// Param returns the function as CUDA kernels take it.
func (k *Kernel) Param() KernelFunctionParam {
	return KernelFunctionParam{Kind: int(k.plan.Kind), Term: int(k.plan.Term()), Gamma: k.plan.Gamma, Coef0: k.plan.Coef0, Degree: k.plan.Degree}
}

// Rows is rows that are packed for a [Kernel], as queries or as references.
type Rows struct {
	Count int

	k             *Kernel
	values, norms cuda.Ptr
}

// packedBytes returns the device memory that a packed row takes.
func (k *Kernel) packedBytes() int { return 8 * (parallel.RoundUp(k.cols, stepCols) + 1) }

// NewRows allocates count rows, for [Kernel.Pack] to fill.
func (k *Kernel) NewRows(count int) Rows {
	padded := parallel.RoundUp(max(count, 1), panelRows)
	values := k.s.Alloc(padded * k.packedBytes())
	return Rows{count, k, values, values.Add(padded * (k.packedBytes() - 8))}
}

// Free releases what [Kernel.NewRows] returned, before the session ends.
func (r Rows) Free() { r.k.s.Free(r.values) }

// Slice returns count of the rows from first on, which is a multiple of ops.KernelTile.
func (r Rows) Slice(first, count int) Rows {
	return Rows{count, r.k, r.values.Add(first * (r.k.packedBytes() - 8)), r.norms.Add(8 * first)}
}

// parts divides the rows into slices of step, a multiple of ops.KernelTile, and gives each one's first row with it.
func (r Rows) parts(step int) iter.Seq2[int, Rows] {
	return func(yield func(int, Rows) bool) {
		for first := 0; first < r.Count; first += step {
			if !yield(first, r.Slice(first, min(step, r.Count-first))) {
				return
			}
		}
	}
}

// Param returns the rows as CUDA kernels take them.
func (r Rows) Param() KernelRowsParam {
	return KernelRowsParam{Values: r.values, Norms: r.norms, Count: r.Count, Cols: r.k.cols, ForProducts: launch.Flag(!r.k.plan.Direct)}
}

// Pack fills the rows, and the rest of their last tile with zeros. list, unless it is zero, has an int32 for each: the row of the
// block to take, or a negative number for padding.
func (k *Kernel) Pack(to Rows, from input.Block, list cuda.Ptr) {
	k.pack(to, denseParam(from), list, 0)
}

// PackSparse is Pack for sparse rows, whose zeros it fills in.
func (k *Kernel) PackSparse(to Rows, from sparse.CsrParam, list cuda.Ptr) { k.pack(to, from, list, 0) }

func denseParam(b input.Block) sparse.CsrParam {
	return sparse.CsrParam{Values: b.Values, Rows: b.Rows, Cols: b.Cols, IsFloat32: launch.Flag(b.Float32)}
}

// pack takes rows in either layout. A value that is not usable sets the flag at unusable, unless that is zero.
func (k *Kernel) pack(to Rows, from sparse.CsrParam, list, unusable cuda.Ptr) {
	if to.Count == 0 {
		return
	}
	launchKernelsumPack(k.s, cuda.Grid{Blocks: parallel.RoundUp(to.Count, panelRows) / groupRows, Threads: launch.BlockThreads}, kernelsumPackArgs{
		X: from, List: list, Origin: k.origin, WithNorms: launch.Flag(k.plan.Expands()), Greatest: valid.MaxMagnitude, Unusable: unusable, Out: to.Param(),
	})
}

// QueryCost is the work of one query's values, and of so many sums of them.
func (k *Kernel) QueryCost(references, outputs int) launch.Cost {
	const function, difference = 48, 4 // in columns of products
	cols := k.cols
	if k.plan.Direct {
		cols *= difference
	}
	return launch.Cost{Float64Products: float64(max(references, 1)) * float64(cols+function+parallel.RoundUp(outputs, 8))}
}

// tileGrid is the grid of a TileTask.
func tileGrid(queries, parts int) cuda.Grid {
	strips := min(parallel.CeilDiv(queries, tileQueries), blockStrips)
	return cuda.Grid{Blocks: parallel.CeilDiv(queries, strips*tileQueries) * parallel.CeilDiv(parts, 2), Threads: 2 * strips * launch.WarpThreads}
}

// wantedParts returns how many parts of the references give so many queries enough warps that the device ends little of its time idle.
func (k *Kernel) wantedParts(queries int) int {
	const waves = 32
	return 2 * parallel.CeilDiv(waves*k.s.Device().Multiprocessors, parallel.CeilDiv(queries, blockQueries))
}

// launchQueries divides queries evenly among launches that are short enough, and whose scratch memory is bounded.
func (k *Kernel) launchQueries(queries, scratchPerQuery int, each launch.Cost) int {
	most := min(launch.Most(k.s, each, blockQueries), max(input.MaxScratchBytes/scratchPerQuery/blockQueries, 1)*blockQueries)
	return parallel.RoundUp(parallel.CeilDiv(queries, parallel.CeilDiv(queries, most)), blockQueries)
}

// Values writes the value for row i of a and row j of b to out[i*stride+j], in float64.
func (k *Kernel) Values(out cuda.Ptr, stride int, a, b Rows) {
	if b.Count == 0 {
		return
	}
	for first, part := range a.parts(launch.Most(k.s, k.QueryCost(b.Count, 0), blockQueries)) {
		launchKernelsumValues(k.s, tileGrid(part.Count, parallel.CeilDiv(b.Count, panelRows)),
			kernelsumValuesArgs{K: k.Param(), A: part.Param(), B: b.Param(), Out: out.Add(8 * first * stride), Stride: stride})
	}
}
