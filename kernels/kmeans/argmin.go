package kmeans

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/distance"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// argmin labels a quantised block's rows with their nearest centres, as argmin.cu explains.
// scratch has 8 bytes for each row, and 8 more.
func (r *rows) argmin(b input.Block, exactCenters cuda.Ptr, centers distance.QuantizedCentersParam, scratch, labels cuda.Ptr) {
	s, quantized, multiprocessors := r.s, r.quantized.Slice(0, b.Rows), r.s.Device().Multiprocessors
	ambiguous := ambiguousRowsParam{List: scratch.Add(8), Capacity: b.Rows, Counts: scratch}
	s.Fill(ambiguous.Counts, 0, 8)
	switch {
	case distance.SuitsRing(s.Device(), argminHopperKernel, centers.Count):
		launchArgminHopper(s, distance.RingGrid(s, b.Rows, 1), argminHopperArgs{Rows: quantized, Centers: centers, Labels: labels, Ambiguous: ambiguous})
	case centers.Count <= distance.TileVectors && centers.Chunks <= 2:
		grid, launcher := launch.Threads(b.Rows, 128), launchArgminFew1
		if centers.Chunks == 2 {
			launcher = launchArgminFew2
		}
		grid.Blocks = min(grid.Blocks, (4-centers.Chunks)*multiprocessors) // as many as are resident at once
		launcher(s, grid, argminFewArgs{Rows: quantized, Centers: centers, Labels: labels, Ambiguous: ambiguous})
	default:
		grid, split := distance.Grid(b.Rows, centers)
		launcher := distance.ByChunks(centers.Chunks, launchArgmin1, launchArgmin2, launchArgmin3, launchArgmin4, launchArgminWide)
		launcher(s, grid, argminArgs{Rows: quantized, Centers: centers, Split: split, Labels: labels, Ambiguous: ambiguous})
	}
	// Rows with many candidates are usually too few to fill the device. So latency is what counts, and a block
	// has as many warps as can share the centres.
	const rowsPerBlock, centersPerStep, maxWarps = 32, 32, 12
	warps := min(parallel.CeilDiv(centers.Count, centersPerStep), maxWarps)
	grid := cuda.Grid{Blocks: min(parallel.CeilDiv(b.Rows, rowsPerBlock), maxWarps/warps*multiprocessors), Threads: warps * launch.WarpThreads}
	launchRerank(s, grid, rerankArgs{Rows: b.Param(), Quantized: quantized, ExactCenters: exactCenters, Centers: centers, Ambiguous: ambiguous, Labels: labels})
}
