package fallback

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// OpenMatrix returns a table that is in use, for sums and products for the duration of ctx.
func OpenMatrix(ctx context.Context, t *matrix.Storage) (ops.Matrix, error) {
	host, err := t.HostInUse(ctx)
	if host.Float32 {
		return &matrixOps[float32]{ctx, host, blockOf(host, host.Float32s)}, err
	}
	return &matrixOps[float64]{ctx, host, blockOf(host, host.Float64s)}, err
}

// matrixOps lets every value reach a result, even through a factor of zero, so no pass looks for NaN.
type matrixOps[T matrix.Float] struct {
	ctx  context.Context
	host matrix.Host
	x    simd.Block[T]
}

type doubles = simd.Block[float64]

func blockOf[T matrix.Float](h matrix.Host, values []T) simd.Block[T] {
	return simd.Block[T]{Values: values, Rows: h.Rows, Cols: h.Cols, Stride: h.Stride}
}

func (m *matrixOps[T]) Gather(rows []int) ([]float64, error) { return m.host.Gather(rows), nil }

func (m *matrixOps[T]) GatherColumns(cols []int) ([]float64, error) {
	values := make([]float64, m.x.Rows*len(cols))
	return values, m.eachRun(1+len(cols), func(_ *workspace, rows span) bool {
		for row := rows.start; row < rows.end; row++ {
			for j, col := range cols {
				values[row*len(cols)+j] = float64(m.x.Values[row*m.x.Stride+col])
			}
		}
		return true
	})
}

// runElements is about how many values make a task worth handing to another core.
const runElements = 1 << 16

// eachRun shares out runs of rows that have this many values each. A visit reports whether its results are finite.
func (m *matrixOps[T]) eachRun(width int, visit func(w *workspace, rows span) (finite bool)) error {
	var faulty atomic.Bool
	// Long runs keep cores off each other's pages while a result is first touched.
	length := min(max(m.x.Rows*width/(8*parallel.Workers()), runElements), 32*runElements)
	err := parallel.Blocks(m.ctx, parallel.Workers(), m.x.Rows, parallel.RoundUp(1+length/width, simd.Pad), func(_, start, end int) {
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		if !faulty.Load() && !visit(w, span{start, end}) {
			faulty.Store(true)
		}
	})
	return m.explain(err, !faulty.Load())
}

// explain returns the outcome of a pass.
func (m *matrixOps[T]) explain(err error, finite bool) error {
	if err != nil || finite {
		return err
	}
	run := 1 + 16*runElements/m.x.Cols
	faults := make([]error, parallel.CeilDiv(m.x.Rows, run))
	err = parallel.Blocks(m.ctx, parallel.Workers(), m.x.Rows, run, func(_, start, end int) {
		fault := valid.Check("X", matrix.HostOf(end-start, m.x.Cols, m.x.Stride, m.x.Slice(start, end).Values))
		if value, ok := errors.AsType[*data.ValueError](fault); ok {
			value.Row += start
		}
		faults[start/run] = fault
	})
	return cmp.Or(err, cmp.Or(faults...), valid.ErrOverflow)
}

// cachedRows returns how many rows of this many values stay in the first-level cache between two sweeps.
func (m *matrixOps[T]) cachedRows(cols int) int {
	return min(parallel.RoundUp(1+(16<<10-1)/(cols*m.host.ElementBytes()), simd.Pad), mostBlockRows)
}

// after returns the memory of as many rows again, for a kernel to fetch, unless it is largely gaps.
func (m *matrixOps[T]) after(rows span) []byte {
	if m.x.Stride > 2*m.x.Cols {
		return nil
	}
	return m.x.Slice(rows.end, min(rows.end+rows.len(), m.x.Rows)).Bytes()
}

// workspace is one task's scratch memory.
type workspace struct {
	left, right, shifted, outputs simd.Buffer
	leftStrips, rightStrips       simd.Strips
	steps                         []int
	weights, packed, tails, terms []float64
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// resized reuses a slice for n values.
func resized(slice *[]float64, n int) []float64 {
	*slice = slices.Grow((*slice)[:0], n)[:n]
	return *slice
}

const mostBlockRows = 256

var unitWeights = slices.Repeat([]float64{1}, mostBlockRows)

// weightsOf returns the weights of up to mostBlockRows rows, to be read only.
func (w *workspace) weightsOf(weights *ops.Weights, rows span) []float64 {
	if weights == nil {
		return unitWeights[:rows.len()]
	}
	values := resized(&w.weights, rows.len())
	for i := range values {
		values[i] = weights.At(rows.start + i)
	}
	return values
}
