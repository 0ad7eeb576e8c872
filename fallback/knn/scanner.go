package knn

import (
	"context"
	"math"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// scanner is one goroutine's scratch for a search of a ball tree by a block of queries. They descend the tree
// together, so that those which reach a cell scan it as one matrix product.
type scanner struct {
	*ballTree
	scope
	queries []scanQuery
	stack   []*scanQuery // the queries that reached each ball on the way down

	quantized *simd.Quantized
	limits    []float32 // for each query, the score above which a row is ruled out
	flags     []uint16
	flagged   []flaggedRun
	ahead     []int32 // the first row of each, to prefetch

	measured int // exact distances evaluated so far
	scanned  int // pairs of a query and a row, in the latest run

	oneRow nearest // see NearestRow
	walker *walker
}

// scope is the rows that a block of queries searches.
type scope struct {
	start, end int                 // places
	scanLimit  int                 // if not zero, a query scans only so many places, of one cell
	oneCopy    bool                // see Search.OneCopy
	components kdtree.Marks[int32] // optional
	allowed    ops.RowSet          // optional
}

type scanQuery struct {
	distance.Query
	collector Collector
	bound     *kdtree.Bound
	started   bool    // whether it has scanned a cell
	length    float64 // from the origin of the ball that it last reached
	child     int     // of that ball, that it belongs to
	limit     float64 // bound.Limit when the score limit was last worked out
	tie       int32   // and bound.Tie
}

func (p *Prepared) scanner() *scanner {
	if scan, ok := p.scanners.Get().(*scanner); ok {
		return scan
	}
	if p.tree != nil {
		return &scanner{walker: p.newWalker()}
	}
	block := blockQueries(p.balls.Panels)
	return &scanner{
		ballTree: p.balls, queries: make([]scanQuery, 0, block), quantized: simd.NewQuantized(block, p.host.Cols),
		limits: make([]float32, block), flags: make([]uint16, maxSlabRows/16*p.balls.TileRows),
	}
}

// add puts a query in the block, for the caller to prepare.
func (s *scanner) add(own Collector, bound *kdtree.Bound) *distance.Query {
	s.queries = s.queries[:len(s.queries)+1]
	q := &s.queries[len(s.queries)-1]
	if q.Values == nil {
		q.Values = hostmemory.Make[float64](s.Host.Cols)
	}
	q.collector, q.bound, q.started = own, bound, false
	return &q.Query
}

// run offers rows to the block's collectors, and leaves the block empty.
func (s *scanner) run(ctx context.Context, rows scope) {
	s.scope, s.scanned = rows, 0
	for i := range s.queries {
		if q := &s.queries[i]; q.Directed {
			s.stack = append(s.stack, q)
		} else if s.start == 0 {
			s.offerAtRightAngles(q)
		}
	}
	s.visit(ctx, s.root, s.stack)
	for i := range s.queries {
		q := &s.queries[i]
		q.collector.Finish()
		q.collector, q.bound = nil, nil
	}
	s.queries, s.stack, s.scope = s.queries[:0], s.stack[:0], scope{}
}

// offerAtRightAngles serves a query that has no direction, and so is at a cosine distance of 1 from every row.
func (s *scanner) offerAtRightAngles(q *scanQuery) {
	for row := int32(0); int(row) < s.Host.Rows && q.bound.Covers(1, row); row++ {
		s.offer(q, row, 1)
	}
}

// visit searches a ball for those of the queries that may want its rows.
func (s *scanner) visit(ctx context.Context, n *ball, queries []*scanQuery) {
	if n.End <= s.start || n.Start >= s.end {
		return
	}
	height := len(s.stack)
	for _, q := range queries {
		if s.reaches(q, n) {
			s.stack = append(s.stack, q)
		}
	}
	switch queries = s.stack[height:]; {
	case len(queries) == 0:
	case n.children == nil:
		s.scan(ctx, n, queries)
	default:
		s.visitChildren(ctx, n, queries)
	}
	s.stack = s.stack[:height]
}

func (s *scanner) reaches(q *scanQuery, n *ball) bool {
	if s.scanLimit > 0 && q.started || s.components.Nodes != nil && !q.bound.Admits(s.components.Nodes[n.index]) {
		return false
	}
	q.length = s.Length(q.Values, n.Origin)
	return q.bound.Covers(s.leastKey(n, q.length), n.leastRow)
}

// visitChildren goes first to the child that most of the queries belong to, which keeps them together. But a query that has
// yet to scan a cell goes to its own child first, since that sets the bound by which it prunes the rest.
func (s *scanner) visitChildren(ctx context.Context, n *ball, queries []*scanQuery) {
	seconds := 0
	for _, q := range queries {
		if q.child = 0; s.KeyAt(s.Length(q.Values, n.pivot)) > n.cut {
			q.child, seconds = 1, seconds+1
		}
	}
	near, early := 2*seconds/(len(queries)+1), 0
	for i, q := range queries {
		if q.child != near && !q.started {
			queries[i], queries[early] = queries[early], q
			early++
		}
	}
	s.visit(ctx, n.children[1-near], queries[:early])
	s.visit(ctx, n.children[near], queries)
	s.visit(ctx, n.children[1-near], queries[early:])
}

// scan offers the rows of a leaf to the queries that have just reached it.
func (s *scanner) scan(ctx context.Context, leaf *ball, queries []*scanQuery) {
	for i, q := range queries {
		s.Quantize(&leaf.Cell, &q.Query, q.length, s.quantized, i)
		q.started, q.limit = true, math.NaN()
	}
	bytes := distance.SlabBytes
	if s.Metric == ops.Manhattan {
		bytes = 16 << 10 // the rows are read again for each query, from the L1 cache
	}
	most := min(parallel.RoundUp(1+bytes/4/s.Host.Cols, firstSlabRows), maxSlabRows)
	start, end := max(leaf.Start, s.start), min(leaf.End, s.end)
	if s.scanLimit > 0 {
		end = min(end, start+s.scanLimit)
	}
	for first, last, busy := start, 0, true; first < end && busy && ctx.Err() == nil; first = last {
		last, busy = min(first+min(max(first-start, firstSlabRows), most), end), false
		s.scanned += (last - first) * len(queries)
		for tile := 0; tile < len(queries); tile += s.TileRows {
			busy = s.offerToTile(leaf, queries[tile:min(tile+s.TileRows, len(queries))], tile, first, last) || busy
		}
	}
}

// offerToTile offers the places from first up to last to the queries from tile on. It reports whether any still wanted rows.
func (s *scanner) offerToTile(leaf *ball, queries []*scanQuery, tile, first, last int) (busy bool) {
	for i, q := range queries {
		busy = busy || q.bound.Covers(s.leastKey(leaf, q.length), leaf.leastRow)
		if b := q.bound; (q.limit != b.Limit || q.tie != b.Tie) && s.Filtered() {
			q.limit, q.tie, s.limits[tile+i] = b.Limit, b.Tie, s.ScoreLimit(&leaf.Cell, &q.Query, b.Limit, b.Tie)
		}
	}
	if !busy {
		return false
	}
	flags := s.flags[:parallel.CeilDiv(last-first, 16)*s.TileRows]
	if s.Filtered() {
		s.Within(simd.Tile{Rows: s.quantized, First: tile, Panels: s.Slab(first, last)}, s.limits[tile:], s.flags, s.TileRows)
	} else {
		for i := range flags {
			flags[i] = math.MaxUint16
		}
	}
	s.flagged, s.ahead = s.flagged[:0], s.ahead[:0]
	for at := nextFlagged(flags, 0); at < len(flags); at = nextFlagged(flags, at+1) {
		plane := int(uint32(at) / uint32(s.TileRows))
		if query, start := at-plane*s.TileRows, first+16*plane; query < len(queries) {
			s.flagged = append(s.flagged, flaggedRun{start, flags[at] & (1<<min(last-start, 16) - 1), uint16(query)})
			s.ahead = append(s.ahead, s.rows[min(start+bits.TrailingZeros16(flags[at]), last-1)])
		}
	}
	for i, run := range s.flagged {
		s.Prefetch(s.ahead, i)
		s.offerFlagged(queries[run.query], run.start, run.flags)
	}
	return true
}

// nextFlagged returns the index of the first flags from at on that are not zero, or their length. Nearly all are zero.
func nextFlagged(flags []uint16, at int) int {
	for at+4 <= len(flags) && [4]uint16(flags[at:]) == [4]uint16{} {
		at += 4
	}
	for at < len(flags) && flags[at] == 0 {
		at++
	}
	return at
}

// flaggedRun is those of 16 places that the filter has not ruled out for one query of a tile.
type flaggedRun struct {
	start        int
	flags, query uint16
}

func (s *scanner) offerFlagged(q *scanQuery, first int, flags uint16) {
	for ; flags != 0 && !math.IsInf(q.bound.Limit, -1); flags &= flags - 1 {
		place := first + bits.TrailingZeros16(flags)
		if s.components.Places != nil && !q.bound.Admits(s.components.Places[place]) {
			continue
		}
		row := s.rows[place]
		for s.allowed != nil && row != kdtree.NoRow && !s.allowed.Has(int(row)) {
			row = s.copies.after(row)
		}
		if row == kdtree.NoRow {
			continue
		}
		s.measured++
		for key := s.Key(&q.Query, int(row)); row != kdtree.NoRow && q.bound.Covers(key, row); row = s.copies.after(row) {
			if s.offer(q, row, key) && s.oneCopy {
				break
			}
		}
	}
}

// offer passes on a row that is within a query's bound, unless its component is skipped, and reports whether it did.
func (s *scanner) offer(q *scanQuery, row int32, key float64) bool {
	component := row
	if s.components.Rows != nil {
		component = s.components.Rows[row]
	}
	admitted := q.bound.Admits(component)
	if admitted {
		q.collector.Offer(row, key)
	}
	return admitted
}
