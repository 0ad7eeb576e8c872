package knn

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/distance"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// search is one call on an index. select.cu explains the method.
type search struct {
	*Index
	s       *gpu.Session
	queries *input.Source
	own     bool             // the queries are the index's rows
	topK    topKParam        // of a batch; K is zero for a radius search
	onFound func([]foundRow) // takes what a radius search finds

	batch, hitRoom int      // the queries and the hits that there is scratch memory for
	storage        cuda.Ptr // of topK's arrays and all that follows

	lists, counts, limits  cuda.Ptr // of the hits
	terms                  cuda.Ptr
	quantized              distance.QuantizedRowsParam
	overflowed, status     cuda.Ptr
	uploaded, spill, found cuda.Ptr
}

// searchStatus is what the host reads between steps.
type searchStatus struct{ overflowed, unusable, found uint32 }

// Offsets in a searchStatus, and its padded size.
const overflowedAt, unusableAt, foundAt, statusBytes = 0, 4, 8, 16

// foundRow is struct Found of select.cu.
type foundRow struct {
	key        float64
	row, query int32
}

// run searches for each batch of queries, and then calls done.
func (q *search) run(done func(batch input.Block)) error {
	q.allocate()
	defer q.s.Free(q.storage)
	for first := 0; first < q.queries.Rows && q.s.Err() == nil; first += q.batch {
		batch := q.queries.All().Slice(first, min(q.batch, q.queries.Rows-first))
		if q.queries.Values == 0 {
			batch.Values = q.uploaded
			q.s.Upload(q.uploaded, q.queries.Host.Source().Slice(first, batch.Rows))
		}
		if q.topK.K > 0 {
			q.s.Fill(q.topK.Rows, 0xff, 4*batch.Rows*q.topK.K)
		}
		if err := q.eachBlock(func(b input.Block) error { return q.searchBlock(b, batch) }); err != nil {
			return err
		}
		done(batch)
	}
	return q.s.Err()
}

// scan is some of a batch's queries against one block of the index.
type scan struct {
	*search
	count, splits int // of the queries, and of the workers that share the block for each
	block         IndexParam
	selected      QueriesParam
	hits          hitsParam
}

// newScan quantises count queries: those listed, or else the whole batch.
func (q *search) newScan(b, batch input.Block, list cuda.Ptr, count int, layout hitLayout) scan {
	c := scan{
		search: q, count: count, splits: layout.splits, block: q.Param(b),
		selected: QueriesParam{Rows: batch.Param(), List: list, Own: -1, Terms: q.terms, Quantized: q.quantized.Slice(0, count)},
		hits:     hitsParam{Lists: q.lists, Counts: q.counts, Limits: q.limits, Parts: layout.parts(), Capacity: layout.capacity},
	}
	if q.own {
		c.selected.Own = batch.First
	}
	q.s.Fill(q.status, 0, statusBytes)
	q.quantizeQueries(c.block, c.selected, q.status.Add(unusableAt))
	return c
}

func (q *search) searchBlock(b, batch input.Block) error {
	splits := q.splitsFor(batch.Rows, func(splits int) bool { return batch.Rows*q.layoutFor(splits).hits() <= q.hitRoom })
	c := q.newScan(b, batch, 0, batch.Rows, q.layoutFor(splits))
	c.reset()
	for first, end := 0, 0; first < b.Rows; first = end {
		end = c.rangeEnd(first)
		c.collect(first, end)
		c.prune()
	}
	if q.topK.K > 0 {
		c.mergeTopK()
	} else {
		c.rerank()
	}
	status, err := c.drain()
	if err != nil {
		return err
	}
	if status.unusable != 0 {
		return q.queries.CheckValues()
	}
	const hitsEach = 1 << 14 // at least, so that ranges are long enough to be worth their launches
	for done, step := 0, max(1, q.hitRoom/hitsEach); done < int(status.overflowed) && err == nil; done += step {
		err = q.searchOverflowed(b, batch, q.overflowed.Add(4*done), min(step, int(status.overflowed)-done))
	}
	return err
}

