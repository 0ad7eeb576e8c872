// Package launch is what every operation needs to launch its kernels: the shapes of grids, and memory for
// their arrays and results. Its headers are what every CUDA source needs.
package launch

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Counts of threads.
const (
	WarpThreads  = 32
	QuadThreads  = 4
	BlockThreads = 256 // of the grid-stride kernels
)

// PortableOnly lets tests run the portable kernels on a device that has faster ones of its own.
var PortableOnly bool

// GridStride is the grid for a grid-stride kernel that can use this many threads. It has at most a few
// blocks for each that the device runs at once.
func GridStride(s *gpu.Session, threads int) cuda.Grid {
	return cuda.Grid{Blocks: min(parallel.CeilDiv(threads, BlockThreads), 12*s.Device().Multiprocessors), Threads: BlockThreads}
}

// Threads is the least grid with count threads, in blocks of perBlock.
func Threads(count, perBlock int) cuda.Grid {
	return cuda.Grid{Blocks: parallel.CeilDiv(count, perBlock), Threads: perBlock}
}

// Warps is the least grid with count warps, in blocks of perBlock.
func Warps(count, perBlock int) cuda.Grid {
	return cuda.Grid{Blocks: parallel.CeilDiv(count, perBlock), Threads: perBlock * WarpThreads}
}

// Flag is a bool as a kernel takes it: 1 or 0.
func Flag(set bool) int {
	if set {
		return 1
	}
	return 0
}
