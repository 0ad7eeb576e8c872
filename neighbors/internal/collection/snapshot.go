package collection

import (
	"slices"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// snapshot is the contents at one time. It is immutable once published. An id is live in at most one of its parts, or in its buffer.
type snapshot[K ID] struct {
	parts  []part[K]
	buffer buffer[K]
	users  atomic.Int64 // the queries, and one for as long as it is current
}

// part is a segment as one snapshot has it.
type part[K ID] struct {
	*segment[K]
	index *index
	live  ops.RowSet // the rows that are neither deleted nor replaced
	count int        // of those. It is positive, and only falls, so it also tells versions of live apart
	merge *merge[K]  // that is to replace the segment, if any
}

func (s *snapshot[K]) len() int {
	count := len(s.buffer.order)
	for _, p := range s.parts {
		count += p.count
	}
	return count
}

// clone returns a snapshot to edit. It shares the sets of live rows and the buffer's arrays.
func (s *snapshot[K]) clone() *snapshot[K] {
	return &snapshot[K]{parts: slices.Clone(s.parts), buffer: s.buffer}
}

// remove deletes those that there are of some sorted ids, and returns how many.
func (s *snapshot[K]) remove(ids []K) int {
	before := s.len()
	s.buffer.remove(ids)
	for i := range s.parts {
		s.parts[i].remove(ids)
	}
	s.parts = slices.DeleteFunc(s.parts, func(p part[K]) bool { return p.count == 0 })
	return before - s.len()
}

func (p *part[K]) remove(ids []K) {
	rows := p.find(ids)
	if len(rows) > 0 {
		p.live, p.count = slices.Clone(p.live), p.count-len(rows)
	}
	for _, row := range rows {
		p.live.Remove(int(row))
	}
}

// find returns the live rows of some sorted, distinct ids, in order. It costs a binary search for each of the ids or
// of the rows, whichever are fewer.
func (p *part[K]) find(ids []K) (rows []int32) {
	few, many, first := ids, p.ids, 0
	isByRow := len(p.ids) < len(ids)
	if isByRow {
		few, many = many, few
	}
	for i, id := range few {
		at, ok := slices.BinarySearch(many[first:], id)
		first += at
		row := first
		if isByRow {
			row = i
		}
		if ok && p.live.Has(row) {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// publish makes a snapshot the current one, or for nil closes the collection. It cancels the merges that are no longer
// wanted. The caller holds the mutex.
func (c *Collection[K]) publish(next *snapshot[K]) {
	if next != nil {
		next.users.Store(1)
		c.pending.Add(1)
		for _, p := range next.parts {
			p.index.users.Add(1)
		}
	}
	last := c.current.Swap(next)
	if last == nil {
		return
	}
	for _, p := range last.parts {
		if p.merge != nil && !p.merge.isDone && !next.awaits(p.merge) {
			p.merge.cancel()
		}
	}
	c.release(last)
}

// awaits reports whether a merge is to replace any of the segments. s may be nil.
func (s *snapshot[K]) awaits(m *merge[K]) bool {
	return s != nil && slices.ContainsFunc(s.parts, func(p part[K]) bool { return p.merge == m })
}

// acquire returns the current snapshot, whose indexes last until it is released. It is nil after Close.
func (c *Collection[K]) acquire() *snapshot[K] {
	for {
		s := c.current.Load()
		if s == nil {
			return nil
		}
		if users := s.users.Load(); users > 0 && s.users.CompareAndSwap(users, users+1) {
			return s
		}
	}
}

func (c *Collection[K]) release(s *snapshot[K]) {
	if s.users.Add(-1) > 0 {
		return
	}
	for _, p := range s.parts {
		if p.index.users.Add(-1) == 0 {
			c.free(p.index)
		}
	}
	c.pending.Done()
}
