package kernels

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// How a search shares its work and its scratch memory.
const (
	maxSearchBytes = 640 << 20
	maxSplits      = 512
	groupHits      = centerGroup / quadThreads // the most that one group of slots can add to a part
	spanGrowth     = 8
	sharedRoom     = 256 // as in cuda/select.cu
	foundBytes     = 16
)

// hitLayout is the shape of each query's lists in cuda/hits.cuh.
type hitLayout struct{ splits, capacity int }

func (l hitLayout) parts() int { return quadThreads * l.splits }
func (l hitLayout) hits() int  { return l.parts() * l.capacity }

// wanted is how many rows the filter must keep: one more if a query may be among them.
func (q *search) wanted() int { return q.k + flag(q.own && q.k > 0) }

// layoutFor gives each part twice the hits that a span is expected to add, and room for a whole group.
func (q *search) layoutFor(splits int) hitLayout {
	l := hitLayout{splits: splits}
	l.capacity = groupHits + max(groupHits, 2*(spanGrowth-1)*q.wanted()/l.parts())
	l.capacity = min(l.capacity, groupHits*parallel.CeilDiv(q.blockRows, centerGroup*splits))
	return l
}

// splitsFor divides the index among as many workers as keep the device busy with this many queries,
// for as long as the split fits.
func (q *search) splitsFor(queries int, fits func(splits int) bool) int {
	const leastGroups, worthwhile = 4, 0.85
	tasks, workers := tilesOf(queries), 8*q.s.Device().Multiprocessors
	if q.usesRing() {
		tasks, workers = parallel.CeilDiv(tasks, ringRowTiles), q.s.Device().Multiprocessors
	}
	time := func(splits int) float64 { return float64(parallel.CeilDiv(tasks*splits, workers)) / float64(splits) }
	best := 1
	for splits := 2; splits <= min(maxSplits, q.blockRows/centerGroup/leastGroups) && fits(splits); splits *= 2 {
		if time(splits) < worthwhile*time(best) {
			best = splits
		}
	}
	return best
}

// settleRoom is the entries that a warp sorts in.
func (q *search) settleRoom() int { return max(sharedRoom, 1<<bits.Len(uint(q.k+q.k/2+8))) }

// scratchFor lists the scratch memory for batches of this many queries.
func (q *search) scratchFor(batch, hits int) slab {
	padded := tilesOf(batch) * tileVectors
	return slab{
		{&q.hits, 8 * hits}, {&q.counts, 4 * hits / groupHits}, {&q.limits, 4 * batch}, {&q.terms, 16 * batch},
		{&q.packed.units, padded * q.slots.chunks * chunkBytes / tileVectors}, {&q.packed.norms, 8 * batch},
		{&q.overflowed, 4 * batch}, {&q.status, 16},
		{&q.uploaded, batch * q.queries.RowBytes() * flag(q.queries.values == 0)},
		{&q.bestRows, 4 * batch * q.k}, {&q.bestKeys, 8 * batch * q.k},
		{&q.spill, 16 * q.settleRoom() * parallel.RoundUp(batch, settleWarps) * flag(q.settleRoom() > sharedRoom)},
		{&q.found, foundBytes * hits * flag(q.k == 0)},
	}
}

// allocate takes scratch memory for the largest batch that there is room for.
func (q *search) allocate() {
	const sample = 1 << 10
	perQuery := q.scratchFor(sample, sample*q.layoutFor(1).hits()).bytes() / sample
	wave := q.s.Device().Multiprocessors * ringRowTiles * tileVectors
	for budget := maxSearchBytes; q.storage == 0 && q.s.Err() == nil; budget /= 2 {
		if q.batch = max(1, min(budget/perQuery, q.queries.Rows)); q.batch < q.queries.Rows && q.batch > wave {
			q.batch -= q.batch % wave
		}
		splits := q.splitsFor(q.batch, func(splits int) bool {
			return q.scratchFor(q.batch, q.batch*q.layoutFor(splits).hits()).bytes() <= budget
		})
		q.hitRoom = q.batch * q.layoutFor(splits).hits()
		parts := q.scratchFor(q.batch, q.hitRoom)
		if budget/perQuery > tileVectors/4 {
			q.storage = parts.place(q.s.AllocSpare(parts.bytes()))
		} else {
			q.storage = parts.alloc(q.s) // with fewer, streaming the index is the better way out
		}
	}
}
