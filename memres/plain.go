package memres

import "github.com/gpuaccel/gpuaccel/internal/device/cuda"

// Default returns the resource that asks the driver for each allocation (cuMemAlloc). It holds no
// memory between calls, and each release waits for the device.
func Default() Resource { return sharedPlain }

var sharedPlain = &fromDriver{source: plain{}}

type plain struct{}

func (plain) take(s *cuda.Stream, bytes int) (cuda.Ptr, error) { return s.Device().Alloc(bytes) }
func (plain) giveBack(s *cuda.Stream, p cuda.Ptr) error        { return s.Free(p) }
