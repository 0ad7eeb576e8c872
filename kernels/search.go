package kernels

import (
	"strconv"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// search is one call on an index. cuda/select.cu explains the method.
type search struct {
	*index
	queries  *source
	own      bool // the queries are the index's rows
	k        int  // zero for a radius
	radius   float64
	gathered func([]foundRow) // takes what a radius search finds

	batch, hitRoom              int
	storage                     cuda.Ptr
	hits, counts, limits, terms cuda.Ptr
	packed                      packedRows
	overflowed, status          cuda.Ptr
	uploaded, spill, found      cuda.Ptr
	bestRows, bestKeys          cuda.Ptr
}

// searchStatus is what the host reads between steps.
type searchStatus struct{ overflowed, unusable, found uint32 }

// foundRow is the Found of cuda/select.cu.
type foundRow struct {
	key        float64
	row, query int32
}

const settleWarps = 4

// run searches for each batch of queries, and then calls done.
func (q *search) run(done func(batch block)) error {
	q.allocate()
	defer q.s.Free(q.storage)
	for first := 0; first < q.queries.Rows && q.s.Err() == nil; first += q.batch {
		batch := q.queries.all().slice(first, min(q.batch, q.queries.Rows-first))
		if q.queries.values == 0 {
			batch.values = q.uploaded
			q.s.Upload(q.uploaded, q.queries.host.Source().Slice(first, batch.Rows))
		}
		if q.k > 0 {
			q.s.Fill(q.bestRows, 0xff, 4*batch.Rows*q.k)
		}
		if err := q.eachBlock(func(b block) error { return q.searchBlock(b, batch) }); err != nil {
			return err
		}
		done(batch)
	}
	return q.s.Err()
}

// meeting is some of a batch's queries against one block of the index.
type meeting struct {
	*search
	hitLayout
	block, batch             block
	count                    int
	indexFields, queryFields fields
}

// meet packs count queries: those listed, or else the whole batch.
func (q *search) meet(b, batch block, list cuda.Ptr, count int, layout hitLayout) meeting {
	own := -1
	if q.own {
		own = batch.first
	}
	m := meeting{search: q, hitLayout: layout, block: b, batch: batch, count: count, indexFields: q.fields(b)}
	m.queryFields = fields{batch.fields(), list, own, q.terms, m.packedFields()}
	q.s.Fill(q.status, 0, 16)
	spread(q.s, kernel(&indexImage, "pack_queries"), tilesOf(count)*tileVectors*quadThreads, m.indexFields, m.queryFields, valid.MaxMagnitude, q.status.Add(4))
	return m
}

func (m meeting) packedFields() fields {
	return fields{m.packed.units, m.count, m.slots.chunks, m.packed.norms}
}
func (m meeting) bestFields() fields { return fields{m.bestRows, m.bestKeys, m.k, m.radius} }
func (m meeting) hitFields() fields {
	return fields{m.search.hits, m.counts, m.limits, m.parts(), m.capacity}
}

func (q *search) searchBlock(b, batch block) error {
	splits := q.splitsFor(batch.Rows, func(splits int) bool { return batch.Rows*q.layoutFor(splits).hits() <= q.hitRoom })
	m := q.meet(b, batch, 0, batch.Rows, q.layoutFor(splits))
	m.aim()
	for first, end := 0, 0; first < b.Rows; first = end {
		end = m.spanEnd(first)
		m.collect(first, end)
		spread(q.s, kernel(&selectImage, "prune"), m.count*warpThreads, m.indexFields, m.queryFields, m.hitFields(), q.wanted(), fields{q.overflowed, q.status})
	}
	if q.k > 0 {
		m.settle()
	} else {
		m.sift()
	}
	status, err := m.drain()
	if err != nil {
		return err
	}
	if status.unusable != 0 {
		return q.queries.checkValues()
	}
	const hitsEach = 1 << 14 // at least, so that spans are long enough to be worth their launches
	for done, step := 0, max(1, q.hitRoom/hitsEach); done < int(status.overflowed) && err == nil; done += step {
		err = q.searchSafely(b, batch, q.overflowed.Add(4*done), min(step, int(status.overflowed)-done))
	}
	return err
}

// searchSafely takes spans so short that no list can overflow, and measures all their hits.
func (q *search) searchSafely(b, batch block, list cuda.Ptr, count int) (err error) {
	layout := hitLayout{splits: q.splitsFor(count, func(splits int) bool { return count*splits*centerGroup <= q.hitRoom })}
	layout.capacity = q.hitRoom / count / layout.parts() / groupHits * groupHits
	m := q.meet(b, batch, list, count, layout)
	for first, end := 0, 0; first < b.Rows && err == nil; first = end {
		end = min(m.spanEnd(first), first+layout.hits())
		m.aim()
		m.collect(first, end)
		if m.sift(); q.k > 0 {
			m.settle()
			err = q.s.Err()
		} else {
			_, err = m.drain()
		}
	}
	return err
}

func (m meeting) spanEnd(first int) int {
	if m.k == 0 {
		return m.block.Rows
	}
	return min(max(first*spanGrowth, parallel.RoundUp(2*m.wanted(), centerGroup)), m.block.Rows)
}

// aim empties the lists, and sets each limit from what has been found.
func (m meeting) aim() {
	m.s.Fill(m.counts, 0, 4*m.count*m.parts())
	spread(m.s, kernel(&selectImage, "aim"), m.count, m.indexFields, m.queryFields, m.bestFields(), m.hitFields())
}

func (q *search) usesRing() bool {
	return q.metric != ops.Manhattan && suitsRing(q.s.Device(), q.blockRows)
}

func (m meeting) collect(first, end int) {
	const warps = 4
	span, blocks := fields{first, end, m.splits}, parallel.CeilDiv(tilesOf(m.count)*m.splits, warps)
	switch {
	case m.usesRing():
		launchRing(m.s, kernel(&collectHopperImage, "collect_hopper"), m.count, m.splits, m.packedFields(), m.slotFields(m.block), span, m.hitFields())
	case m.metric == ops.Manhattan:
		name := "collect_manhattan_64"
		if m.block.Float32 && m.batch.Float32 {
			name = "collect_manhattan_32"
		}
		m.s.Launch(kernel(&collectImage, name), blocks, warps*warpThreads, m.indexFields, m.queryFields, span, m.hitFields())
	default:
		name := "collect_wide"
		if m.slots.chunks <= narrowChunks {
			name = "collect_" + strconv.Itoa(m.slots.chunks)
		}
		m.s.Launch(kernel(&collectImage, name), blocks, warps*warpThreads, m.packedFields(), m.slotFields(m.block), span, m.hitFields())
	}
}

func (m meeting) sift() {
	found := m.found
	if m.k > 0 {
		found = 0
	}
	spread(m.s, kernel(&selectImage, "sift"), m.count*m.parts()*warpThreads, m.indexFields, m.queryFields, m.bestFields(), m.hitFields(), found, m.status.Add(8))
}

func (m meeting) settle() {
	m.s.Launch(kernel(&selectImage, "settle"), parallel.CeilDiv(m.count, settleWarps), settleWarps*warpThreads,
		m.indexFields, m.queryFields, m.bestFields(), m.hitFields(), m.settleRoom(), m.spill)
}

// drain waits for the device, and hands on what a radius search has found.
func (m meeting) drain() (searchStatus, error) {
	var status [1]searchStatus
	if err := gpu.Get(m.s, status[:], m.status); err != nil || status[0].found == 0 {
		return status[0], err
	}
	found := make([]foundRow, status[0].found)
	if gpu.Get(m.s, found, m.found) == nil {
		m.gathered(found)
	}
	m.s.Fill(m.status.Add(8), 0, 4)
	return status[0], m.s.Err()
}
