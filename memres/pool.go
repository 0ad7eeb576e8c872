package memres

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// A pool doubles as it grows, by at least minGrowth and at most maxGrowth bytes a step.
const (
	minGrowth = 1 << 20
	maxGrowth = 1 << 30
)

// Pool cuts allocations out of large chunks from upstream, and merges neighbours as they are freed.
// On each device it starts with initial bytes when first used, if they can be had, and never holds
// more than maximum. A maximum of zero means none.
//
// It keeps its chunks until [PoolResource.Release], or until it cannot otherwise grow.
func Pool(upstream Resource, initial, maximum int) *PoolResource {
	if initial < 0 || maximum < 0 || maximum > 0 && initial > maximum {
		return &PoolResource{upstream: misconfigured(
			"Pool was given an initial size of %d and a maximum of %d; use 0 <= initial <= maximum, or a maximum of 0 for none",
			initial, maximum)}
	}
	return &PoolResource{upstream: upstream, initial: initial, maximum: maximum}
}

// PoolResource is the [Resource] that [Pool] returns.
type PoolResource struct {
	upstream         Resource
	initial, maximum int
	ledger           ledger
	arenas           sync.Map // *cuda.Device to *arena
}

func (r *PoolResource) arena(device *cuda.Device) *arena {
	a, ok := r.arenas.Load(device)
	if !ok {
		a, _ = r.arenas.LoadOrStore(device, &arena{})
	}
	return a.(*arena)
}

// Allocate implements [Resource].
func (r *PoolResource) Allocate(bytes int, stream *Stream) (Pointer, error) {
	r = orZero(r)
	s, err := checkRequest(bytes, stream)
	if err != nil {
		return 0, err
	}
	if bytes > maxRequest {
		return 0, &OutOfMemoryError{Device: stream.Device(), Bytes: bytes}
	}
	a, size := r.arena(s.Device()), parallel.RoundUp(bytes, Alignment)
	p, err := a.take(size, s)
	if p == 0 && err == nil {
		p, err = r.takeOrGrow(a, size, s)
	}
	if refusal, ok := errors.AsType[*OutOfMemoryError](err); ok {
		reported := *refusal
		reported.Bytes = bytes
		return 0, &reported
	}
	if err != nil {
		return 0, err
	}
	r.ledger.add(p, entry{bytes: bytes, device: s.Device()})
	return p, nil
}

func (r *PoolResource) takeOrGrow(a *arena, size int, s *cuda.Stream) (Pointer, error) {
	a.growing.Lock()
	defer a.growing.Unlock()
	if p, err := a.take(size, s); p != 0 || err != nil {
		return p, err // another goroutine has just grown it
	}
	p, refusal := r.grow(a, size, s)
	if !errors.Is(refusal, ErrOutOfMemory) || r.maximum > 0 && size > r.maximum {
		return p, refusal
	}
	// Upstream may have run a callback that freed a block.
	if p, err := a.take(size, s); p != 0 || err != nil {
		return p, err
	}
	// Releasing idle chunks that are each too small may make room for a larger one.
	released, err := r.releaseIdle(a, s)
	if err != nil {
		return 0, err
	}
	if !released {
		return 0, refusal
	}
	return r.grow(a, size, s)
}

// grow adds a chunk from upstream, and allocates size bytes at its start.
func (r *PoolResource) grow(a *arena, size int, s *cuda.Stream) (Pointer, error) {
	upstream, stream, held := required(r.upstream, "Pool"), (*Stream)(s), a.size()
	step := min(max(held, minGrowth), maxGrowth)
	if held == 0 && r.initial > 0 {
		step = parallel.RoundUp(min(r.initial, maxRequest), Alignment)
	}
	if r.maximum > 0 {
		if size > r.maximum-held {
			return 0, overLimit(stream.Device(), size, "memres.Pool", r.maximum, held)
		}
		step = min(step, (r.maximum-held)/Alignment*Alignment)
	}
	step = max(step, size)
	p, err := upstream.Allocate(step, stream)
	if step > size && errors.Is(err, ErrOutOfMemory) {
		step = size
		p, err = upstream.Allocate(step, stream)
	}
	if err != nil {
		return 0, err
	}
	if p == 0 || p%Alignment != 0 {
		err = fmt.Errorf("memres: the upstream resource %T returned address %#x, which is not a positive multiple of %d",
			upstream, uintptr(p), Alignment)
	} else {
		err = a.add(&chunk{start: p, size: step}, size, s)
	}
	if err != nil {
		return 0, errors.Join(err, upstream.Deallocate(p, step, stream))
	}
	return p, nil
}

// Deallocate implements [Resource].
func (r *PoolResource) Deallocate(p Pointer, bytes int, stream *Stream) error {
	r = orZero(r)
	s, err := r.ledger.remove(p, bytes, stream)
	if err != nil {
		return err
	}
	return r.arena(s.Device()).put(p, parallel.RoundUp(bytes, Alignment), s)
}

// Release gives back to upstream every chunk with no allocation in it: all of them, once everything
// has been freed. The pool stays usable.
func (r *PoolResource) Release() error {
	r = orZero(r)
	var err error
	r.arenas.Range(func(device, a any) bool {
		err = errors.Join(err, r.releaseOn(device.(*cuda.Device), a.(*arena)))
		return true
	})
	return err
}

func (r *PoolResource) releaseOn(device *cuda.Device, a *arena) error {
	if a.size() == 0 {
		return nil
	}
	s, err := device.NewStream()
	if err != nil {
		return err
	}
	_, err = r.releaseIdle(a, s)
	return errors.Join(err, s.Close())
}

func (r *PoolResource) releaseIdle(a *arena, s *cuda.Stream) (released bool, err error) {
	idle, err := a.removeIdle()
	for _, c := range idle {
		err = errors.Join(err, r.upstream.Deallocate(c.start, c.size, (*Stream)(s)))
	}
	return len(idle) > 0, err
}
