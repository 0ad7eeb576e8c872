// Package inference is ops.Inference on the CPU: it walks rows down the trees of an ensemble, eight walks at a time.
package inference

import (
	"cmp"
	"context"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/packed"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Open returns the operation on a matrix that is in use, for the duration of ctx.
func Open(ctx context.Context, t *matrix.Storage, m *packed.Model) (ops.Inference, error) {
	host, err := t.HostInUse(ctx)
	switch {
	case err != nil:
		return nil, err
	case !host.Float32:
		return &batch[uint64, uint32, float64]{host, ctx, m, m.Wide(), host.Float64s}, nil
	case m.Narrow() == nil:
		return &batch[uint64, uint32, float32]{host, ctx, m, m.Wide(), host.Float32s}, nil
	default:
		return &batch[uint32, uint16, float32]{host, ctx, m, m.Narrow(), host.Float32s}, nil
	}
}

type batch[K packed.Key, H packed.Half, T matrix.Float] struct {
	matrix.Host
	ctx    context.Context
	model  *packed.Model
	nodes  []packed.Node[K, H]
	values []T
}

func (b *batch[K, H, T]) outputs() int { return len(b.model.Ensemble.Base) }

func (b *batch[K, H, T]) row(i int) []T { return b.values[i*b.Stride:][:b.Cols] }

func (b *batch[K, H, T]) Answer(a ops.Answer) ([]float64, error) {
	width := a.Width(b.outputs())
	if err := valid.HostResult(matrix.Shape{Rows: b.Rows, Cols: width}); err != nil {
		return nil, err
	}
	answers := hugepage.Unzeroed[float64](b.Rows * width)
	return answers, b.eachRow(func(row int, scores []float64) error {
		dst := answers[row*width:][:width]
		copy(dst, scores)
		return b.model.Link.Answer(a, dst, len(scores))
	})
}

func (b *batch[K, H, T]) Labels(classes []int) ([]int, error) {
	labels := hugepage.Unzeroed[int](b.Rows)
	return labels, b.eachRow(func(row int, scores []float64) error {
		labels[row] = classes[b.model.Link.Class(scores)]
		return nil
	})
}

// eachRow visits each row's scores, on all cores. A bad value's error comes before any other, and the first row's before the rest.
func (b *batch[K, H, T]) eachRow(visit func(row int, scores []float64) error) error {
	var first struct {
		sync.Mutex
		row          int
		value, other error
	}
	outputs, step := b.outputs(), b.blockRows()
	err := parallel.Blocks(b.ctx, parallel.Workers(), b.Rows, step, func(_, start, end int) {
		sums, pooled := borrow[float64](nil, (end-start)*outputs)
		defer giveBack(pooled)
		badValue, other := b.scoreBlock(sums, start, end), error(nil)
		for row := start; row < end && badValue == nil && other == nil; row++ {
			other = visit(row, sums[(row-start)*outputs:][:outputs])
		}
		if badValue == nil && other == nil {
			return
		}
		first.Lock()
		defer first.Unlock()
		if first.other = cmp.Or(first.other, other); badValue != nil && (first.value == nil || start < first.row) {
			first.row, first.value = start, badValue
		}
	})
	return cmp.Or(err, first.value, first.other)
}
