// Package memres decides where device memory comes from. Every device byte that the library uses
// is taken from a [Resource], in the manner of RMM:
//
//	memres.SetCurrent(memres.Async())
package memres

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/cuda"
)

// Pointer is an address in device memory: a CUdeviceptr.
type Pointer uintptr

// Alignment divides every address that a [Resource] returns.
const Alignment = 256

// Resource hands out device memory. It must be safe for concurrent use.
type Resource interface {
	// Allocate returns at least one byte, aligned to [Alignment], on the stream's device. The memory
	// may be used by work queued on the stream from now on, and elsewhere once the stream has been
	// synchronized. Lack of memory is an [*OutOfMemoryError].
	Allocate(bytes int, stream *Stream) (Pointer, error)

	// Deallocate takes back what Allocate returned for that many bytes. Work already queued on the
	// stream may still use the memory.
	Deallocate(p Pointer, bytes int, stream *Stream) error
}

// ErrOutOfMemory matches every [*OutOfMemoryError] with [errors.Is].
var ErrOutOfMemory = errors.New("out of device memory")

// OutOfMemoryError is a request that a [Resource] could not meet.
type OutOfMemoryError struct {
	Device int // the device's ordinal
	Bytes  int // the size asked for
}

func (e *OutOfMemoryError) Error() string {
	return fmt.Sprintf("%v: GPU %d cannot provide %d more bytes", ErrOutOfMemory, e.Device, e.Bytes)
}

// Unwrap returns [ErrOutOfMemory].
func (e *OutOfMemoryError) Unwrap() error { return ErrOutOfMemory }

var current atomic.Pointer[Resource]

// Current returns the resource that new calls allocate from. Until one is set, that is [Default],
// or [Async] once acceleration is installed.
func Current() Resource {
	if r := current.Load(); r != nil {
		return *r
	}
	return unchosen()
}

// CurrentFor returns the resource that a call with this context uses on a device.
func CurrentFor(_ context.Context, _ int) Resource { return Current() }

// SetCurrent makes later calls allocate from r; nil undoes the choice. Memory that is already out
// goes back to the resource that made it.
func SetCurrent(r Resource) {
	if r == nil {
		current.Store(nil)
		return
	}
	current.Store(&r)
}

// allocate runs a driver allocation between the checks that every resource shares.
func allocate(bytes int, stream *Stream, from func(*cuda.Stream) (cuda.Ptr, error)) (Pointer, error) {
	if bytes < 1 {
		return 0, fmt.Errorf("memres: cannot allocate %d bytes; the size must be at least 1", bytes)
	}
	s, err := stream.open()
	if err != nil {
		return 0, err
	}
	p, err := from(s)
	if cuda.IsOutOfMemory(err) {
		return 0, &OutOfMemoryError{Device: stream.Device(), Bytes: bytes}
	}
	return Pointer(p), err
}
