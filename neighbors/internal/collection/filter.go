package collection

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Filter is the ids that a search may return. It remembers its rows of each segment that it meets. Nil allows every id.
type Filter[K ID] struct {
	ids    []K // sorted; unused if there is a predicate
	allows func(K) bool

	mutex sync.Mutex
	memos map[weak.Pointer[segment[K]]]*memo // weak, so that an idle filter does not keep merged segments in memory
}

// Listing returns the filter of some ids.
func Listing[K ID](ids []K) *Filter[K] { return &Filter[K]{ids: sortedSet(ids)} }

// Asking returns the filter of a predicate.
func Asking[K ID](allows func(K) bool) *Filter[K] { return &Filter[K]{allows: allows} }

func (f *Filter[K]) has(id K) bool {
	if f.allows != nil {
		return f.allows(id)
	}
	_, ok := slices.BinarySearch(f.ids, id)
	return ok
}

// inBuffer returns the allowed rows of the buffer, by id.
func (f *Filter[K]) inBuffer(b *buffer[K]) (rows []int32) {
	if f == nil {
		return b.order
	}
	for _, row := range b.order {
		if f.has(b.ids[row]) {
			rows = append(rows, row)
		}
	}
	return rows
}

// selection is the rows of a segment that are live and allowed. It is immutable.
type selection struct {
	version int // the count of live rows that it was made for
	count   int
	listed  []int32    // if they are few
	allowed ops.RowSet // otherwise
	scope   *ops.Scope // of allowed, if the segment has an inverted file
}

// sparsity is the segment's rows for each that is selected, from which a list of them is smaller than a set. So few are always
// quicker to measure than to probe for.
const sparsity = 32

// memo is what one filter has selected in one segment. Live rows only die, so a later version of the segment needs no
// new evaluation of the filter.
type memo struct {
	selecting chan struct{} // a lock that a cancelled query can stop waiting for
	oldest    *selection
	latest    atomic.Pointer[selection]
}

func newMemo() memo { return memo{selecting: make(chan struct{}, 1)} }

func (f *Filter[K]) memoOf(s *segment[K]) *memo {
	if f == nil {
		return &s.unfiltered
	}
	key := weak.Make(s)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.memos == nil {
		f.memos = map[weak.Pointer[segment[K]]]*memo{}
	}
	if f.memos[key] == nil {
		maps.DeleteFunc(f.memos, func(s weak.Pointer[segment[K]], _ *memo) bool { return s.Value() == nil })
		f.memos[key] = new(newMemo())
	}
	return f.memos[key]
}

// inPart returns the allowed rows of a part.
func (f *Filter[K]) inPart(ctx context.Context, p *part[K]) (*selection, error) {
	m := f.memoOf(p.segment)
	if s := m.latest.Load(); s != nil && s.version == p.count {
		return s, nil
	}
	select {
	case m.selecting <- struct{}{}:
		defer func() { <-m.selecting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	latest := m.latest.Load()
	if latest != nil && latest.version == p.count {
		return latest, nil
	}
	if m.oldest == nil || m.oldest.version < p.count {
		oldest, err := f.evaluate(ctx, p)
		if err != nil {
			return nil, err
		}
		m.oldest = oldest
	}
	s := m.oldest.narrow(p.live, p.count, len(p.ids))
	if file := p.index.File(); file != nil && s.allowed != nil && s.count < len(p.ids) {
		if latest != nil && latest.scope != nil {
			s.scope = file.Rescope(latest.scope, s.allowed)
		} else {
			s.scope = file.NewScope(s.allowed)
		}
	}
	if latest == nil || p.count < latest.version {
		m.latest.Store(s)
	}
	return s, nil
}

// evaluate applies the filter to a part. A predicate hears only of live rows, since a program may have forgotten the others.
func (f *Filter[K]) evaluate(ctx context.Context, p *part[K]) (*selection, error) {
	s := &selection{version: p.count}
	switch {
	case f == nil:
		s.version, s.allowed = len(p.ids), ops.AllRows(len(p.ids))
		return s, nil
	case f.allows == nil:
		s.listed = p.find(f.ids)
	default:
		for row, id := range p.ids {
			if row%4096 == 0 && ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if p.live.Has(row) && f.allows(id) {
				s.listed = append(s.listed, int32(row))
			}
		}
	}
	if sparsity*len(s.listed) > len(p.ids) {
		s.allowed = ops.NoRows(len(p.ids))
		for _, row := range s.listed {
			s.allowed.Add(int(row))
		}
		s.listed = nil
	}
	return s, nil
}

// narrow returns the selection in the same or a later version of a segment of so many rows.
func (s *selection) narrow(live ops.RowSet, version, rows int) *selection {
	n := &selection{version: version, listed: s.listed, allowed: s.allowed}
	switch {
	case version == s.version:
	case s.allowed == nil:
		n.listed = slices.DeleteFunc(slices.Clone(s.listed), func(row int32) bool { return !live.Has(int(row)) })
	default:
		n.allowed = slices.Clone(s.allowed)
		for i, word := range live {
			n.allowed[i] &= word
		}
	}
	if n.count = len(n.listed) + n.allowed.Len(); n.allowed != nil && sparsity*n.count <= rows {
		n.listed, n.allowed = n.allowed.First(n.count), nil
	}
	return n
}
