package gpu

import (
	"errors"
	"fmt"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Alloc returns uninitialised memory that lives until Free or the end of the session.
func (s *Session) Alloc(bytes int) cuda.Ptr {
	p, err := s.allocate(bytes)
	for s.err == nil && errors.Is(err, memres.ErrOutOfMemory) && s.Reclaim != nil && s.Reclaim() {
		p, err = s.allocate(bytes)
	}
	s.fail(err)
	return p
}

// AllocSpare is Alloc for memory that the caller can do without. It returns zero if there is none.
func (s *Session) AllocSpare(bytes int) cuda.Ptr {
	p, err := s.allocate(bytes)
	if !errors.Is(err, memres.ErrOutOfMemory) {
		s.fail(err)
	}
	return p
}

// HasRoom reports whether the device has this many bytes to spare.
func (s *Session) HasRoom(bytes int) bool {
	p := s.AllocSpare(bytes)
	s.Free(p)
	return p != 0
}

func (s *Session) allocate(bytes int) (cuda.Ptr, error) {
	if err := s.Err(); err != nil {
		return 0, err
	}
	p, err := s.resource.Allocate(bytes, (*memres.Stream)(s.stream))
	if err != nil {
		return 0, err
	}
	if p != 0 {
		s.held[cuda.Ptr(p)] = bytes
		if s.heldBytes += bytes; s.usage != nil {
			s.usage.PeakBytes = max(s.usage.PeakBytes, s.heldBytes)
		}
	}
	if p == 0 || p%memres.Alignment != 0 {
		return 0, fmt.Errorf("the memory resource %T returned address %#x, which is not a positive multiple of %d",
			s.resource, uintptr(p), memres.Alignment)
	}
	return cuda.Ptr(p), nil
}

// Zeroed is Alloc with every byte zero.
func (s *Session) Zeroed(bytes int) cuda.Ptr {
	p := s.Alloc(bytes)
	s.Fill(p, 0, bytes)
	return p
}

// Free releases allocations once the queued work has finished with them. It ignores zero.
func (s *Session) Free(pointers ...cuda.Ptr) {
	for _, p := range pointers {
		if bytes := s.forget(p); bytes > 0 {
			s.fail(s.resource.Deallocate(memres.Pointer(p), bytes, (*memres.Stream)(s.stream)))
		}
	}
}

func (s *Session) forget(p cuda.Ptr) (bytes int) {
	bytes = s.held[p]
	delete(s.held, p)
	s.heldBytes -= bytes
	return bytes
}

func (s *Session) freeAll() {
	s.Reclaim = nil
	for p := range s.held {
		s.Free(p)
	}
}

// IsOutOfMemory reports whether a resource or the driver refused memory.
func IsOutOfMemory(err error) bool {
	return errors.Is(err, memres.ErrOutOfMemory) || cuda.IsOutOfMemory(err)
}

// StartOver reports whether the session failed for lack of device memory that an attempt with smaller
// blocks might do without. If so, it frees everything and forgets the failure.
func (s *Session) StartOver() bool {
	refusal, isTyped := errors.AsType[*memres.OutOfMemoryError](s.err)
	if !IsOutOfMemory(s.err) {
		return false
	}
	s.err = nil
	s.freeAll()
	if isTyped {
		// If the same request failed last time, smaller blocks do not shrink it. Go on only if it fits by itself.
		if refusal.Bytes == s.lastRefused {
			s.Free(s.Alloc(refusal.Bytes))
		}
		s.lastRefused = refusal.Bytes
	}
	return s.err == nil
}

// Detach waits for the queued work, and lets an allocation outlive the session.
// It goes back to the resource that made it when release is called.
func (s *Session) Detach(p cuda.Ptr) (release func() error, err error) {
	if err := s.Wait(); err != nil {
		return nil, err
	}
	bytes, resource, device := s.forget(p), s.resource, s.Device()
	return func() error {
		return device.Release(func(stream *cuda.Stream) error {
			return resource.Deallocate(memres.Pointer(p), bytes, (*memres.Stream)(stream))
		})
	}, nil
}
