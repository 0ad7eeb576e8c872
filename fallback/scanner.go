package fallback

import (
	"context"
	"math"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// scanner is one goroutine's scratch for a block of queries.
type scanner struct {
	*panels
	queries []sweeping
	rounded *simd.Rounded
	limits  []float32
	flags   []uint16

	measured int // pairs, so far
	// See preview. The gap is zero until then.
	previewStart, previewGap int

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
	block := p.panels.blockQueries()
	return &scanner{
		panels: p.panels, queries: make([]sweeping, 0, block), rounded: simd.NewRounded(block, p.host.Cols),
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
		s.round(&s.queries[i].probe, s.rounded, i)
	}
	bytes := slabBytes
	if s.metric == ops.Manhattan {
		bytes = 16 << 10 // the rows are read again for each query, from the L1 cache
	}
	most := min(parallel.RoundUp(1+bytes/4/s.host.Cols, firstSlabRows), maxSlabRows)
	s.previewGap = 0
	for first, busy := start, true; first < end && busy && ctx.Err() == nil; {
		last, before := min(first+min(max(first-start, firstSlabRows), most), end), s.measured
		busy = s.offerSlab(tags, first, last)
		if s.values != nil && s.previewGap == 0 && first-start >= settlingRows && 4*(s.measured-before) > (last-first)*len(s.queries) {
			s.preview(ctx, tags, last, end)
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

// preview offers short runs from all over the rows to come, which the sweep then passes over. It is for
// a filter that rules out little, as when the rows are sorted and each slab is nearer than the last.
func (s *scanner) preview(ctx context.Context, tags []int32, start, end int) {
	const runBits, leastGap = 8, 8 * firstSlabRows
	gap := parallel.RoundUp(max((end-start)>>runBits+1, leastGap), firstSlabRows)
	for run := range 1 << runBits {
		if first := start + gap*int(bits.Reverse8(uint8(run))); first < end && ctx.Err() == nil {
			s.offerSlab(tags, first, min(first+firstSlabRows, end))
		}
	}
	s.previewStart, s.previewGap = start, gap
}

// open reports whether a query may want any row from first on.
func (s *scanner) open(q *sweeping, first int) bool {
	return s.metric == ops.InnerProduct || q.reach.Covers(0, int32(first))
}

// offerSlab reports whether any query still wanted rows.
func (s *scanner) offerSlab(tags []int32, first, last int) (busy bool) {
	for tile := 0; tile < len(s.queries); tile += s.TileRows {
		busy = s.offerToTile(tile, tags, first, last) || busy
	}
	return busy
}

func (s *scanner) offerToTile(tile int, tags []int32, first, last int) (busy bool) {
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
		s.Within(simd.Tile{Rows: s.rounded, First: tile, Panels: slab}, s.limits[tile:], s.flags, s.TileRows)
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
	if !s.open(q, first) || s.previewGap > 0 && (first-s.previewStart)%s.previewGap < firstSlabRows {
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
		s.measured++
		if key := s.key(&q.probe, int(row)); q.reach.Covers(key, row) {
			q.seeker.Offer(row, key)
		}
	}
}
