// Package backend runs an algorithm over its rows, on whichever back end accel chooses.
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

// Run calls algorithm with the checked rows of x. It may call it again on the CPU, from the start,
// if the GPU runs out of memory.
func Run(ctx context.Context, method string, x *data.Matrix, work dispatch.Work, algorithm func(seam.Rows) error) (accel.Placement, error) {
	input := (*table.Table)(x)
	on := func(rows seam.Rows, err error) error {
		if err != nil {
			return err
		}
		return algorithm(rows)
	}
	return accel.Run(ctx, dispatch.Call{
		Method: method, Input: input, Work: work,
		GPU: func(s *gpu.Session) error { return on(kernels.Open(s, input)) },
		CPU: func() error { return on(fallback.Open(ctx, input)) },
	})
}
