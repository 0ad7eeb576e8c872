// Package memres decides where device memory comes from. Every device byte that the library uses
// is taken from a [Resource], in the manner of RMM:
//
//	memres.SetCurrent(memres.Async())
package memres

import (
	"fmt"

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

// checkRequest makes the checks that every Allocate shares.
func checkRequest(bytes int, stream *Stream) (*cuda.Stream, error) {
	if bytes < 1 {
		return nil, fmt.Errorf("memres: cannot allocate %d bytes; the size must be at least 1", bytes)
	}
	return stream.open()
}

// broken stands for a resource with a bad setting. Constructors return no error, so that they nest.
type broken struct{ err error }

func (b broken) Allocate(int, *Stream) (Pointer, error) { return 0, b.err }
func (b broken) Deallocate(Pointer, int, *Stream) error { return b.err }

func misconfigured(format string, args ...any) Resource {
	return broken{fmt.Errorf("memres: "+format, args...)}
}

func required(upstream Resource, adaptor string) Resource {
	if upstream == nil {
		return misconfigured("%s was given a nil upstream resource", adaptor)
	}
	return upstream
}

// allocate runs a driver allocation between the checks that every resource shares.
func allocate(bytes int, stream *Stream, from func(*cuda.Stream) (cuda.Ptr, error)) (Pointer, error) {
	s, err := checkRequest(bytes, stream)
	if err != nil {
		return 0, err
	}
	p, err := from(s)
	if cuda.IsOutOfMemory(err) {
		return 0, &OutOfMemoryError{Device: stream.Device(), Bytes: bytes}
	}
	return Pointer(p), err
}
