package memres

import "github.com/gpuaccel/gpuaccel/internal/cuda"

// Default returns the resource that asks the driver for each allocation (cuMemAlloc). It holds no
// memory between calls, and each release waits for the device.
func Default() Resource { return plain{} }

type plain struct{}

func (plain) Allocate(bytes int, stream *Stream) (Pointer, error) {
	return allocate(bytes, stream, func(s *cuda.Stream) (cuda.Ptr, error) { return s.Device().Alloc(bytes) })
}

func (plain) Deallocate(p Pointer, _ int, stream *Stream) error {
	s, err := stream.open()
	if err != nil {
		return err
	}
	return s.Free(cuda.Ptr(p))
}