// searchOverflowed searches again for the listed queries, in ranges so short that no list can overflow, and
// measures all their hits exactly.
func (q *search) searchOverflowed(b, batch input.Block, list cuda.Ptr, count int) (err error) {
	layout := hitLayout{splits: q.splitsFor(count, func(splits int) bool { return count*splits*distance.CenterGroup <= q.hitRoom })}
	layout.capacity = q.hitRoom / count / layout.parts() / groupHits * groupHits
	c := q.newScan(b, batch, list, count, layout)
	for first, end := 0, 0; first < b.Rows && err == nil; first = end {
		end = min(c.rangeEnd(first), first+layout.hits())
		c.reset()
		c.collect(first, end)
		if c.rerank(); q.topK.K > 0 {
			c.mergeTopK()
			err = q.s.Err()
		} else {
			_, err = c.drain()
		}
	}
	return err
}

// rangeEnd returns where the range of slots that starts at first ends. A radius never tightens, so it takes all at once.
func (c *scan) rangeEnd(first int) int {
	if c.topK.K == 0 {
		return c.block.Rows.Count
	}
	return min(max(first*rangeGrowth, parallel.RoundUp(2*c.wanted(), distance.CenterGroup)), c.block.Rows.Count)
}

// reset empties the lists of hits, and sets each query's limit from its results so far.
func (c *scan) reset() {
	c.s.Fill(c.hits.Counts, 0, 4*c.count*c.hits.Parts)
	launchSetLimits(c.s, launch.GridStride(c.s, c.count), setLimitsArgs{Index: c.block, Queries: c.selected, TopK: c.topK, Hits: c.hits})
}

func (q *search) usesRing() bool {
	return q.metric != ops.Manhattan && distance.SuitsRing(q.s.Device(), collectHopperKernel, q.BlockRows)
}

// collect scores a range of slots, and appends the hits.
func (c *scan) collect(first, end int) {
	slots, grid := distance.CenterRangeParam{First: first, End: end, Splits: c.splits}, launch.Warps(distance.Tiles(c.count)*c.splits, 4)
	args := collectArgs{Queries: c.selected.Quantized, Slots: c.block.Slots, Range: slots, Hits: c.hits}
	switch {
	case c.usesRing():
		launchCollectHopper(c.s, distance.RingGrid(c.s, c.count, c.splits), collectHopperArgs(args))
	case c.metric == ops.Manhattan:
		launcher := launchCollectManhattanF64
		if c.Float32 && c.queries.Float32 {
			launcher = launchCollectManhattanF32
		}
		launcher(c.s, grid, collectManhattanArgs{Index: c.block, Queries: c.selected, Range: slots, Hits: c.hits})
	default:
		distance.ByChunks(c.slots.Chunks, launchCollect1, launchCollect2, launchCollect3, launchCollect4, launchCollectWide)(c.s, grid, args)
	}
}

func (c *scan) prune() {
	launchPruneHits(c.s, launch.GridStride(c.s, c.count*launch.WarpThreads), pruneHitsArgs{
		Index: c.block, Queries: c.selected, Hits: c.hits, K: c.wanted(), Overflow: overflowParam{List: c.overflowed, Count: c.status.Add(overflowedAt)},
	})
}

func (c *scan) rerank() {
	args := rerankHitsArgs{Index: c.block, Queries: c.selected, TopK: c.topK, Hits: c.hits, FoundCount: c.status.Add(foundAt)}
	if c.topK.K == 0 {
		args.Found = c.found
	}
	launchRerankHits(c.s, launch.GridStride(c.s, c.count*c.hits.Parts*launch.WarpThreads), args)
}

func (c *scan) mergeTopK() {
	launchMergeTopK(c.s, launch.Warps(c.count, mergeWarps),
		mergeTopKArgs{Index: c.block, Queries: c.selected, TopK: c.topK, Hits: c.hits, Room: c.mergeRoom(), Spill: c.spill})
}

// drain waits for the device, and hands on what a radius search has found.
func (q *search) drain() (searchStatus, error) {
	var status [1]searchStatus
	if err := gpu.Get(q.s, status[:], q.status); err != nil || status[0].found == 0 {
		return status[0], err
	}
	found := make([]foundRow, status[0].found)
	if gpu.Get(q.s, found, q.found) == nil {
		q.onFound(found)
	}
	q.s.Fill(q.status.Add(foundAt), 0, 4)
	return status[0], q.s.Err()
}
