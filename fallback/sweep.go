package fallback

import (
	"context"
	"math"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/parallel"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/simd"
)

const (
	// Reaches shrink between slabs, so the first slabs are short. A part is a multiple of these.
	firstSlabRows = 32
	maxSlabRows   = 1024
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
	count, list := queries.Rows, seam.Listed(s.asked)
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
			q.directed = seam.Prepare(q.values, queries, query, x.metric)
		}
		scan.run(x.ctx, s.tags, part*partRows, min((part+1)*partRows, x.host.Rows))
	})
}

// scanner is one goroutine's scratch for a block of queries.
type scanner struct {
	*panels
	stride  int
	queries []sweeping
	framed  []float32
	limits  []float32
	flags   []uint16

	single nearest // see NearestRow
	walk   kdtree.Walk
}

type sweeping struct {
	probe
	seeker seeker
	reach  *kdtree.Reach
	limit  float64 // of the reach, when its score limit was worked out
}

func (p *Prepared) scanner() *scanner {
	if scan, ok := p.scanners.Get().(*scanner); ok {
		return scan
	}
	if p.tree != nil {
		return &scanner{walk: kdtree.Walk{Tree: p.tree}}
	}
	block, stride := p.panels.blockQueries(), (parallel.CeilDiv(p.host.Cols, 16)|1)*16
	return &scanner{
		panels: p.panels, stride: stride, queries: make([]sweeping, 0, block), framed: make([]float32, block*stride),
		limits: make([]float32, block), flags: make([]uint16, maxSlabRows/16*p.panels.TileRows),
	}
}

// add puts a query in the block, for the caller to prepare.
func (s *scanner) add(own seeker, reach *kdtree.Reach) *probe {
	s.queries = s.queries[:len(s.queries)+1]
	q := &s.queries[len(s.queries)-1]
	if q.values == nil {
		q.values = make([]float64, s.host.Cols)
	}
	q.seeker, q.reach, q.limit = own, reach, math.NaN()
	return &q.probe
}

// run offers rows to the block's seekers, and leaves the block empty.
func (s *scanner) run(ctx context.Context, tags []int32, start, end int) {
	for i := range s.queries {
		s.reframe(&s.queries[i].probe, s.framed[i*s.stride:])
	}
	bytes := slabBytes
	if s.metric == seam.Manhattan {
		bytes = 16 << 10 // the rows are read again for each query, from the L1 cache
	}
	most := min(parallel.RoundUp(1+bytes/4/s.host.Cols, firstSlabRows), maxSlabRows)
	for first, busy := start, true; first < end && busy && ctx.Err() == nil; {
		last := min(first+min(max(first-start, firstSlabRows), most), end)
		busy = false
		for tile := 0; tile < len(s.queries); tile += s.TileRows {
			busy = s.offerSlab(tile, tags, first, last) || busy
		}
		first = last
	}
	for i := range s.queries {
		q := &s.queries[i]
		q.seeker.finish()
		q.seeker, q.reach = nil, nil
	}
	s.queries = s.queries[:0]
}

// open reports whether a query may want any row from first on.
func (s *scanner) open(q *sweeping, first int) bool {
	return s.metric == seam.InnerProduct || q.reach.Covers(0, int32(first))
}

// offerSlab serves a tile of queries, and reports whether any of them still wanted rows.
func (s *scanner) offerSlab(tile int, tags []int32, first, last int) (busy bool) {
	queries := s.queries[tile:min(tile+s.TileRows, len(s.queries))]
	for i := range queries {
		q := &queries[i]
		busy = busy || s.open(q, first)
		if q.limit != q.reach.Limit && s.values != nil {
			q.limit, s.limits[tile+i] = q.reach.Limit, s.scoreLimit(&q.probe, q.reach.Limit)
		}
	}
	if !busy {
		return false
	}
	if s.values != nil {
		width, size := s.PanelCenters(), s.PanelSize(s.host.Cols)
		slab := s.values[first/width*size : parallel.CeilDiv(last, width)*size]
		s.Within(simd.Tile{Rows: s.framed[tile*s.stride:], Stride: s.stride, Cols: s.host.Cols, Panels: slab}, s.limits[tile:], s.flags, s.TileRows)
	}
	for plane := range parallel.CeilDiv(last-first, 16) {
		for i, flags := range s.flags[plane*s.TileRows:][:len(queries)] {
			if s.values == nil {
				flags = math.MaxUint16
			}
			if flags != 0 {
				s.offerFlagged(&queries[i], tags, first+16*plane, last, flags)
			}
		}
	}
	return true
}

func (s *scanner) offerFlagged(q *sweeping, tags []int32, first, last int, flags uint16) {
	if last-first < 16 {
		flags &= 1<<(last-first) - 1
	}
	if !s.open(q, first) {
		return
	}
	for ; flags != 0; flags &= flags - 1 {
		row := int32(first + bits.TrailingZeros16(flags))
		tag := row
		if tags != nil {
			tag = tags[row]
		}
		if !q.reach.Admits(tag) {
			continue
		}
		if key := s.key(&q.probe, int(row)); q.reach.Covers(key, row) {
			q.seeker.Offer(row, key)
		}
	}
}
