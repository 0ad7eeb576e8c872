package smo

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// empty is a slot with no variable.
const empty = -1

// ranking is the best few variables of a bucket, by a key that descends. The first wins a tie.
type ranking struct {
	keys      [ops.BucketSlots]float64
	variables [ops.BucketSlots]int32
}

func newRanking() (r ranking) {
	for k := range r.keys {
		r.keys[k], r.variables[k] = math.Inf(-1), empty
	}
	return r
}

func (r *ranking) insert(key float64, variable int32) {
	k := len(r.keys) - 1
	for ; k > 0 && key > r.keys[k-1]; k-- {
		r.keys[k], r.variables[k] = r.keys[k-1], r.variables[k-1]
	}
	r.keys[k], r.variables[k] = key, variable
}

// choose fills the slots for a round.
func (o *operation) choose(slots []int32, r *ops.SMORounds, round int) error {
	n := len(r.Rows)
	if r.IsWhole() {
		for k := range slots {
			if slots[k] = int32(k); k >= n {
				slots[k] = empty
			}
		}
		return o.ctx.Err()
	}
	return parallel.Blocks(o.ctx, o.workers(), r.Buckets, 1+r.Buckets*(1<<13)/n, func(_, start, end int) {
		for b := start; b < end; b++ {
			refill(slots[b*ops.BucketSlots:][:ops.BucketSlots], &r.Dual, b*n/r.Buckets, (b+1)*n/r.Buckets, round)
		}
	})
}

// renewedSlots returns the range of each bucket's slots that a round fills.
func renewedSlots(round int) (from, to int) {
	const half = ops.BucketSlots / 2
	if round == 0 {
		return 0, ops.BucketSlots
	}
	from = (round - 1) % 2 * half
	return from, from + half
}

// refill chooses variables from start up to end for the slots of their bucket that this round renews, as ops.SMORounds describes.
// No more than seven others have slots, so the choice is always among the best eight.
func refill(slots []int32, d *ops.Dual, start, end, round int) {
	const last = ops.BucketSlots - 1
	best := [2]ranking{newRanking(), newRanking()}
	for i := start; i < end; i++ {
		up, down := d.Rates(i)
		if up > best[0].keys[last] {
			best[0].insert(up, int32(i))
		}
		if -down > best[1].keys[last] {
			best[1].insert(-down, int32(i))
		}
	}
	from, to := renewedSlots(round)
	renewed := slots[from:to]
	for k := range renewed {
		renewed[k] = empty
	}
	for k := range renewed {
		ranked := best[k%2].variables[:]
		if first := slices.IndexFunc(ranked, func(i int32) bool { return !slices.Contains(slots, i) }); first >= 0 {
			renewed[k] = ranked[first]
		}
	}
}
