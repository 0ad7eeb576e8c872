// Package collection is a set of vectors that changes while it is searched, as a log-structured merge tree (O'Neil and
// others, 1996). docs/collections.md describes it.
//
// Vectors lie in a small write buffer and in a few immutable segments. A change makes a new snapshot of those, and
// queries read whichever snapshot is current, so they take no lock.
package collection

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/batch"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// ID is the types that name vectors.
type ID interface {
	~string | ~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64
}

// Sizes is the type of [Limits].
type Sizes struct {
	BufferRows, BufferValues int // the most in the write buffer, which every query measures in full
	ApproximateRows          int // the fewest in a segment that repay calibrating an inverted file
	Segments                 int // from which a change that would add one waits for a merge
}

// Limits is the sizes that new collections get. Tests lower them.
var Limits = Sizes{BufferRows: 1024, BufferValues: 1 << 18, ApproximateRows: 1 << 14, Segments: 24}

// Settings is a collection's settings, which have been checked.
type Settings struct {
	ivf.Settings
	Cols int
}

// Collection is safe for concurrent use.
type Collection[K ID] struct {
	Settings
	limits  Sizes
	current atomic.Pointer[snapshot[K]] // nil after Close
	batches batch.Merger[batchKey[K], Found[K]]

	changing chan struct{} // a lock that takes changes in turn, and that a cancelled one can stop waiting for
	mutex    sync.Mutex    // held briefly, to replace the snapshot or to change a merge
	merges   []*merge[K]   // that are running
	merged   chan struct{} // closed and replaced whenever a merge ends

	pending  sync.WaitGroup        // the merges that are running, and the snapshots that are in use
	freeErr  atomic.Pointer[error] // the first failure to free an index, for Close to report
	closeErr func() error
}

// New returns an empty collection.
func New[K ID](s Settings) *Collection[K] {
	c := &Collection[K]{Settings: s, limits: Limits, changing: make(chan struct{}, 1), merged: make(chan struct{})}
	c.Filters = true // deletions need the efforts for filters too
	c.limits.BufferRows = max(1, min(Limits.BufferRows, Limits.BufferValues/s.Cols))
	c.closeErr = sync.OnceValue(c.close)
	c.publish(&snapshot[K]{})
	return c
}

type closedError struct{}

func (closedError) Error() string { return "the collection is closed" }
func (closedError) Unwrap() error { return data.ErrClosed }

// ErrClosed is the use of a collection after Close.
var ErrClosed error = closedError{}

// Check returns the error that any call under ctx would begin with.
func (c *Collection[K]) Check(ctx context.Context) error {
	switch {
	case c == nil:
		return fmt.Errorf("%w: make the collection with NewCollection or LoadCollection", data.ErrNotFitted)
	case ctx == nil:
		return valid.ErrNilContext
	case c.current.Load() == nil:
		return ErrClosed
	default:
		return ctx.Err()
	}
}

// contents returns the current snapshot for reading its vectors, but not for searching. It is empty after Close.
func (c *Collection[K]) contents() *snapshot[K] {
	if c != nil {
		if s := c.current.Load(); s != nil {
			return s
		}
	}
	return &snapshot[K]{}
}

// Len returns the number of vectors.
func (c *Collection[K]) Len() int { return c.contents().len() }

// Get returns a copy of a vector.
func (c *Collection[K]) Get(id K) ([]float32, bool) {
	s := c.contents()
	if at, ok := s.buffer.find(id); ok {
		return slices.Clone(s.buffer.values[int(s.buffer.order[at])*c.Cols:][:c.Cols]), true
	}
	for _, p := range s.parts {
		if row, ok := slices.BinarySearch(p.ids, id); ok && p.live.Has(row) {
			return slices.Clone(p.vector(row)), true
		}
	}
	return nil, false
}

// IDs visits the ids that there are when the loop begins.
func (c *Collection[K]) IDs() iter.Seq[K] {
	return func(yield func(K) bool) {
		s := c.contents()
		for _, p := range s.parts {
			for row, id := range p.ids {
				if p.live.Has(row) && !yield(id) {
					return
				}
			}
		}
		for _, row := range s.buffer.order {
			if !yield(s.buffer.ids[row]) {
				return
			}
		}
	}
}

// MeasuredRecall returns the least of the segments' recalls, or 0 after Close.
func (c *Collection[K]) MeasuredRecall() float64 {
	if c == nil || c.current.Load() == nil {
		return 0
	}
	recall := 1.0
	for _, p := range c.contents().parts {
		recall = min(recall, p.index.File().MeasuredRecall(c.K))
	}
	return recall
}

// Placement returns where the largest segment's index is.
func (c *Collection[K]) Placement() accel.Placement {
	placement, most := unindexed, 0
	for _, p := range c.contents().parts {
		if len(p.ids) > most {
			placement, most = p.index.placement, len(p.ids)
		}
	}
	return placement
}

// Close stops the merges, waits for the searches that are running, and frees the indexes.
func (c *Collection[K]) Close() error {
	if c == nil {
		return nil
	}
	return c.closeErr()
}

func (c *Collection[K]) close() error {
	c.mutex.Lock()
	c.publish(nil)
	for _, m := range c.merges {
		m.cancel()
	}
	c.mutex.Unlock()
	c.pending.Wait()
	if err := c.freeErr.Load(); err != nil {
		return *err
	}
	return nil
}

// change runs a change in its turn.
func (c *Collection[K]) change(ctx context.Context, apply func() error) error {
	select {
	case c.changing <- struct{}{}:
		defer func() { <-c.changing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := c.Check(ctx); err != nil {
		return err
	}
	return apply()
}

// free closes an index that no call is left to report a failure of.
func (c *Collection[K]) free(x *index) {
	if err := x.Close(); err != nil {
		c.freeErr.CompareAndSwap(nil, &err)
	}
	close(x.freed)
}
