package launch

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Slab is several device arrays in one allocation, since the driver takes about 0.1 ms over each large one.
type Slab []SlabArray

// SlabArray is one array of a Slab.
type SlabArray struct {
	start *cuda.Ptr
	bytes int
}

// Array returns an array of that size. Placing the slab sets *start.
func Array(start *cuda.Ptr, bytes int) SlabArray { return SlabArray{start, bytes} }

const slabAlignment = 256

// Bytes returns the size of the allocation.
func (arrays Slab) Bytes() (total int) {
	for _, a := range arrays {
		total += parallel.RoundUp(a.bytes, slabAlignment)
	}
	return total
}

// Place sets each array's start within storage, which it returns.
func (arrays Slab) Place(storage cuda.Ptr) cuda.Ptr {
	next := storage
	for _, a := range arrays {
		*a.start, next = next, next.Add(parallel.RoundUp(a.bytes, slabAlignment))
	}
	return storage
}

// Alloc places the arrays in new memory, and returns that. It is also the start of the first.
func (arrays Slab) Alloc(s *gpu.Session) cuda.Ptr { return arrays.Place(s.Alloc(arrays.Bytes())) }
