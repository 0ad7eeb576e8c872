// Package forest is ops.Forest on the CPU. Each core grows whole trees, depth first, so that a subtree's rows stay in its cache.
package forest

import (
	"context"

	"github.com/gpuaccel/gpuaccel/fallback/histogram"
	"github.com/gpuaccel/gpuaccel/fallback/table"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Open returns the operation on a matrix that is in use, for the duration of ctx.
func Open(ctx context.Context, t *matrix.Storage) (ops.Forest, error) {
	host, err := t.HostInUse(ctx)
	if err != nil {
		return nil, err
	}
	passes, err := table.Open(ctx, matrix.OnHost(host))
	return &forest{Table: passes, ctx: ctx, host: host}, err
}

type forest struct {
	ops.Table
	ctx  context.Context
	host matrix.Host
	bins []uint8 // rows x features
}

func (f *forest) Bin(features []ops.Binned, firstRow int) error {
	f.bins = hugepage.Make[uint8](f.host.Rows * len(features))
	return histogram.Bin(f.ctx, f.host, features, firstRow, histogram.Layout{ByRow: f.bins, RowStride: len(features)})
}

func (f *forest) Bins() ([]uint8, error) { return f.bins, nil }

func (f *forest) Grow(p *ops.ForestProblem, first, count int, grown func(trees int)) ([]ops.ForestTree, error) {
	if p.Bins != nil {
		f.bins = p.Bins
	}
	byFeature, err := transpose(f.ctx, f.bins, p.Rows, len(p.Features))
	if err != nil {
		return nil, err
	}
	trees, growers := make([]ops.ForestTree, count), make([]*grower, parallel.Workers())
	var done parallel.Tally
	err = parallel.Blocks(f.ctx, len(growers), count, 1, func(worker, i, _ int) {
		if growers[worker] == nil {
			growers[worker] = newGrower(f.ctx, p, f.bins, byFeature)
		}
		if trees[i] = growers[worker].grow(first + i); f.ctx.Err() != nil {
			return
		}
		if done.Add(1); worker == 0 { // which is the calling goroutine
			done.Flush(grown)
		}
	})
	if err != nil {
		return nil, err
	}
	done.Flush(grown)
	return trees, f.ctx.Err()
}

func transpose(ctx context.Context, byRow []uint8, rows, features int) ([]uint8, error) {
	const tile = 256
	byFeature := hugepage.Make[uint8](len(byRow))
	return byFeature, parallel.Blocks(ctx, parallel.Workers(), rows, tile, func(_, start, end int) {
		for feature := range features {
			column := byFeature[feature*rows:][start:end]
			for i := range column {
				column[i] = byRow[(start+i)*features+feature]
			}
		}
	})
}
