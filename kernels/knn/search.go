package knn

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/distance"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// search is one call on an index. select.cu and pairs.cu explain the method.
type search struct {
	*Index
	s       *gpu.Session
	queries *input.Source
	own     bool             // the queries are the index's rows
	topK    topKParam        // of a batch; K is zero for a radius search
	onFound func([]foundRow) // takes what a radius search finds

	restriction restriction // zero unless the search is filtered

	current input.Block // the batch of queries
	block   IndexParam  // the block of the index
	copies  []int32     // that block's next_copies, once a radius search has needed them

	batch, pairRoom, hitRoom int      // the queries, the pairs and the hits that there is scratch memory for
	storage                  cuda.Ptr // of topK's arrays and all that follows

	lists, counts, limits       cuda.Ptr // of the hits
	listed, terms, bands, spans cuda.Ptr // of a scan's pairs
	quantized                   distance.QuantizedRowsParam
	pending, searching, starts  cuda.Ptr // the ranks of two sets of pairs, and where the second's cells start
	distances, factors          cuda.Ptr // from the queries to the origins, and their inverse norms
	status                      cuda.Ptr
	uploaded, spill, found      cuda.Ptr
}

// Places in the status, which is the int32 that the host reads between steps. The pending pairs have a count for each cell.
const unusableAt, foundAt, pendingAt = 0, 1, 2

// run searches for each batch of queries, and then calls done.
func (q *search) run(done func(batch input.Block)) error {
	q.allocate()
	defer q.s.Free(q.storage)
	for first := 0; first < q.queries.Rows && q.s.Err() == nil; first += q.current.Rows {
		q.current = q.queries.All().Slice(first, min(q.batch, q.queries.Rows-first))
		if q.queries.Values == 0 {
			q.current.Values = q.uploaded
			q.s.Upload(q.uploaded, q.queries.Host.Source().Slice(first, q.current.Rows))
		}
		if q.topK.K > 0 {
			q.s.Fill(q.topK.Rows, 0xff, 4*q.current.Rows*q.topK.K)
		}
		if err := q.eachBlock(q.searchBlock); err != nil {
			return err
		}
		done(q.current)
	}
	return q.s.Err()
}

func (q *search) searchBlock(b input.Block) error {
	if q.block = q.restriction.view(q.s, q.Param(b)); !q.IsWhole() {
		q.copies = nil
	}
	q.clearPending()
	if q.Cells.Count == 1 {
		q.scanAll().inGrowingRanges()
		return q.searchPending(1)
	}
	var factors cuda.Ptr
	if q.metric == ops.Cosine {
		factors = q.factors
	}
	q.findInverseNorms(q.current, factors)
	q.Cells.Distances(q.s, q.current, factors, q.distances)
	for _, homeOnly := range []bool{true, false} {
		launchChooseCells(q.s, launch.GridStride(q.s, q.current.Rows*launch.WarpThreads), chooseCellsArgs{
			Index: q.block, Queries: q.current.Rows, Distances: q.distances, HomeOnly: launch.Flag(homeOnly), TopK: q.topK, Set: q.pairSet(q.pending),
		})
		if err := q.searchPending(0); err != nil {
			return err
		}
	}
	return nil
}

func (q *search) pairSet(ranks cuda.Ptr) pairSetParam {
	return pairSetParam{Ranks: ranks, Counts: q.status.Add(4 * pendingAt), Cells: q.Cells.Count}
}

func (q *search) clearPending() {
	q.s.Fill(q.pending, 0xff, 4*q.current.Rows*q.Cells.Count)
	q.s.Fill(q.status, 0, 4*(pendingAt+q.Cells.Count))
}

// searchPending searches the pending pairs until none is left. Their lists have overflowed so many times already.
func (q *search) searchPending(overflows int) error {
	const manyPairs = 256 // a merge has one warp for each, and short ranges share the work better among fewer
	for ; ; overflows++ {
		status := make([]int32, pendingAt+q.Cells.Count)
		if err := gpu.Get(q.s, status, q.status); err != nil {
			return err
		}
		if status[unusableAt] != 0 {
			return q.queries.CheckValues()
		}
		counts, starts, total := status[pendingAt:], make([]int32, q.Cells.Count), 0
		for cell, count := range counts {
			starts[cell], total = int32(total), total+int(count)
		}
		if total == 0 {
			return nil
		}
		q.pending, q.searching = q.searching, q.pending
		q.clearPending()
		q.s.Upload(q.starts, gpu.Dense(starts))

		step, method := q.pairRoom, scan.inGrowingRanges
		if overflows > 0 {
			step = q.retryChunk()
			if overflows > 1 || total < manyPairs {
				method = scan.inShortRanges
			}
			if 2*total > q.current.Rows && q.IsWhole() {
				q.batch = min(q.batch, max(step, manyPairs)) // later batches would overflow too, so they start with long lists
			}
		}
		for first := 0; first < total && q.s.Err() == nil; first += step {
			method(q.scanChunk(counts, first, min(step, total-first)))
		}
	}
}
