package backend

import (
	"context"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback"
	"github.com/gpuaccel/gpuaccel/internal/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
	"github.com/gpuaccel/gpuaccel/kernels"
)

// RunIndex is Run for an algorithm that searches the rows of x.
func RunIndex(ctx context.Context, method string, x *data.Matrix, metric seam.Metric, work dispatch.Work, algorithm func(seam.Index) error) (accel.Placement, error) {
	input := (*table.Table)(x)
	return accel.Run(ctx, dispatch.Call{
		Method: method, Input: input, Work: work,
		GPU: func(s *gpu.Session) error { return kernels.RunIndex(s, input, metric, algorithm) },
		CPU: func() error {
			index, err := fallback.OpenIndex(ctx, input, metric)
			if err != nil {
				return err
			}
			return algorithm(index)
		},
	})
}
