// Package mixture is ops.Mixture on the CPU: the scores of rows for Gaussian components, and the components' moments.
package mixture

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Open returns the operation on dense rows that are in use, for the duration of ctx.
func Open(ctx context.Context, t *matrix.Storage) (ops.Mixture, error) {
	host, err := t.HostInUse(ctx)
	if host.Float32 {
		return open(ctx, host, host.Float32s), err
	}
	return open(ctx, host, host.Float64s), err
}

func open[T matrix.Float](ctx context.Context, host matrix.Host, values []T) *rows[T] {
	return &rows[T]{ctx: ctx, host: host, x: simd.Block[T]{Values: values, Rows: host.Rows, Cols: host.Cols, Stride: host.Stride}}
}

type rows[T matrix.Float] struct {
	ctx  context.Context
	host matrix.Host
	x    simd.Block[T]
	sums *sumMemory // kept from one iteration to the next
}

func (r *rows[T]) Gather(list []int) ([]float64, error) { return r.host.Gather(list), nil }

// nonFiniteError names the cause of a result that is not finite: a bad value, or else overflow.
func (r *rows[T]) nonFiniteError() error { return cmp.Or(valid.Check("X", r.host), valid.ErrOverflow) }

func (r *rows[T]) Memberships(g *ops.Gaussians, wanted ops.MembershipsWanted) (ops.Memberships, error) {
	const taskProducts = 1 << 20
	components, batch := len(g.Bias), batchRows(len(g.Bias))
	found := wanted.Make(r.x.Rows, components)
	var likely guesses
	if wanted == (ops.MembershipsWanted{Labels: true}) && r.sums != nil && r.sums.components == components {
		likely = r.sums.guesses // the other results depend on even negligible shares
	}
	var failed atomic.Bool
	task := batch * parallel.CeilDiv(taskProducts, batch*(g.Products()+32*components))
	panel := min(r.x.Rows, max(mostPanelRows, 16*task*parallel.Workers()))
	order := make([]int32, panel)
	for first := 0; first < r.x.Rows; first += panel {
		x, likely := r.x.Slice(first, min(first+panel, r.x.Rows)), likely.from(first)
		likely.sort(order[:x.Rows], components)
		err := parallel.Blocks(r.ctx, parallel.Workers(), x.Rows, task, func(_, start, end int) {
			b := batches.Get().(*scoredBatch)
			defer batches.Put(b)
			for list := range slices.Chunk(order[start:end], batch) {
				if !score(b, g, x, list, likely) || !b.finish(wanted.Labels) {
					failed.Store(true)
					return
				}
				b.copyTo(found, first)
			}
		})
		if err == nil && failed.Load() {
			err = r.nonFiniteError()
		}
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

// OfRow is Memberships for one row of usable values, with no allocation. It fills probabilities, unless that is nil.
func OfRow[T matrix.Float](g *ops.Gaussians, probabilities []float64, x []T) (label int, logDensity float64, err error) {
	b := batches.Get().(*scoredBatch)
	defer batches.Put(b)
	if !score(b, g, simd.Packed(x, len(x)), []int32{0}, nil) || !b.finish(true) {
		return 0, 0, valid.ErrOverflow
	}
	b.copyTo(ops.Memberships{Probabilities: probabilities}, 0)
	return int(b.labels[0]), b.logDensity(0), nil
}
