package knn

import (
	"context"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const (
	// A slab is the rows that are filtered under one bound. Bounds tighten fastest at the start, so the
	// first slabs are short. A part is a multiple of firstSlabRows.
	firstSlabRows = 32
	maxSlabRows   = 1024
	warmUpRows    = 512 // after which a filter should rule out most rows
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
	const partElements = 1 << 18
	blocks := parallel.CeilDiv(queries, blockQueries(x.panels))
	worthwhile := min(x.host.Rows*x.host.Cols*parallel.CeilDiv(queries, x.panels.TileRows)/partElements, x.host.Rows/k/256)
	return max(1, min(2*parallel.Workers()/blocks, worthwhile))
}

// bruteForce compares every query with every row. A task is one block of queries and one part of the rows.
func (p *Prepared) bruteForce(ctx context.Context, s *Search) error {
	queries := s.queries
	if queries == nil {
		queries = &p.host
	}
	count, list := queries.Rows, ops.ActiveRows(s.Active)
	if s.Active != nil {
		count = len(list)
	}
	workers, parts := parallel.Workers(), max(s.Parts, 1)
	partRows := parallel.RoundUp(parallel.CeilDiv(p.host.Rows, parts), firstSlabRows)
	if s.EarlyExit {
		parts = 1
	}
	block := min(blockQueries(p.panels), parallel.RoundUp(1+count*parts/workers/2, p.panels.TileRows))
	return parallel.Blocks(ctx, workers, parallel.CeilDiv(count, block)*parts, 1, func(_, task, _ int) {
		scan := p.scanner()
		defer p.scanners.Put(scan)
		first, part := task/parts*block, task%parts
		for i := first; i < min(first+block, count); i++ {
			query := i
			if s.Active != nil {
				query = int(list[i])
			}
			own := s.NewCollector()
			q := scan.add(own, own.Start(query, part))
			q.Directed = ops.Prepare(q.Values, queries, query, p.metric)
		}
		scan.run(ctx, s.Components, part*partRows, min((part+1)*partRows, p.host.Rows))
	})
}
