package backend

import (
	"sync"

	cpukmeans "github.com/gpuaccel/gpuaccel/fallback/kmeans"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpukmeans "github.com/gpuaccel/gpuaccel/kernels/kmeans"
)

// KMeans returns the operation behind Lloyd's algorithm and k-means++ seeding. An algorithm that calls
// Subset needs it [Op.Unsplit].
func KMeans() Op[ops.KMeans] {
	return Op[ops.KMeans]{GPU: kmeansOnGPU, CPU: cpukmeans.Open, Join: shards.KMeans}
}

// kmeansOnGPU lends the GPU its CPU twin, for the steps that would read streamed rows in random order.
func kmeansOnGPU(s *gpu.Session, rows *matrix.Storage, use func(ops.KMeans) error) error {
	return gpukmeans.Run(s, rows, sync.OnceValues(func() (ops.KMeans, error) {
		dispatch.LogStep(s, "gpuaccel: a step on streamed input runs on the CPU")
		return cpukmeans.Open(s.Context(), rows)
	}), use)
}
