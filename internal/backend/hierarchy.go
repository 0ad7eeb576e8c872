package backend

import (
	"context"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	cpuhierarchy "github.com/gpuaccel/gpuaccel/fallback/hierarchy"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	gpuhierarchy "github.com/gpuaccel/gpuaccel/kernels/hierarchy"
)

// Ward returns the operation behind Ward's linkage. It does not stream: clusters that do not fit on the GPU are left to the CPU.
func Ward() Op[ops.Ward] {
	return Op[ops.Ward]{
		Check: func(ctx context.Context, rows *matrix.Storage) error { return CheckScale(ctx, rows, ops.Euclidean) },
		GPU: once(func(s *gpu.Session, rows *matrix.Storage) (ops.Ward, error) {
			host, err := distance.Checked(s.Context(), rows)
			return ops.Ward{Rows: host, Open: func(c *ops.Centroids, team *parallel.Team) ops.WardSearch {
				return gpuhierarchy.OpenWard(s, c, team)
			}}, err
		}),
		CPU: func(ctx context.Context, rows *matrix.Storage) (ops.Ward, error) {
			host, err := distance.Checked(ctx, rows)
			return ops.Ward{Rows: host, Open: func(c *ops.Centroids, team *parallel.Team) ops.WardSearch {
				return cpuhierarchy.OpenWard(ctx, c, team)
			}}, err
		},
	}
}

// MatrixLinkage returns the operation behind average and complete linkage, and Ward's of wide rows.
// Distances that do not fit on the GPU are left to the CPU.
func MatrixLinkage(metric ops.Metric) Op[ops.MatrixLinkage] {
	return Op[ops.MatrixLinkage]{
		GPU: once(func(s *gpu.Session, rows *matrix.Storage) (ops.MatrixLinkage, error) {
			return gpuhierarchy.OpenMatrix(s, rows, metric), nil
		}),
		CPU: func(ctx context.Context, rows *matrix.Storage) (ops.MatrixLinkage, error) {
			return cpuhierarchy.OpenMatrix(ctx, rows, metric), nil
		},
	}
}
