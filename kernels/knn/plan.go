package knn

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/distance"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// How a search shares its work and its scratch memory.
const (
	maxSearchBytes = 640 << 20
	maxSplits      = 512
	groupHits      = distance.CenterGroup / launch.QuadThreads // the most that one group of slots can add to a part
	rangeGrowth    = 8
	foundBytes     = 16
	bandVectors    = distance.RingRowTiles * distance.TileVectors

	// TermBytes is the size of struct QueryTerms of search.cuh.
	TermBytes = 24

	mergeWarps, sharedRoom = 4, 256 // as in merge_top_k of select.cu
)

// hitLayout is the shape of each query's lists in hits.cuh.
type hitLayout struct{ splits, capacity int }

func (l hitLayout) parts() int { return launch.QuadThreads * l.splits }
func (l hitLayout) hits() int  { return l.parts() * l.capacity }

// wanted is how many rows the filter must keep: k, and one more if a query may find itself.
func (q *search) wanted() int { return q.topK.K + launch.Flag(q.own && q.topK.K > 0) }

// layoutFor gives each part twice the hits that a range is expected to add, and room for a whole group.
func (q *search) layoutFor(splits int) hitLayout {
	l := hitLayout{splits: splits}
	l.capacity = groupHits + parallel.RoundUp(max(1, 2*(rangeGrowth-1)*q.wanted()/l.parts()), groupHits)
	l.capacity = min(l.capacity, groupHits*parallel.CeilDiv(q.BlockRows, distance.CenterGroup*splits))
	return l
}

// spareHits is how much longer each query's lists are where memory allows. Rows that tie with its k-th, or nearly do, are all
// hits, and in discrete or tightly grouped data they are many times k.
func (q *search) spareHits() int {
	const most, share = 3072, 16
	return min(most, q.BlockRows/share) * launch.Flag(q.topK.K > 0)
}

// splitsFor returns how many workers share the slots for each tile of queries, where the longest run of slots has this many.
// Few queries cannot fill the device by themselves, so it doubles that number while the scratch memory fits, and takes
// one that saves enough waves.
func (q *search) splitsFor(queries, slots int, fits func(splits int) bool) int {
	const minGroups, worthwhile = 4, 0.85
	tasks, workers := distance.Tiles(queries), 8*q.s.Device().Multiprocessors
	if q.usesRing() {
		tasks, workers = parallel.CeilDiv(tasks, distance.RingRowTiles), q.s.Device().Multiprocessors
	}
	time := func(splits int) float64 { return float64(parallel.CeilDiv(tasks*splits, workers)) / float64(splits) }
	best := 1
	for splits := 2; splits <= min(maxSplits, slots/distance.CenterGroup/minGroups) && fits(splits); splits *= 2 {
		if time(splits) < worthwhile*time(best) {
			best = splits
		}
	}
	return best
}

// fillingLayout shares all the scratch memory for hits among count pairs. Their work is that of so many queries against so many slots.
func (q *search) fillingLayout(count, queries, slots int) hitLayout {
	l := hitLayout{splits: q.splitsFor(queries, slots, func(splits int) bool { return count*q.layoutFor(splits).hits() <= q.hitRoom })}
	l.capacity = q.hitRoom / count / l.parts() / groupHits * groupHits
	return l
}

// retryChunk is how many pairs are searched at once after their lists have overflowed, so that they get much longer ones.
func (q *search) retryChunk() int {
	const leastHits = 1 << 14 // so that ranges that cannot overflow are still long enough to be worth their launches
	return max(1, min(q.hitRoom/max(leastHits, 4*q.layoutFor(1).hits()), q.pairRoom))
}

// mergeRoom is the entries that a warp of merge_top_k sorts in.
func (q *search) mergeRoom() int { return max(sharedRoom, 1<<bits.Len(uint(q.topK.K+q.topK.K/2+8))) }

