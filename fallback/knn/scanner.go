package knn

import (
	"context"
	"math"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// scanner is one goroutine's scratch for a brute-force scan of the rows by a block of queries.
type scanner struct {
	*distance.Panels
	queries   []scanQuery
	quantized *simd.Quantized
	limits    []float32 // for each query, the score above which a row is ruled out
	flags     []uint16

	measured int // exact distances evaluated so far
	// The runs that preview has offered. The stride is zero if it has not run.
	previewStart, previewStride int

	oneRow nearest // see NearestRow
	walk   kdtree.Walk
}

type scanQuery struct {
	distance.Query
	collector Collector
	bound     *kdtree.Bound
	limit     float64 // bound.Limit when the score limit was last worked out
}

func (p *Prepared) scanner() *scanner {
	if scan, ok := p.scanners.Get().(*scanner); ok {
		return scan
	}
	if p.tree != nil {
		return &scanner{walk: kdtree.Walk{Tree: p.tree}}
	}
	block := blockQueries(p.panels)
	return &scanner{
		Panels: p.panels, queries: make([]scanQuery, 0, block), quantized: simd.NewQuantized(block, p.host.Cols),
		limits: make([]float32, block), flags: make([]uint16, maxSlabRows/16*p.panels.TileRows),
	}
}

// add puts a query in the block, for the caller to prepare.
func (s *scanner) add(own Collector, bound *kdtree.Bound) *distance.Query {
	s.queries = s.queries[:len(s.queries)+1]
	q := &s.queries[len(s.queries)-1]
	if q.Values == nil {
		q.Values = make([]float64, s.Host.Cols)
	}
	q.collector, q.bound, q.limit = own, bound, math.NaN()
	return &q.Query
}

// run offers rows to the block's collectors, and leaves the block empty.
func (s *scanner) run(ctx context.Context, components []int32, start, end int) {
	for i := range s.queries {
		s.Quantize(&s.queries[i].Query, s.quantized, i)
	}
	bytes := distance.SlabBytes
	if s.Metric == ops.Manhattan {
		bytes = 16 << 10 // the rows are read again for each query, from the L1 cache
	}
	most := min(parallel.RoundUp(1+bytes/4/s.Host.Cols, firstSlabRows), maxSlabRows)
	s.previewStride = 0
	for first, busy := start, true; first < end && busy && ctx.Err() == nil; {
		last, before := min(first+min(max(first-start, firstSlabRows), most), end), s.measured
		busy = s.offerSlab(components, first, last)
		if s.Filtered() && s.previewStride == 0 && first-start >= warmUpRows && 4*(s.measured-before) > (last-first)*len(s.queries) {
			s.preview(ctx, components, last, end)
		}
		first = last
	}
	for i := range s.queries {
		q := &s.queries[i]
		q.collector.Finish()
		q.collector, q.bound = nil, nil
	}
	s.queries = s.queries[:0]
}

// preview tightens the bounds early, by offering short runs from all over the remaining rows in bit-reversed
// order. The scan then skips those runs. It is for when the filter rules out little, as when the rows are
// sorted and each slab is nearer than the last.
func (s *scanner) preview(ctx context.Context, components []int32, start, end int) {
	const runBits, leastStride = 8, 8 * firstSlabRows
	stride := parallel.RoundUp(max((end-start)>>runBits+1, leastStride), firstSlabRows)
	for run := range 1 << runBits {
		if first := start + stride*int(bits.Reverse8(uint8(run))); first < end && ctx.Err() == nil {
			s.offerSlab(components, first, min(first+firstSlabRows, end))
		}
	}
	s.previewStart, s.previewStride = start, stride
}

// wantsMore reports whether a query may want any row from first on.
func (s *scanner) wantsMore(q *scanQuery, first int) bool {
	return s.Metric == ops.InnerProduct || q.bound.Covers(0, int32(first))
}

// offerSlab offers the rows from first up to last, and reports whether any query still wanted rows.
func (s *scanner) offerSlab(components []int32, first, last int) (busy bool) {
	for tile := 0; tile < len(s.queries); tile += s.TileRows {
		busy = s.offerToTile(tile, components, first, last) || busy
	}
	return busy
}

func (s *scanner) offerToTile(tile int, components []int32, first, last int) (busy bool) {
	queries := s.queries[tile:min(tile+s.TileRows, len(s.queries))]
	for i := range queries {
		q := &queries[i]
		busy = busy || s.wantsMore(q, first)
		if q.limit != q.bound.Limit && s.Filtered() {
			q.limit, s.limits[tile+i] = q.bound.Limit, s.ScoreLimit(&q.Query, q.bound.Limit)
		}
	}
	if !busy {
		return false
	}
	if s.Filtered() {
		s.Within(simd.Tile{Rows: s.quantized, First: tile, Panels: s.Slab(first, last)}, s.limits[tile:], s.flags, s.TileRows)
	}
	for plane := range parallel.CeilDiv(last-first, 16) {
		for i, flags := range s.flags[plane*s.TileRows:][:len(queries)] {
			if !s.Filtered() {
				flags = math.MaxUint16
			}
			if flags != 0 {
				s.offerFlagged(&queries[i], components, first+16*plane, last, flags)
			}
		}
	}
	return true
}

func (s *scanner) offerFlagged(q *scanQuery, components []int32, first, last int, flags uint16) {
	if last-first < 16 {
		flags &= 1<<(last-first) - 1
	}
	if !s.wantsMore(q, first) || s.previewStride > 0 && (first-s.previewStart)%s.previewStride < firstSlabRows {
		return
	}
	for ; flags != 0; flags &= flags - 1 {
		row := int32(first + bits.TrailingZeros16(flags))
		component := row
		if components != nil {
			component = components[row]
		}
		if !q.bound.Admits(component) {
			continue
		}
		s.measured++
		if key := s.Key(&q.Query, int(row)); q.bound.Covers(key, row) {
			q.collector.Offer(row, key)
		}
	}
}
