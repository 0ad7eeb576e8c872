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

// Training is the rows that UMAP maps: the input of a fit, or a model's copy.
type Training struct {
	*Corpus
	NoSearch bool // their neighbours are given
}

// RunMapper is Run for UMAP, where x is the input of the call.
func RunMapper(ctx context.Context, method string, x *data.Matrix, t Training, work dispatch.Work, algorithm func(seam.Mapper) error) (accel.Placement, error) {
	rows := t.Table
	return accel.Run(ctx, dispatch.Call{
		Method: method, Input: (*table.Table)(x), Work: work,
		GPU: func(s *gpu.Session) error {
			if !t.NoSearch {
				return kernels.RunMapper(s, rows, t.Metric, algorithm)
			}
			if rows.Device() == nil {
				if err := fallback.Check(ctx, rows.OnHost()); err != nil {
					return err
				}
			}
			return kernels.RunMapperWithoutSearch(s, rows, algorithm)
		},
		CPU: func() error { return algorithm(fallback.OpenMapper(ctx, rows, t.Metric, t.Prepared)) },
	})
}