// scratchFor lists the scratch memory for batches of this many queries, searched this many pairs at a time, with this many hits in all.
func (q *search) scratchFor(batch, pairs, hits int) launch.Slab {
	cells := q.Cells.Count
	bands, severalCells := parallel.CeilDiv(pairs, bandVectors)+min(cells, pairs)-1, launch.Flag(cells > 1)
	return launch.Slab{
		launch.Array(&q.lists, 8*hits), launch.Array(&q.counts, 4*hits/groupHits), launch.Array(&q.limits, 4*pairs),
		launch.Array(&q.terms, TermBytes*pairs), launch.Array(&q.listed, 4*pairs),
		launch.Array(&q.quantized.Units, distance.UnitBytes(bands*bandVectors, q.slots.Chunks)), launch.Array(&q.quantized.Norms, 8*pairs),
		launch.Array(&q.bands, BandBytes*bands), launch.Array(&q.spans, 8*bands),
		launch.Array(&q.pending, 4*batch*cells), launch.Array(&q.searching, 4*batch*cells), launch.Array(&q.starts, 4*cells),
		launch.Array(&q.distances, 4*batch*cells*severalCells), launch.Array(&q.factors, 8*batch*severalCells),
		launch.Array(&q.status, 4*(pendingAt+cells)),
		launch.Array(&q.uploaded, batch*q.queries.RowBytes()*launch.Flag(q.queries.Values == 0)),
		launch.Array(&q.topK.Rows, 4*batch*q.topK.K), launch.Array(&q.topK.Keys, 8*batch*q.topK.K),
		launch.Array(&q.spill, 16*q.mergeRoom()*parallel.RoundUp(pairs, mergeWarps)*launch.Flag(q.mergeRoom() > sharedRoom)),
		launch.Array(&q.found, foundBytes*hits*launch.Flag(q.topK.K == 0)),
	}
}

// allocate takes scratch memory for the largest batch that there is room for.
func (q *search) allocate() {
	const sample, fewPairs = 8 * bandVectors, 1 << 12
	bytesFor := func(batch int) int { return q.scratchFor(batch, batch, batch*q.layoutFor(1).hits()).Bytes() }
	perQuery := (bytesFor(2*sample) - bytesFor(sample)) / sample
	perHit := (q.scratchFor(1, 1, 2*sample).Bytes()-q.scratchFor(1, 1, sample).Bytes())/sample + 1
	wave := q.s.Device().Multiprocessors * bandVectors // the queries that fill the device once
	for budget := maxSearchBytes; q.storage == 0 && q.s.Err() == nil; budget /= 2 {
		room, roomWithTies := max(1, budget/perQuery), budget/(perQuery+perHit*q.spareHits())
		if q.batch = min(room, max(roomWithTies, wave), q.queries.Rows); q.batch < q.queries.Rows && q.batch > wave {
			q.batch -= q.batch % wave
		}
		q.pairRoom = max(q.batch, min(q.batch*q.Cells.Count, fewPairs, room))
		splits := q.splitsFor(q.batch, q.BlockRows, func(splits int) bool {
			return q.scratchFor(q.batch, q.pairRoom, q.batch*q.layoutFor(splits).hits()).Bytes() <= budget
		})
		q.hitRoom = max(q.batch*q.layoutFor(splits).hits(), q.pairRoom*q.layoutFor(1).hits())
		q.hitRoom += max(0, min(q.batch*q.spareHits(), (budget-q.scratchFor(q.batch, q.pairRoom, q.hitRoom).Bytes())/perHit))
		arrays := q.scratchFor(q.batch, q.pairRoom, q.hitRoom)
		if room > distance.TileVectors/4 {
			q.storage = arrays.Place(q.s.AllocSpare(arrays.Bytes()))
		} else {
			q.storage = arrays.Alloc(q.s) // failing here streams the index, which is better than smaller batches still
		}
	}
}
