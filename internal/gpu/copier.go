package gpu

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/internal/cuda"
)

// copier is one goroutine's share of a transfer: two pinned buffers that it uses in turn.
type copier struct {
	link   *cuda.Stream
	queue  queueCopy
	copied func(stage []byte, offset int)
	slots  [2]slot
	turn   int
}

type slot struct {
	stage        []byte
	crossed      *cuda.Event
	offset, size int // of the piece in flight; size is 0 if there is none
}

func (c *copier) start(offset, size int) (err error) {
	s := &c.slots[c.turn]
	c.turn = 1 - c.turn
	if s.stage == nil {
		if s.stage, err = takeStage(c.link.Device()); err != nil {
			return err
		}
		if s.crossed, err = c.link.Device().NewEvent(); err != nil {
			return err
		}
	}
	if err := c.finish(s); err != nil {
		return err
	}
	if err := errors.Join(c.queue(c.link, s.stage[:size], offset), c.link.Record(s.crossed)); err != nil {
		// No event covers the copy, and its buffer is about to go back.
		return errors.Join(err, c.link.Synchronize())
	}
	s.offset, s.size = offset, size
	return nil
}

func (c *copier) finish(s *slot) error {
	if s.size == 0 {
		return nil
	}
	err := s.crossed.Synchronize()
	c.copied(s.stage[:s.size], s.offset)
	s.size = 0
	return err
}

func (c *copier) close() (err error) {
	for _, s := range []*slot{&c.slots[c.turn], &c.slots[1-c.turn]} {
		if s.crossed != nil {
			err = errors.Join(err, c.finish(s), s.crossed.Close())
		}
		if s.stage != nil {
			returnStage(c.link.Device(), s.stage)
		}
	}
	return err
}
