package distance

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// NarrowChunks is the most chunks of a row that a main loop keeps in registers.
const NarrowChunks = 4

// ByChunks chooses the launcher for rows of this many chunks, from those of a family that GEMM_KERNELS declares.
func ByChunks[Launcher any](chunks int, one, two, three, four, wide Launcher) Launcher {
	if chunks < 1 || chunks > NarrowChunks {
		return wide
	}
	return [NarrowChunks]Launcher{one, two, three, four}[chunks-1]
}

// Grid returns the grid of a kernel that uses WarpShare, and how many of its warps share each tile of rows.
func Grid(rows int, centers QuantizedCentersParam) (grid cuda.Grid, split int) {
	warps, split := 4, 1
	if centers.Chunks > NarrowChunks {
		// Warps that share a tile of rows read it from memory once between them.
		warps = 8
		for split < 4 && 2*split <= Tiles(centers.Count) {
			split *= 2
		}
	}
	return launch.Warps(Tiles(rows)*split, warps), split
}

// RingRowTiles is the tiles of rows that a block of ring.cuh takes at once.
const RingRowTiles = 3

// SuitsRing reports whether the device has a kernel that RING_KERNEL declares, and whether this many centres fill
// enough of its wide product.
func SuitsRing(device *cuda.Device, kernel cuda.Kernel, centers int) bool {
	return device.Major == 9 && device.Minor == 0 && centers > CenterGroup/2 && !launch.PortableOnly && !device.Lacks(kernel)
}

// RingGrid returns the grid of such a kernel: persistent blocks, at most one for each multiprocessor, each with a
// warpgroup for each tile of rows and one for the producer.
func RingGrid(s *gpu.Session, rows, splits int) cuda.Grid {
	const stages, alignment, warpgroupThreads = 8, 1024, 128 // as in ring.cuh
	return cuda.Grid{
		Blocks:      min(parallel.CeilDiv(Tiles(rows), RingRowTiles)*splits, s.Device().Multiprocessors),
		Threads:     warpgroupThreads * (RingRowTiles + 1),
		SharedBytes: stages*(RingRowTiles+CenterGroup/TileVectors)*chunkBytes + alignment,
	}
}
