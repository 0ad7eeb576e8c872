package backend

import (
	"context"
	"errors"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback"
	"github.com/gpuaccel/gpuaccel/internal/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// RunMapper is Run for UMAP. x is the input of the call, and training is either x or a model's rows.
func RunMapper(ctx context.Context, method string, x, training *data.Matrix, metric seam.Metric, work dispatch.Work,
	algorithm func(seam.Mapper) error,
) (accel.Placement, error) {
	rows := (*table.Table)(training)
	return accel.Run(ctx, dispatch.Call{
		Method: method, Input: (*table.Table)(x), Work: work,
		GPU: func(*gpu.Session) error {
			return &accel.UnavailableError{Reason: accel.UnsupportedSetting, Err: errors.New("it has no GPU path")}
		},
		CPU: func() error { return algorithm(fallback.OpenMapper(ctx, rows, metric)) },
	})
}
