// Package backend runs an algorithm over its rows, on whichever back end accel chooses.
package backend

import (
	"context"
	"errors"
	"sync"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback"
	"github.com/gpuaccel/gpuaccel/internal/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/logging"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
	"github.com/gpuaccel/gpuaccel/kernels"
)

// Run calls algorithm with the checked rows of x. If the GPU runs out of memory it calls it again
// from the start: with the rows streamed, and at last on the CPU.
func Run(ctx context.Context, method string, x *data.Matrix, work dispatch.Work, algorithm func(seam.Rows) error) (accel.Placement, error) {
	input := (*table.Table)(x)
	onHost := sync.OnceValues(func() (seam.Rows, error) { return fallback.Open(ctx, input) })
	return accel.Run(ctx, dispatch.Call{
		Method: method, Input: input, Work: work,
		GPU: func(s *gpu.Session) error {
			return kernels.Run(s, input, func() (seam.Rows, error) {
				logging.Logger().DebugContext(ctx, "gpuaccel: a step on streamed input runs on the CPU", "method", method)
				return onHost()
			}, algorithm)
		},
		CPU: func() error {
			rows, err := onHost()
			if err != nil {
				return err
			}
			return algorithm(rows)
		},
	})
}

// RunMatrix is Run for an algorithm that needs sums and products.
func RunMatrix(ctx context.Context, method string, x *data.Matrix, work dispatch.Work, algorithm func(seam.Matrix) error) (accel.Placement, error) {
	input := (*table.Table)(x)
	onCPU := func() error {
		m, err := fallback.OpenMatrix(ctx, input)
		if err != nil {
			return err
		}
		return algorithm(m)
	}
	return accel.Run(ctx, dispatch.Call{
		Method: method, Input: input, Work: work, CPU: onCPU,
		GPU: func(s *gpu.Session) error { return kernels.RunMatrix(s, input, algorithm) },
	})
}

// Map serves a call whose result is a matrix, which it closes if the call fails after making it.
func Map(ctx context.Context, method string, x *data.Matrix, work dispatch.Work, apply func(seam.Matrix) (*table.Table, error)) (*data.Matrix, error) {
	var result *table.Table
	_, err := RunMatrix(ctx, method, x, work, func(m seam.Matrix) (err error) {
		result, err = apply(m)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, (*data.Matrix)(result).Close())
	}
	return (*data.Matrix)(result), nil
}
