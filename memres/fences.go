package memres

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
)

// fences orders the reuse of freed memory between the streams of one device, with CUDA events. The pool is not told
// when a stream closes, so streams share a fixed number of events: a new one takes over the least recently used.
type fences struct {
	slots [16]fence
	clock uint64
}

// fenceSet has a bit for each slot whose event must be reached before a block is reused.
type fenceSet uint16

// fence is an event, and the streams that are known to be ordered after it. The driver may give a new stream the
// handle of a closed one. That does no harm, since closing or recycling a stream waits for its work.
type fence struct {
	event      *cuda.Event
	recordedOn uintptr
	awaitedBy  uintptr // the last stream to wait for this record
	used       uint64
}

// mark returns the fence that stands for the work queued on the stream so far.
func (f *fences) mark(s *cuda.Stream) (fenceSet, error) {
	index := 0
	for i, slot := range f.slots {
		if slot.recordedOn == s.Handle() {
			index = i
			break
		}
		if slot.used < f.slots[index].used {
			index = i
		}
	}
	f.clock++
	if f.slots[index].record(s, f.clock) != nil {
		return 0, s.Synchronize() // finished work needs no fence
	}
	return 1 << index, nil
}

func (f *fence) record(s *cuda.Stream, now uint64) (err error) {
	if f.event == nil {
		f.event, err = s.Device().NewEvent()
	} else {
		err = f.await(s) // so that the new record also stands for the old one
	}
	if err == nil {
		err = s.Record(f.event)
	}
	if err == nil {
		f.recordedOn, f.awaitedBy, f.used = s.Handle(), 0, now
	}
	return err
}

// await holds the stream's later work until the fences in the set have been reached.
func (f *fences) await(s *cuda.Stream, set fenceSet) error {
	for i := range f.slots {
		if set&(1<<i) != 0 {
			if err := f.slots[i].await(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fence) await(s *cuda.Stream) error {
	if f.recordedOn == s.Handle() || f.awaitedBy == s.Handle() {
		return nil
	}
	if err := s.Await(f.event); err != nil {
		return err
	}
	f.awaitedBy = s.Handle()
	return nil
}

// drain waits for every fence and destroys the events, which invalidates every fenceSet.
func (f *fences) drain() error {
	var err error
	for _, slot := range f.slots {
		if slot.event != nil {
			err = errors.Join(err, slot.event.Synchronize(), slot.event.Close())
		}
	}
	*f = fences{}
	return err
}
