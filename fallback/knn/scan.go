package knn

import (
	"context"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const (
	// A slab is the rows that are filtered under one bound. Bounds tighten fastest at the start, so the
	// first slabs are short. A part is a multiple of firstSlabRows.
	firstSlabRows = 32
	maxSlabRows   = 1024
)

// blockQueries returns how many queries scan the rows together.
func blockQueries(p *distance.Panels) int {
	return parallel.RoundUp(min(max(distance.BlockBytes/4/p.Host.Cols, 1), 192), p.TileRows)
}

// partsFor returns how many parts to cut the rows into, so that even a few queries occupy every core.
// Each part finds up to k rows.
func (x *index) partsFor(queries, k int) int {
	if x.tree != nil {
		return 1
	}
	if x.inverted != nil {
		return x.inverted.partsFor(queries, k)
	}
	const partElements = 1 << 18
	rows, blocks := x.balls.places(), parallel.CeilDiv(queries, blockQueries(x.balls.Panels))
	worthwhile := min(rows*x.host.Cols*parallel.CeilDiv(queries, x.balls.TileRows)/partElements, rows/k/256)
	return max(1, min(2*parallel.Workers()/blocks, worthwhile))
}

// scan searches the ball tree. A task is one block of queries and one part of the places.
func (p *Prepared) scan(ctx context.Context, s *Search) error {
	components, err := p.balls.markComponents(ctx, s.Components)
	if err != nil {
		return err
	}
	queries, list := p.denseQueries(s), []int32(nil)
	if s.queries == nil {
		list = p.balls.inOrder(s.Active)
	}
	count, workers, parts := queries.Rows, parallel.Workers(), max(s.Parts, 1)
	if s.queries == nil {
		count = len(list)
	}
	partRows := parallel.RoundUp(parallel.CeilDiv(p.balls.places(), parts), firstSlabRows)
	scanLimit := 0
	if s.EarlyExit {
		scanLimit, partRows, parts = partRows, p.balls.places(), 1
	}
	block := min(blockQueries(p.balls.Panels), parallel.RoundUp(1+count*parts/workers/2, p.balls.TileRows))
	var scanned atomic.Int64
	err = parallel.Blocks(ctx, workers, parallel.CeilDiv(count, block)*parts, 1, func(_, task, _ int) {
		scan := p.scanner()
		defer p.scanners.Put(scan)
		first, part := task/parts*block, task%parts
		for i := first; i < min(first+block, count); i++ {
			query := i
			if s.queries == nil {
				query = int(list[i])
			}
			own := s.NewCollector()
			q := scan.add(own, own.Start(query, part))
			q.Directed = ops.Prepare(q.Values, queries, query, p.metric)
		}
		scan.run(ctx, scope{part * partRows, (part + 1) * partRows, scanLimit, s.OneCopy, components, s.allowed})
		scanned.Add(int64(scan.scanned))
	})
	if err == nil && count > 0 {
		p.recentScan.Store((3*p.recentScan.Load() + scanned.Load()/int64(count)) / 4) // a lost update does no harm
	}
	return err
}

// inOrder lists the active rows, or all if active is nil, cell by cell. A block of them then reaches the same few cells.
func (t *ballTree) inOrder(active []bool) (list []int32) {
	for _, row := range t.rows {
		for ; row != kdtree.NoRow; row = t.copies.after(row) {
			if active == nil || active[row] {
				list = append(list, row)
			}
		}
	}
	return list
}
