package fallback

import (
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const (
	// Reaches shrink between slabs, so the first slabs are short. A part is a multiple of these.
	firstSlabRows = 32
	maxSlabRows   = 1024
	settlingRows  = 512 // after which a filter should rule out most rows
)

// blockQueries returns how many queries sweep the rows together.
func (p *panels) blockQueries() int {
	return parallel.RoundUp(min(max(blockBytes/4/p.host.Cols, 1), 192), p.TileRows)
}

// partsFor cuts the rows so that few queries occupy every core. Each part finds up to k rows.
func (x *index) partsFor(queries, k int) int {
	if x.tree != nil {
		return 1
	}
	const partElements = 1 << 18
	blocks := parallel.CeilDiv(queries, x.panels.blockQueries())
	worthwhile := min(x.host.Rows*x.host.Cols*parallel.CeilDiv(queries, x.panels.TileRows)/partElements, x.host.Rows/k/256)
	return max(1, min(2*parallel.Workers()/blocks, worthwhile))
}

// sweep holds every query to every row.
func (x *index) sweep(s *search) error {
	queries := s.queries
	if queries == nil {
		queries = &x.host
	}
	count, list := queries.Rows, ops.ActiveRows(s.asked)
	if s.asked != nil {
		count = len(list)
	}
	workers, parts := parallel.Workers(), max(s.parts, 1)
	partRows := parallel.RoundUp(parallel.CeilDiv(x.host.Rows, parts), firstSlabRows)
	if s.hasty {
		parts = 1
	}
	block := min(x.panels.blockQueries(), parallel.RoundUp(1+count*parts/workers/2, x.panels.TileRows))
	return parallel.Blocks(x.ctx, workers, parallel.CeilDiv(count, block)*parts, 1, func(_, task, _ int) {
		scan := x.scanner()
		defer x.scanners.Put(scan)
		first, part := task/parts*block, task%parts
		for i := first; i < min(first+block, count); i++ {
			query := i
			if s.asked != nil {
				query = int(list[i])
			}
			own := s.newSeeker()
			q := scan.add(own, own.start(query, part))
			q.directed = ops.Prepare(q.values, queries, query, x.metric)
		}
		scan.run(x.ctx, s.tags, part*partRows, min((part+1)*partRows, x.host.Rows))
	})
}
