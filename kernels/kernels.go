// Package kernels is the GPU back end: CUDA sources, their compiled images, and the code that
// launches them. Package fallback is its twin on the CPU.
//
// It is there for the library's estimators. Its signatures are in internal types, so programs cannot use
// it, and it is outside the promise of docs/compatibility.md.
package kernels

import (
	"context"
	"fmt"
	"sync"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

//go:generate go run -C ../tools ./kernelgen

func kernel(image *string, name string) cuda.Kernel { return cuda.Kernel{Image: image, Name: name} }

// fields is a struct parameter of a kernel, in the order of its declaration in the CUDA source.
type fields = gpu.Struct

const (
	warpThreads  = 32
	quadThreads  = 4
	blockThreads = 256 // of the kernels that stride over their work
)

// spread launches a striding kernel with as many threads as it can use, up to a few for each that
// the device runs at once.
func spread(s *gpu.Session, k cuda.Kernel, threads int, args ...any) {
	s.Launch(k, spreadBlocks(s, threads), blockThreads, args...)
}

func spreadBlocks(s *gpu.Session, threads int) int {
	return min(parallel.CeilDiv(threads, blockThreads), 12*s.Device().Multiprocessors)
}

// flag is a bool as a kernel takes it.
func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// makeAhead starts making host memory for a result. Touching that for the first time can take as long
// as a whole call, so it goes on while the device works.
func makeAhead[T parallel.Label | float32 | float64](n int) func() []T {
	pageValues := 4096 / int(unsafe.Sizeof(T(0)))
	taskValues := 256 * pageValues
	get := sync.OnceValue(func() []T {
		values := make([]T, n)
		_ = parallel.Blocks(context.Background(), min(parallel.Workers(), 4), n, taskValues, func(_, start, end int) {
			for i := start; i < end; i += pageValues {
				values[i] = 0
			}
		})
		return values
	})
	if n > taskValues/4 {
		go get()
	}
	return get
}

// Probe runs a small tensor-core kernel and checks its answer.
func Probe(s *gpu.Session) error {
	const a, b, want = 1.5, -2.0, -48
	got := make([]float32, warpThreads)
	out := s.Alloc(4 * len(got))
	defer s.Free(out)
	s.Launch(kernel(&probeImage, "probe"), 1, warpThreads, a, b, out)
	if err := gpu.Get(s, got, out); err != nil {
		return err
	}
	for _, v := range got {
		if v != want {
			return fmt.Errorf("the test kernel computed %v where %v is right", v, want)
		}
	}
	return nil
}
