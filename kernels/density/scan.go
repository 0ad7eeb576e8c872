package density

import (
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/distance"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
)

// bruteForce scans a whole index through the distance filter; see scan.cu.
type bruteForce struct{ *knn.Index }

func (x bruteForce) search(t *task) error {
	const earlyExitShare = 32 // a search that may exit early scans only one slot in this many
	s, index, listed := x.Session, x.Param(x.All()), ops.ActiveRows(t.active)
	count, end := len(listed), x.Rows
	if t.active == nil {
		count = x.Rows
	}
	if t.Kind == taskKindUnionEarlyExit {
		end = min(parallel.RoundUp(parallel.CeilDiv(end, earlyExitShare), distance.TileVectors), end)
	}
	batch, chunks, queries := x.batchRows(count), index.Slots.Chunks, knn.QueriesParam{Rows: index.Rows}
	defer s.Free(launch.Slab{
		launch.Array(&queries.List, 4*batch), launch.Array(&queries.Quantized.Units, distance.UnitBytes(batch, chunks)),
		launch.Array(&queries.Quantized.Norms, 8*batch), launch.Array(&queries.Terms, 16*batch),
	}.Alloc(s))
	launcher := distance.ByChunks(chunks, launchScanDensity1, launchScanDensity2, launchScanDensity3, launchScanDensity4, launchScanDensityWide)
	for first := 0; first < count && s.Err() == nil; first += batch {
		size := min(batch, count-first)
		s.Upload(queries.List, gpu.Dense(rowsFrom(listed, first, size)))
		queries.Quantized.Count, queries.Quantized.Chunks = size, chunks
		x.QuantizeOwnQueries(index, queries)
		launcher(s, launch.Warps(distance.Tiles(size), 4), scanDensityArgs{Index: index, Queries: queries, Task: t.taskParam, End: end})
	}
	return s.Err()
}

// batchRows returns the rows for each launch: whole waves, which are the rows that fill the device once, and few
// enough that cancellation does not wait long.
func (x bruteForce) batchRows(count int) int {
	const launchProducts = 2e13
	wave := 8 * distance.TileVectors * x.Session.Device().Multiprocessors
	waves := launchProducts / float64(wave) / float64(x.Rows) / float64(x.Cols+distance.ChunkCols)
	return max(1, min(count, wave*int(min(max(waves, 1), 16))))
}

// rowsFrom returns part of a list, where nil lists every row.
func rowsFrom(listed []int32, first, count int) []int32 {
	if listed != nil {
		return listed[first:][:count]
	}
	rows := make([]int32, count)
	for i := range rows {
		rows[i] = int32(first + i)
	}
	return rows
}
