// Package ward is Ward's linkage in linear memory.
//
// Ward's cost is reducible: when two clusters that are each other's nearest merge, the result is no nearer to a third than
// both were. So all such reciprocal pairs can merge at once, and give the tree that the cheapest merge at a time would (Bruynooghe, 1977).
//
// Reducibility also spares most searches. A search gives a cluster a few candidates, and a bound on the cost of the rest. The
// bound holds for whatever the rest merge into. So while any candidate, or what it has become, costs no more than the bound,
// the nearest is known. Rounds of merges go on until no pair is known to be reciprocal, and each touches only the clusters
// that merged and those whose nearest did. Then one search serves all the clusters whose lists have run out.
package ward

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// merge has the size of the cluster that it makes, by which it sorts after any of equal height that it depends on.
type merge struct {
	ops.Merge
	size int32
}

// Merges returns the merges of at least two rows, from the lowest up. It calls report with the merges so far.
func Merges(ctx context.Context, op ops.Ward, report func(merges int)) ([]ops.Merge, error) {
	c, rows, merges, err := start(ctx, op.Rows)
	if err != nil {
		return nil, err
	}
	f := newForest(ctx, c, rows, merges)
	if err := f.mergeAll(op.Open(c, f.team), report); err != nil {
		return nil, err
	}
	err = parallel.Sort(ctx, f.merges, func(a, b merge) int {
		if a.Height != b.Height {
			return cmp.Compare(a.Height, b.Height)
		}
		return cmp.Or(int(a.size-b.size), int(a.A-b.A))
	})
	sorted := hostmemory.Make[ops.Merge](len(f.merges))
	for i, m := range f.merges {
		sorted[i] = m.Merge
	}
	return sorted, err
}

const none = -1

// node is the state of the cluster in a slot, apart from its centroid and candidates.
type node struct {
	bound  float64 // no cluster costs less, unless it holds a candidate. No candidate costs more
	height float64 // of its last merge

	nearest int32 // or none, while that is not known
	round   int32 // in which nearest was last set
	parent  int32 // the slot that it merged into

	// The clusters whose nearest this is form a linked list, in no set order.
	firstFollower atomic.Int32
	nextFollower  int32
}

// forest is the clusters so far.
type forest struct {
	*ops.Centroids
	ctx   context.Context
	team  *parallel.Team
	rows  []int32 // by slot: the anchor's
	nodes []node
	lists []ops.Candidates

	merges  []merge
	live    []int32 // slots, as of the last search
	updated []int32 // the slots whose nearest was set in this round
	rounds  int32
	workers []worker

	// For search.
	queries      []int32
	found        []ops.Candidates
	mergesBefore int
}

// worker is one goroutine's scratch and results.
type worker struct {
	costs    ops.Costs
	merges   []merge
	affected []int32
	_        [64]byte // a cache line between workers
}

func newForest(ctx context.Context, c *ops.Centroids, rows []int32, merges []merge) *forest {
	n := len(rows)
	f := &forest{
		Centroids: c, ctx: ctx, team: parallel.NewTeam(), rows: rows, merges: merges, nodes: hugepage.Make[node](n), lists: hugepage.Make[ops.Candidates](n),
		live: hostmemory.Make[int32](n), updated: hostmemory.Make[int32](n), queries: hostmemory.Make[int32](n), mergesBefore: len(merges),
	}
	f.workers = make([]worker, f.team.Size())
	for i := range f.workers {
		f.workers[i].costs = c.NewCosts()
	}
	for slot := range f.live {
		f.live[slot] = int32(slot)
	}
	f.forgetNearest()
	return f
}

// awakeFor is how long the cores wait for the next round. A fit is a thousand short parallel loops, and cores wake one
// after another, so they must not fall asleep during most searches on a GPU.
const awakeFor = 5 * time.Millisecond

