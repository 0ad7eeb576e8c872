package ivf

import (
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// key is a score and then a slot, in bits that are ordered as those are. Slots are in order of list and then member, so the
// least keys are the same in whatever order the lists are scanned.
type key uint64

func newKey(score float32, slot int) key {
	return key(ops.OrderedBits32(score+0))<<32 | key(slot) // the sum turns -0 into 0
}

func (k key) slot() uint32 { return uint32(k) }

func (k key) score() float32 { return ops.FromOrderedBits32(uint32(k >> 32)) }

// quota is how many of the least keys are wanted: the fewest whose members' weights reach the budget.
type quota struct {
	budget  int
	members []int32
	weights []uint32 // nil if each weighs 1
}

func (q *quota) weigh(keys []key) (total int) {
	if q.weights == nil {
		return len(keys)
	}
	for _, k := range keys {
		total += int(q.weights[q.members[k.slot()]])
	}
	return total
}

// selection gathers a query's least keys. It lets them pile up and then prunes them, which costs less than a heap.
type selection struct {
	lock    sync.Mutex
	limit   atomic.Uint64 // no greater key is wanted
	keys    []key
	pruneAt int
}

// spareKeys is how many keys gather between prunings, beyond as many as were kept.
const spareKeys = 16

// roomFor returns how many keys a selection of so many can come to hold.
func roomFor(wanted int) int { return 2*wanted + spareKeys + maxOffered }

// reset empties the selection, which then starts in the memory of room.
func (s *selection) reset(room []key) {
	s.keys, s.pruneAt = room[:0], 2*spareKeys
	s.limit.Store(uint64(newKey(float32(math.Inf(1)), 0)))
}

func (s *selection) limitScore() float32 { return key(s.limit.Load()).score() }

// offer enters up to maxOffered keys. Several goroutines may call it at once.
func (s *selection) offer(keys []key, q *quota, scratch *[]key) {
	s.lock.Lock()
	count, limit := len(s.keys), key(s.limit.Load())
	all := slices.Grow(s.keys, len(keys))[:count+len(keys)]
	for _, k := range keys {
		all[count] = k
		count += isUnder(k, limit)
	}
	if s.keys = all[:count]; count >= s.pruneAt {
		s.prune(q, scratch)
	}
	s.lock.Unlock()
}

// prune leaves just the keys that are wanted, roughly in order. It is quickselect, with weights.
func (s *selection) prune(q *quota, scratch *[]key) {
	*scratch = hostmemory.Resize(*scratch, len(s.keys))
	keys, missing := s.keys, q.budget
	// The keys before low are wanted, and those from high on are not.
	for low, high := 0, len(keys); low < high && missing > 0; {
		last := high - 1
		a, b, c := keys[low], keys[(low+last)/2], keys[last]
		pivot := max(min(a, b), min(max(a, b), c))
		keys[low], keys[(low+last)/2] = min(a, b, c), max(a, b, c)
		if high-low == 2 {
			keys[low], pivot = min(a, c), max(a, c)
		}
		at := low + partition(keys[low:last], *scratch, pivot)
		keys[last] = keys[at]
		keys[at] = pivot
		below := q.weigh(keys[low:at])
		if below >= missing {
			high = at
			continue
		}
		if missing, low = missing-below-q.weigh(keys[at:at+1]), at+1; missing <= 0 {
			s.keys = keys[:low]
			s.limit.Store(uint64(pivot))
		}
	}
	s.pruneAt = 2*len(s.keys) + spareKeys
}

// partition moves the keys under the pivot to the front, and returns their number. It has no branch to mispredict, and
// the others go by way of scratch so that no load waits for a store.
func partition(keys, scratch []key, pivot key) (under int) {
	scratch = scratch[:len(keys)]
	for i, k := range keys {
		keys[under], scratch[i-under] = k, k
		under += isUnder(k, pivot)
	}
	copy(keys[under:], scratch)
	return under
}

func isUnder(k, limit key) int {
	_, borrow := bits.Sub64(uint64(k), uint64(limit), 0)
	return int(borrow)
}
