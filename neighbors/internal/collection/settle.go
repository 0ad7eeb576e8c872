package collection

import (
	"context"
)

// Settle waits for the merges that the changes so far call for, or with compact for one of every segment and the buffer.
// Other changes go on meanwhile.
func (c *Collection[K]) Settle(ctx context.Context, compact bool) error {
	var awaited []*merge[K]
	err := c.change(ctx, func() error {
		err := c.commit(ctx, func(next *snapshot[K]) {
			if compact {
				c.flush(next)
				c.startMerge(ctx, next, unlessCompact(next.parts))
			}
		})
		awaited = c.retryMerges(ctx)
		return err
	})
	for _, m := range awaited {
		if err != nil {
			break
		}
		var failure error
		err = c.waitUntil(ctx, func(s *snapshot[K]) bool {
			for !c.isRunning(m) && m.successor != nil {
				m = m.successor
			}
			if failure = nil; s.awaits(m) {
				failure = m.err
			}
			return !c.isRunning(m)
		})
		if err == nil {
			err = failure
		}
	}
	return err
}

// waitUntil tests a condition under the mutex, now and whenever a merge ends.
func (c *Collection[K]) waitUntil(ctx context.Context, isMet func(*snapshot[K]) bool) error {
	for {
		c.mutex.Lock()
		s, merged := c.current.Load(), c.merged
		met := s != nil && isMet(s)
		c.mutex.Unlock()
		switch {
		case s == nil:
			return ErrClosed
		case met:
			return ctx.Err()
		}
		select {
		case <-merged:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
