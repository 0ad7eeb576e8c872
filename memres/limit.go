package memres

import (
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
)

// Limit refuses, with an [*OutOfMemoryError], to have more than this many bytes allocated at once
// on any one device. It counts the requested sizes.
func Limit(upstream Resource, bytes int) Resource {
	if bytes < 0 {
		return misconfigured("Limit was given %d bytes; it must be at least 0", bytes)
	}
	return &limited{upstream: required(upstream, "Limit"), limit: bytes}
}

type limited struct {
	upstream Resource
	limit    int
	budget   budget
	ledger   ledger
}

func (r *limited) Allocate(bytes int, stream *Stream) (Pointer, error) {
	s, err := checkRequest(bytes, stream)
	if err != nil {
		return 0, err
	}
	if err := r.budget.charge(s.Device(), bytes, r.limit, "memres.Limit"); err != nil {
		return 0, err
	}
	p, err := r.upstream.Allocate(bytes, stream)
	if err != nil {
		r.budget.refund(s.Device(), bytes)
		return 0, err
	}
	r.ledger.add(p, entry{bytes: bytes, device: s.Device()})
	return p, nil
}

func (r *limited) Deallocate(p Pointer, bytes int, stream *Stream) error {
	s, err := r.ledger.remove(p, bytes, stream)
	if err != nil {
		return err
	}
	defer r.budget.refund(s.Device(), bytes)
	return r.upstream.Deallocate(p, bytes, stream)
}

// budget counts the bytes in use on each device.
type budget struct {
	mutex sync.Mutex
	used  map[*cuda.Device]int
}

func (b *budget) charge(device *cuda.Device, bytes, limit int, setBy string) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if used := b.used[device]; bytes > limit-used {
		return overLimit(device.Ordinal, bytes, setBy, limit, used)
	}
	if b.used == nil {
		b.used = map[*cuda.Device]int{}
	}
	b.used[device] += bytes
	return nil
}

func (b *budget) refund(device *cuda.Device, bytes int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.used[device] -= bytes
}
