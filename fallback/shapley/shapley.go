// Package shapley is ops.Shapley on the CPU. Every row visits every split, so a block of rows walks each tree together.
package shapley

import (
	"cmp"
	"context"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Open returns the operation on a matrix that is in use, for the duration of ctx.
func Open(ctx context.Context, t *matrix.Storage, plan *ops.ShapleyPlan) (ops.Shapley, error) {
	host, err := t.HostInUse(ctx)
	if host.Float32 {
		return &batch[float32]{host, ctx, plan, host.Float32s}, err
	}
	return &batch[float64]{host, ctx, plan, host.Float64s}, err
}

type batch[T matrix.Float] struct {
	matrix.Host
	ctx    context.Context
	plan   *ops.ShapleyPlan
	values []T
}

func (b *batch[T]) Contributions() ([]float64, error) {
	const mostRows, scratchValues = 64, 1 << 20
	width, workers := b.plan.Width(), parallel.Workers()
	if err := valid.HostResult(matrix.Shape{Rows: b.Rows, Cols: width}); err != nil {
		return nil, err
	}
	if err := b.checkValues(); err != nil {
		return nil, err
	}
	perRow := len(b.plan.Inputs) + b.Cols + 2*ops.QuadraturePoints*b.plan.Depth
	block := max(1, min(mostRows, parallel.CeilDiv(b.Rows, workers), scratchValues/perRow))
	out := hugepage.Make[float64](b.Rows * width)
	return out, parallel.Blocks(b.ctx, workers, b.Rows, block, func(_, start, end int) {
		explain(b.ctx, b.plan, out[start*width:end*width], b.values[start*b.Stride:], b.Stride)
	})
}

// checkValues comes first, so that a bad value in the last row is not found after all the work.
func (b *batch[T]) checkValues() error {
	const block = 1 << 12
	faults := make([]error, parallel.CeilDiv(b.Rows, block))
	err := parallel.Blocks(b.ctx, parallel.Workers(), b.Rows, block, func(_, start, end int) {
		for row := start; row < end; row++ {
			if err := ops.CheckTreeRow(b.values[row*b.Stride:][:b.Cols]); err != nil {
				faults[start/block] = ops.AtRow(err, row)
				return
			}
		}
	})
	return cmp.Or(err, cmp.Or(faults...))
}

// Row is Contributions for one row, on the calling goroutine and with no allocation. The lengths must be right.
func Row[T matrix.Float](plan *ops.ShapleyPlan, dst []float64, x []T) error {
	err := ops.CheckTreeRow(x)
	if err == nil {
		clear(dst)
		explain(context.Background(), plan, dst, x, 0)
	}
	return err
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

// explain fills out, which is zero, for as many rows of x as it has room for. It stops early if ctx ends.
func explain[T matrix.Float](ctx context.Context, plan *ops.ShapleyPlan, out []float64, x []T, stride int) {
	w, width := walkers.Get().(*walker), plan.Width()
	rows := len(out) / width
	w.start(plan, rows)
	for i := range plan.Inputs {
		in := &plan.Inputs[i]
		for row := range rows {
			w.numbers[i*rows+row] = in.Of(float64(x[row*stride+in.Col]))
		}
	}
	for _, group := range plan.Groups {
		if ctx.Err() != nil {
			break
		}
		w.sumGroup(group)
		for row := range rows {
			totals := out[row*width+group.Output*(plan.Cols+1):][:plan.Cols]
			for col := range totals {
				totals[col] += w.sums[col*rows+row]
			}
		}
	}
	for i := range rows * len(plan.Bias) {
		out[i*(plan.Cols+1)+plan.Cols] = plan.Bias[i%len(plan.Bias)]
	}
	w.plan = nil // or the pool would keep the model alive
	walkers.Put(w)
}
