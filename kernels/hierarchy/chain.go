package hierarchy

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/pairwise"
)

// OpenMatrix returns the linkage of a matrix, for the duration of the session. Its distances must fit in device memory.
func OpenMatrix(s *gpu.Session, t *matrix.Storage, metric ops.Metric) ops.MatrixLinkage {
	return matrixLinkage{s, t, metric}
}

type matrixLinkage struct {
	s      *gpu.Session
	rows   *matrix.Storage
	metric ops.Metric
}

func (l matrixLinkage) Merges(linkage ops.Linkage, report func(stage string, done, total int)) ([]ops.Merge, error) {
	const chainThreads, batch = 1024, 8 // as in chain.cu
	s, n := l.s, l.rows.Shape().Rows
	distances, err := pairwise.Distances(s, l.rows, l.metric, func(done, total int) { report(ops.StageDistances, done, total) })
	if err != nil {
		return nil, err
	}
	c := chainParam{Distances: distances.Values, Count: n, Stride: distances.Stride, Linkage: int(linkage)}
	arrays := launch.Slab{
		launch.Array(&c.Made, 4*n), launch.Array(&c.Extra, 4*n), launch.Array(&c.Links, 4*n), launch.Array(&c.Merges, 16*n), launch.Array(&c.Progress, 16),
	}
	arrays.Place(s.Zeroed(arrays.Bytes()))
	grid := cuda.Grid{Blocks: 1, Threads: min(chainThreads, parallel.RoundUp(parallel.CeilDiv(n, batch), launch.WarpThreads))}
	// One multiprocessor has about a fiftieth of the bandwidth, and a step's latency is that of a few thousand more clusters.
	steps := launch.Most(s, launch.Cost{Bytes: 50 * 16 * float64(n+4096)}, 1)
	for done := []int32{0}; int(done[0]) < n-1; report(ops.StageMerges, int(done[0]), n-1) {
		launchFollowChain(s, grid, followChainArgs{C: c, Steps: steps})
		if err := gpu.Get(s, done, c.Progress); err != nil {
			return nil, err
		}
	}
	merges := make([]ops.Merge, n-1)
	err = gpu.Get(s, merges, c.Merges)
	for i := range merges {
		merges[i].Height /= distances.Scale
	}
	return merges, err
}