func (f *forest) mergeAll(search ops.WardSearch, report func(merges int)) error {
	defer f.team.StayAwake(awakeFor)()
	for len(f.live) > 1 {
		if err := f.search(search); err != nil {
			return err
		}
		for len(f.updated) > 0 {
			if err := f.round(); err != nil {
				return err
			}
		}
		f.live = slices.DeleteFunc(f.live, func(slot int32) bool { return f.Sizes[slot] == 0 })
		report(len(f.merges))
	}
	return nil
}

func (f *forest) forgetNearest() {
	for _, slot := range f.live {
		f.nodes[slot].nearest = none
		f.nodes[slot].firstFollower.Store(none)
	}
}

// eachUpdated visits the updated slots and their places in that list, on every core if there are enough.
func (f *forest) eachUpdated(visit func(w *worker, i int, slot int32)) error {
	block := max(1+1024/(f.Cols+32), len(f.updated)/(16*f.team.Size()))
	return f.team.Blocks(f.ctx, len(f.updated), min(block, 256), func(id, start, end int) {
		for i := start; i < end; i++ {
			visit(&f.workers[id], i, f.updated[i])
		}
	})
}

// setNearest follows a change to a cluster's list.
func (f *forest) setNearest(slot int32) {
	n := &f.nodes[slot]
	if n.nearest, n.round = f.lists[slot][0].Slot, f.rounds; n.nearest != none {
		n.nextFollower = f.nodes[n.nearest].firstFollower.Swap(slot)
	}
}

// round merges the reciprocal pairs, of which one cluster at least was just updated, and updates the clusters that this affects.
func (f *forest) round() error {
	_ = f.eachUpdated(func(w *worker, _ int, a int32) {
		if b := f.nodes[a].nearest; b != none && f.nodes[b].nearest == a && (a < b || f.nodes[b].round != f.rounds) {
			f.merge(w, a, b)
		}
	})
	f.updated = f.updated[:0]
	for i := range f.workers {
		w := &f.workers[i]
		f.merges, f.updated = append(f.merges, w.merges...), append(f.updated, w.affected...)
		w.merges, w.affected = w.merges[:0], w.affected[:0]
	}
	f.rounds++
	return f.eachUpdated(func(w *worker, _ int, slot int32) {
		if former := f.nodes[slot].nearest; f.find(former) == slot {
			f.poolCandidates(w, slot, former)
		} else {
			f.refresh(w, slot)
		}
		f.setNearest(slot)
	})
}

// merge makes one cluster of two, in the slot of the larger.
func (f *forest) merge(w *worker, a, b int32) {
	if cmp.Or(f.Sizes[a]-f.Sizes[b], b-a) < 0 {
		a, b = b, a
	}
	kept, gone, cost := &f.nodes[a], &f.nodes[b], f.lists[a][0].Cost
	m, n := float64(f.Sizes[a]), float64(f.Sizes[b])
	_, offset := f.Row(a)
	share := n / (m + n)
	for col, difference := range w.costs.Difference(b, a) {
		offset[col] += float64(share * difference)
	}
	f.Sizes[a], f.Sizes[b], gone.parent = f.Sizes[a]+f.Sizes[b], 0, a

	// The Lance-Williams update of the two bounds is least for a third cluster of one row.
	kept.bound = float64((m+1)/(m+n+1)*kept.bound) + float64((n+1)/(m+n+1)*gone.bound) - cost/(m+n+1)
	kept.height = max(math.Sqrt(cost), kept.height, gone.height) // which only rounding could make differ from the first
	w.merges = append(w.merges, merge{ops.Merge{Height: kept.height, A: f.rows[a], B: f.rows[b]}, f.Sizes[a]})
	for _, followed := range [...]*node{kept, gone} {
		for slot := followed.firstFollower.Swap(none); slot != none; slot = f.nodes[slot].nextFollower {
			if slot != b {
				w.affected = append(w.affected, slot)
			}
		}
	}
}
