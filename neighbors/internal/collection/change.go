package collection

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// Put adds or replaces vectors, of which x has one for each id. A batch that the buffer cannot hold becomes a segment.
func (c *Collection[K]) Put(ctx context.Context, method string, ids []K, x *matrix.Storage) error {
	rows, err := vectorsOf(ctx, x)
	if err != nil {
		return err
	}
	batch, err := sortedCopy(ctx, ids, rows)
	if err != nil {
		return err
	}
	if len(batch.ids) > c.limits.BufferRows {
		return c.putSegment(ctx, method, batch)
	}
	return c.change(ctx, func() error {
		isFull := len(c.contents().buffer.ids)+len(batch.ids) > c.limits.BufferRows
		if isFull {
			if err := c.makeRoom(ctx, len(batch.ids)); err != nil {
				return err
			}
		}
		return c.commit(ctx, func(next *snapshot[K]) {
			if next.remove(batch.ids); isFull {
				c.flush(next)
			}
			next.buffer.add(batch)
		})
	})
}

// putSegment builds the index before it takes its turn, so that other changes do not wait for that.
func (c *Collection[K]) putSegment(ctx context.Context, method string, s *segment[K]) error {
	x, err := c.buildIndex(ctx, method, s.rows)
	if err != nil {
		return err
	}
	err = c.change(ctx, func() error {
		if err := c.makeRoom(ctx, len(s.ids)); err != nil {
			return err
		}
		return c.commit(ctx, func(next *snapshot[K]) {
			next.remove(s.ids)
			next.parts = append(next.parts, s.withIndex(x))
		})
	})
	if err != nil {
		return errors.Join(err, x.Close())
	}
	return nil
}

// Delete removes those that there are of some ids, and returns how many.
func (c *Collection[K]) Delete(ctx context.Context, ids []K) (count int, err error) {
	sorted := sortedSet(ids)
	err = c.change(ctx, func() error {
		return c.commit(ctx, func(next *snapshot[K]) { count = next.remove(sorted) })
	})
	return count, err
}

func sortedSet[K ID](ids []K) []K {
	sorted := slices.Clone(ids)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

// commit edits the contents, and starts the merge that they then call for. All that can fail in a change comes before it.
// The caller has the turn.
func (c *Collection[K]) commit(ctx context.Context, edit func(next *snapshot[K])) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	last := c.current.Load()
	if last == nil {
		return ErrClosed
	}
	next := last.clone()
	edit(next)
	c.startMerge(ctx, next, overdue(next.parts))
	c.publish(next)
	return nil
}

// flush makes a segment of the buffer. That is only a copy: the merge that takes it in builds an index.
func (c *Collection[K]) flush(next *snapshot[K]) {
	if len(next.buffer.order) > 0 {
		s := next.buffer.segment(c.Cols)
		next.parts = append(next.parts, s.withIndex(c.noIndex(s.rows)))
	}
	next.buffer = buffer[K]{}
}

// makeRoom precedes a change that adds a segment. Where changes outrun the merges it waits for one (a write stall), since
// every segment slows the queries.
func (c *Collection[K]) makeRoom(ctx context.Context, rows int) error {
	const maxRows = math.MaxInt32 / 2 // that an index can number, with a buffer to spare
	if c.Len() > maxRows-rows {
		return fmt.Errorf("%w: a collection holds at most %d vectors", data.ErrInvalidInput, maxRows)
	}
	c.retryMerges(ctx)
	return c.waitUntil(ctx, func(s *snapshot[K]) bool { return len(s.parts) < c.limits.Segments || len(c.merges) == 0 })
}
