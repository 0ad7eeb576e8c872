package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// slab is several arrays in one allocation, since the driver takes about 0.1 ms over each large one.
type slab []struct {
	start *cuda.Ptr
	bytes int
}

const slabAlignment = 256

func (parts slab) bytes() (total int) {
	for _, part := range parts {
		total += parallel.RoundUp(part.bytes, slabAlignment)
	}
	return total
}

// place sets each array's start within storage, which it returns.
func (parts slab) place(storage cuda.Ptr) cuda.Ptr {
	next := storage
	for _, part := range parts {
		*part.start, next = next, next.Add(parallel.RoundUp(part.bytes, slabAlignment))
	}
	return storage
}

// alloc places the arrays in new memory, and returns that.
func (parts slab) alloc(s *gpu.Session) cuda.Ptr { return parts.place(s.Alloc(parts.bytes())) }
