package ward

import (
	"cmp"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// find returns the live cluster that a slot's has become. Merging by size keeps the path short.
func (f *forest) find(slot int32) int32 {
	for f.Sizes[slot] == 0 {
		slot = f.nodes[slot].parent
	}
	return slot
}

// offer measures a live cluster, and lists it unless the bound covers it.
func (f *forest) offer(w *worker, slot, other int32) {
	n := &f.nodes[slot]
	if c := w.costs.Candidate(slot, other); c.Cost <= n.bound {
		n.bound = min(n.bound, f.lists[slot].Insert(c, slot).Cost)
	}
}

// refresh measures a cluster's first candidate again until it is one that has not changed. The others can wait, since
// their old costs are still lower bounds.
func (f *forest) refresh(w *worker, slot int32) {
	for l := &f.lists[slot]; l[0].Slot != none && l[0].Size != f.Sizes[l[0].Slot]; {
		other := f.find(l[0].Slot)
		copy(l[:], l[1:])
		l[ops.ListLength-1] = ops.NoCandidate
		if !slices.ContainsFunc(l[:], func(c ops.Candidate) bool { return c.Slot == other && c.Size == f.Sizes[other] }) {
			f.offer(w, slot, other)
		}
	}
}

// poolCandidates makes the list of a cluster that has just merged, from its own and that of the one that it absorbed.
func (f *forest) poolCandidates(w *worker, slot, absorbed int32) {
	others := make([]int32, 0, 2*ops.ListLength)
	for _, from := range [...]int32{slot, absorbed} {
		for _, c := range &f.lists[from] {
			if c.Slot == none {
				break
			}
			if other := f.find(c.Slot); other != slot && !slices.Contains(others, other) {
				others = append(others, other)
			}
		}
	}
	f.lists[slot].Clear()
	for _, other := range others {
		f.offer(w, slot, other)
	}
}

// search gives new lists to clusters whose nearest is not known.
func (f *forest) search(search ops.WardSearch) error {
	f.chooseQueries()
	found := f.lists // the first search is of every slot
	if f.rounds > 0 {
		if len(f.found) < len(f.queries) {
			f.found = hugepage.Make[ops.Candidates](len(f.queries))
		}
		found = f.found[:len(f.queries)]
	}
	if err := search.Nearest(found, f.live, f.queries); err != nil {
		return err
	}
	f.updated = f.updated[:len(f.queries)]
	for i, place := range f.queries {
		f.updated[i] = f.live[place]
	}
	f.rounds++
	return f.eachUpdated(func(_ *worker, i int, slot int32) {
		f.lists[slot], f.nodes[slot].bound = found[i], found[i][ops.ListLength-1].Cost
		f.setNearest(slot)
	})
}

// chooseQueries lists the places in live to search from.
//
// Where all the clusters have the same few candidates, as nearly orthogonal rows of unequal length do, a few merges use up
// every list, and to search from all each time would take cubic time. So a search that follows few merges takes only the
// clusters with the least bounds, which merge soonest; and one that follows none takes twice as many as the last.
func (f *forest) chooseQueries() {
	const leastQueries, queriesPerMerge = 64, 16
	most := max(leastQueries, queriesPerMerge*(len(f.merges)-f.mergesBefore))
	if len(f.merges) == f.mergesBefore {
		most = max(most, 2*len(f.queries))
	}
	f.mergesBefore = len(f.merges)
	if f.listUnknown(); len(f.queries) == 0 {
		// Ties that merges made can leave a cycle of nearest clusters. New lists are in one total order, which has none.
		f.forgetNearest()
		f.listUnknown()
	}
	if len(f.queries) <= most {
		return
	}
	slices.SortFunc(f.queries, func(a, b int32) int {
		return cmp.Or(cmp.Compare(f.nodes[f.live[a]].bound, f.nodes[f.live[b]].bound), int(a-b))
	})
	f.queries = f.queries[:most]
	slices.Sort(f.queries)
}

func (f *forest) listUnknown() {
	f.queries = f.queries[:0]
	for place, slot := range f.live {
		if f.nodes[slot].nearest == none {
			f.queries = append(f.queries, int32(place))
		}
	}
}
