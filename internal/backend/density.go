package backend

import (
	"context"

	cpudensity "github.com/gpuaccel/gpuaccel/fallback/density"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpudensity "github.com/gpuaccel/gpuaccel/kernels/density"
)

// Density returns the operation behind DBSCAN and HDBSCAN. It does not stream: rows that do not fit on
// the GPU are left to the CPU.
func Density(metric ops.Metric) Op[ops.Density] {
	return Op[ops.Density]{
		Check: func(ctx context.Context, rows *matrix.Storage) error { return CheckScale(ctx, rows, metric) },
		GPU: once(func(s *gpu.Session, rows *matrix.Storage) (ops.Density, error) {
			return gpudensity.Open(s, rows, metric)
		}),
		CPU: func(ctx context.Context, rows *matrix.Storage) (ops.Density, error) {
			return cpudensity.Open(ctx, rows, metric)
		},
	}
}
