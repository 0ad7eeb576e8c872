package memres

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/internal/cuda"
)

// Managed returns the resource of unified memory (cuMemAllocManaged), which the driver pages between
// host and device, so that it can exceed the device's size. Wrap it in [Prefetch].
//
// It is tested on a simulated driver, and has not run on hardware.
func Managed() Resource { return managed{} }

type managed struct{ plain }

func (managed) Allocate(bytes int, stream *Stream) (Pointer, error) {
	return allocate(bytes, stream, func(s *cuda.Stream) (cuda.Ptr, error) { return s.Device().AllocManaged(bytes) })
}

// Prefetch moves each allocation of a [Managed] upstream to the device at once, rather than page by
// page as kernels touch it. Memory that cannot be moved is left where it is.
func Prefetch(upstream Resource) Resource { return &prefetch{upstream} }

type prefetch struct{ Resource }

func (r *prefetch) Allocate(bytes int, stream *Stream) (Pointer, error) {
	if r.Resource == nil {
		return 0, errors.New("memres: Prefetch was given a nil upstream resource")
	}
	p, err := r.Resource.Allocate(bytes, stream)
	if err == nil {
		_ = (*cuda.Stream)(stream).Prefetch(cuda.Ptr(p), bytes) // only a hint, and refused for plain memory
	}
	return p, err
}
