package ivf

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/sq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// request is one call of Nearest.
type request struct {
	ops.Probe
	queries matrix.Host
	areOwn  bool // whether they are the rows
	found   ops.Neighbors
}

// batch searches for some queries of a request together. Its memory serves one batch after another.
type batch struct {
	*Prepared
	request
	rows       []int32 // of the queries
	embedded   []float32
	selections []selection
	keys       []key // the selections' memory
	scanners   []*scanner

	listQuota, rowQuota quota
	probes              [][]visit // for each panel of queries
	ends                []int32   // of each list's visits; all zero between batches
	probed              []int32   // the lists that have any
	visits              []visit
	tasks               []task
}

// task is some of the visits to a list.
type task struct{ list, start, end int32 }

func (b *batch) embeddedQuery(query int32) []float32 { return b.embedded[int(query)*b.dim:][:b.dim] }

// search answers the queries in b.rows, on up to so many cores.
func (b *batch) search(ctx context.Context, cores int) error {
	n := len(b.rows)
	b.embedded, b.selections, b.probes = hostmemory.Resize(b.embedded, n*b.dim), hostmemory.Resize(b.selections, n), hostmemory.Resize(b.probes, parallel.CeilDiv(n, sq.PanelRows))
	b.keys, b.scanners = hostmemory.Resize(b.keys, n*roomFor(b.Candidates)), hostmemory.Resize(b.scanners, cores)
	b.listQuota, b.rowQuota = quota{b.Budget, b.groups.members, b.Scope.Weights}, quota{budget: b.Candidates}
	if err := b.each(ctx, cores, n, sq.PanelRows, (*batch).chooseLists); err != nil {
		return err
	}
	// Waking another core takes about as long as reading a block's codes.
	const blockBytes = 256 << 10
	bytes := b.groupByList()
	blocks := int(min(bytes/blockBytes, int64(len(b.tasks))))
	if err := b.each(ctx, cores, len(b.tasks), parallel.CeilDiv(len(b.tasks), max(blocks, 1)), (*batch).scanLists); err != nil {
		return err
	}
	return b.each(ctx, cores, n, sq.PanelRows, (*batch).rerank)
}

// each runs a step on blocks of [0, n).
func (b *batch) each(ctx context.Context, cores, n, block int, step func(b *batch, s *scanner, start, end int)) error {
	if cores > 1 && n > block {
		return parallel.Blocks(ctx, cores, n, block, func(worker, start, end int) { step(b, b.scanner(worker), start, end) })
	}
	for start := 0; start < n && ctx.Err() == nil; start += block { // which allocates nothing
		step(b, b.scanner(0), start, min(start+block, n))
	}
	return ctx.Err()
}

func (b *batch) scanner(worker int) *scanner {
	if b.scanners[worker] == nil {
		b.scanners[worker] = &scanner{Panel: sq.NewPanel(b.dim)}
	}
	return b.scanners[worker]
}

// chooseLists embeds a panel of queries, and finds the lists that each probes.
func (b *batch) chooseLists(s *scanner, start, end int) {
	var visits [sq.PanelRows]visit
	room := roomFor(b.Candidates)
	for i, row := range b.rows[start:end] {
		if start+i+rowsAhead < len(b.rows) {
			prefetchRow(&b.queries, b.rows[start+i+rowsAhead])
		}
		visits[i].query = int32(start + i)
		b.embedRow(b.embeddedQuery(visits[i].query), &b.queries, row, true)
		b.selections[start+i].reset(b.keys[(start+i)*room:][:0:room])
		s.lists[i].reset(s.lists[i].keys)
	}
	for group := range b.groups.sizes {
		s.scan(b, &b.groups, int32(group), nil, visits[:end-start], &b.listQuota, func(i int, _ visit) *selection { return &s.lists[i] })
	}
	probes := b.probes[start/sq.PanelRows][:0]
	for i := range end - start {
		s.lists[i].prune(&b.listQuota, &s.scratch)
		probes = slices.Grow(probes, len(s.lists[i].keys)*(end-start-i))
		for _, k := range s.lists[i].keys {
			if list := b.groups.members[k.slot()]; b.Scope.Weights[list] > 0 {
				probes = append(probes, visit{int32(start + i), list, k.score()})
			}
		}
	}
	b.probes[start/sq.PanelRows] = probes
}

// groupByList turns the probes into tasks by a counting sort, and returns how many bytes of codes those read.
func (b *batch) groupByList() (bytes int64) {
	const maxVisits = 32 * sq.PanelRows // so that cores share a popular list, and notice a cancellation
	b.ends, b.probed, b.tasks = hostmemory.Resize(b.ends, len(b.fine.sizes)), b.probed[:0], b.tasks[:0]
	for _, probes := range b.probes {
		for _, v := range probes {
			if b.ends[v.list]++; b.ends[v.list] == 1 {
				b.probed = append(b.probed, v.list)
			}
		}
	}
	total := int32(0)
	for _, list := range b.probed {
		end := total + b.ends[list]
		for start := total; start < end; start += maxVisits {
			b.tasks = append(b.tasks, task{list, start, min(start+maxVisits, end)})
		}
		panels, tiles := parallel.CeilDiv(int(b.ends[list]), sq.PanelRows), b.fine.firstTiles[list+1]-b.fine.firstTiles[list]
		bytes += int64(panels) * int64(tiles) * int64(b.fine.TileBytes())
		b.ends[list], total = total, end
	}
	b.visits = hostmemory.Resize(b.visits, int(total))
	for _, probes := range b.probes {
		for _, v := range probes {
			b.visits[b.ends[v.list]] = v
			b.ends[v.list]++
		}
	}
	clear(b.ends)
	return bytes
}

func (b *batch) scanLists(s *scanner, start, end int) {
	for i := start; i < end; i++ {
		t, next := b.tasks[i], b.tasks[min(i+1, len(b.tasks)-1)].list
		s.nextTile = int(b.fine.firstTiles[next])
		sq.Prefetch(b.center(&b.fine, next))
		s.scan(b, &b.fine, t.list, b.Scope.Allowed, b.visits[t.start:t.end:len(b.visits)], &b.rowQuota, func(_ int, v visit) *selection { return &b.selections[v.query] })
	}
}

func (b *batch) rerank(s *scanner, start, end int) {
	for query := start; query < end; query++ {
		b.selections[query].prune(&b.rowQuota, &s.scratch)
		s.candidates = s.candidates[:0]
		for _, k := range b.selections[query].keys {
			s.candidates = append(s.candidates, b.fine.members[k.slot()])
		}
		row, own := int(b.rows[query]), -1
		if b.areOwn {
			own = row
		}
		s.measure(&b.Prepared.rows, b.file.Metric, &b.queries, row, own, s.candidates, b.found)
	}
}
