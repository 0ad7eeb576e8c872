package memres

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Pinned is page-locked host memory. A matrix that views its [Pinned.Slice] is uploaded straight from
// it, with no staging copy. Locking is slow and keeps the pages from being swapped, so
// fill one buffer many times.
type Pinned[T float32 | float64] struct {
	values []T
	pages  *cuda.HostRange // nil without a GPU
}

// NewPinned returns a buffer of length zeros that every GPU can copy from. Locking needs a context,
// which is made on the device with this ordinal. On a machine with no usable GPU the buffer is
// ordinary memory, so that the same program runs there.
func NewPinned[T float32 | float64](length, device int) (*Pinned[T], error) {
	size := int(unsafe.Sizeof(T(0)))
	if length < 1 || length > maxRequest/size {
		return nil, fmt.Errorf("memres: cannot pin %d values; the length must be from 1 to %d", length, maxRequest/size)
	}
	if _, err := cuda.Lookup(0); err != nil {
		logging.Logger().Info("gpuaccel: host memory is not pinned", "reason", err)
		return &Pinned[T]{values: make([]T, length)}, nil
	}
	d, err := cuda.Lookup(device)
	if err != nil {
		return nil, err
	}
	// Go's memory rather than the driver's, so that a slice which outlives Close is still valid.
	memory := wholePages(length * size)
	pages, err := d.LockPages(memory)
	if err != nil {
		return nil, fmt.Errorf("memres: cannot pin %d bytes of host memory: %w", len(memory), err)
	}
	p := &Pinned[T]{values: unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), length), pages: pages}
	runtime.AddCleanup(p, func(pages *cuda.HostRange) { _ = pages.Close() }, pages)
	return p, nil
}

// wholePages allocates memory that shares no page with another object, since the driver refuses to lock a page twice.
func wholePages(bytes int) []byte {
	page := os.Getpagesize()
	bytes = parallel.RoundUp(bytes, page)
	memory := make([]byte, bytes+page)
	skip := int(-uintptr(unsafe.Pointer(&memory[0])) % uintptr(page))
	return memory[skip:][:bytes]
}

// Slice returns the buffer's values, to fill and to pass to data.FromSlice.
func (p *Pinned[T]) Slice() []T { return orZero(p).values }

// Close unlocks the memory, once any upload from it has finished. The values stay valid, as
// ordinary memory. Closing again does nothing.
func (p *Pinned[T]) Close() error {
	if p == nil || p.pages == nil {
		return nil
	}
	return p.pages.Close()
}
