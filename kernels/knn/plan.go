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
	l.capacity = groupHits + max(groupHits, 2*(rangeGrowth-1)*q.wanted()/l.parts())
	l.capacity = min(l.capacity, groupHits*parallel.CeilDiv(q.BlockRows, distance.CenterGroup*splits))
	return l
}

// splitsFor returns how many workers share the index for each tile of queries. Few queries cannot fill the device
// by themselves, so it doubles that number while the scratch memory fits, and takes one that saves enough waves.
func (q *search) splitsFor(queries int, fits func(splits int) bool) int {
	const minGroups, worthwhile = 4, 0.85
	tasks, workers := distance.Tiles(queries), 8*q.s.Device().Multiprocessors
	if q.usesRing() {
		tasks, workers = parallel.CeilDiv(tasks, distance.RingRowTiles), q.s.Device().Multiprocessors
	}
	time := func(splits int) float64 { return float64(parallel.CeilDiv(tasks*splits, workers)) / float64(splits) }
	best := 1
	for splits := 2; splits <= min(maxSplits, q.BlockRows/distance.CenterGroup/minGroups) && fits(splits); splits *= 2 {
		if time(splits) < worthwhile*time(best) {
			best = splits
		}
	}
	return best
}

// mergeRoom is the entries that a warp of merge_top_k sorts in.
func (q *search) mergeRoom() int { return max(sharedRoom, 1<<bits.Len(uint(q.topK.K+q.topK.K/2+8))) }

// scratchFor lists the scratch memory for batches of this many queries, with this many hits in all.
func (q *search) scratchFor(batch, hits int) launch.Slab {
	return launch.Slab{
		launch.Array(&q.lists, 8*hits), launch.Array(&q.counts, 4*hits/groupHits), launch.Array(&q.limits, 4*batch),
		launch.Array(&q.terms, 16*batch),
		launch.Array(&q.quantized.Units, distance.UnitBytes(batch, q.slots.Chunks)), launch.Array(&q.quantized.Norms, 8*batch),
		launch.Array(&q.overflowed, 4*batch), launch.Array(&q.status, statusBytes),
		launch.Array(&q.uploaded, batch*q.queries.RowBytes()*launch.Flag(q.queries.Values == 0)),
		launch.Array(&q.topK.Rows, 4*batch*q.topK.K), launch.Array(&q.topK.Keys, 8*batch*q.topK.K),
		launch.Array(&q.spill, 16*q.mergeRoom()*parallel.RoundUp(batch, mergeWarps)*launch.Flag(q.mergeRoom() > sharedRoom)),
		launch.Array(&q.found, foundBytes*hits*launch.Flag(q.topK.K == 0)),
	}
}

// allocate takes scratch memory for the largest batch that there is room for.
func (q *search) allocate() {
	const sample = 1 << 10
	perQuery := q.scratchFor(sample, sample*q.layoutFor(1).hits()).Bytes() / sample
	wave := q.s.Device().Multiprocessors * distance.RingRowTiles * distance.TileVectors // the queries that fill the device once
	for budget := maxSearchBytes; q.storage == 0 && q.s.Err() == nil; budget /= 2 {
		if q.batch = max(1, min(budget/perQuery, q.queries.Rows)); q.batch < q.queries.Rows && q.batch > wave {
			q.batch -= q.batch % wave
		}
		splits := q.splitsFor(q.batch, func(splits int) bool {
			return q.scratchFor(q.batch, q.batch*q.layoutFor(splits).hits()).Bytes() <= budget
		})
		q.hitRoom = q.batch * q.layoutFor(splits).hits()
		arrays := q.scratchFor(q.batch, q.hitRoom)
		if budget/perQuery > distance.TileVectors/4 {
			q.storage = arrays.Place(q.s.AllocSpare(arrays.Bytes()))
		} else {
			q.storage = arrays.Alloc(q.s) // failing here streams the index, which is better than smaller batches still
		}
	}
}
