package memres

import "github.com/gpuaccel/gpuaccel/internal/device/cuda"

// Prefetch moves each allocation of a [Managed] upstream to the device at once, rather than page by
// page as kernels touch it. Memory that cannot be moved is left where it is.
func Prefetch(upstream Resource) Resource { return &prefetch{required(upstream, "Prefetch")} }

type prefetch struct{ Resource }

func (r *prefetch) Allocate(bytes int, stream *Stream) (Pointer, error) {
	s, err := checkRequest(bytes, stream)
	if err != nil {
		return 0, err
	}
	p, err := r.Resource.Allocate(bytes, stream)
	if err == nil && s.Device().HasManaged {
		_ = s.Prefetch(cuda.Ptr(p), bytes) // only a hint, and refused for plain memory
	}
	return p, err
}
