package memres

import (
	"fmt"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
)

// ledger lists a resource's outstanding allocations, so that a wrong release is refused before
// it can spoil a count or free another owner's memory.
type ledger struct {
	mutex sync.Mutex
	live  map[Pointer]entry
}

type entry struct {
	bytes   int
	device  *cuda.Device
	callers []uintptr // noted by Tracking only
}

func (l *ledger) add(p Pointer, e entry) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.live == nil {
		l.live = map[Pointer]entry{}
	}
	l.live[p] = e
}

// remove must come before the memory is freed, since its address may at once be handed out again.
func (l *ledger) remove(p Pointer, bytes int, stream *Stream) (*cuda.Stream, error) {
	s, err := stream.open()
	if err != nil {
		return nil, err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch e, ok := l.live[p]; {
	case !ok:
		return nil, fmt.Errorf("memres: cannot free %#x: it is already free, or did not come from this resource", uintptr(p))
	case e.bytes != bytes:
		return nil, fmt.Errorf("memres: cannot free %#x as %d bytes: it has %d", uintptr(p), bytes, e.bytes)
	case e.device.Ordinal != s.Device().Ordinal:
		return nil, fmt.Errorf("memres: cannot free %#x on a stream of GPU %d: it is on GPU %d",
			uintptr(p), s.Device().Ordinal, e.device.Ordinal)
	}
	delete(l.live, p)
	return s, nil
}
