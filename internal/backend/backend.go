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
	"github.com/gpuaccel/gpuaccel/internal/ranks"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/shards"
	"github.com/gpuaccel/gpuaccel/internal/table"
	"github.com/gpuaccel/gpuaccel/kernels"
)

// Run calls algorithm with the checked rows of x. If a GPU runs out of memory it calls it again
// from the start: with the rows streamed, and at last on the CPU.
func Run(ctx context.Context, method string, x *data.Matrix, work dispatch.Work, algorithm func(seam.Rows) error) (accel.Placement, error) {
	return RunAcross(ctx, method, ranks.Alone(x), work, algorithm)
}

// RunAcross is Run for rows that other ranks may share. The work is that of all.
func RunAcross(ctx context.Context, method string, in ranks.Input, work dispatch.Work, algorithm func(seam.Rows) error) (accel.Placement, error) {
	return rowBackends(ctx, method, in).run(ctx, method, in, work, algorithm)
}

// RunWhole is RunAcross for an algorithm that takes subsets, and so needs the rows on one device.
func RunWhole(ctx context.Context, method string, in ranks.Input, work dispatch.Work, algorithm func(seam.Rows) error) (accel.Placement, error) {
	b := rowBackends(ctx, method, in)
	b.join = nil
	return b.run(ctx, method, in, work, algorithm)
}

func rowBackends(ctx context.Context, method string, in ranks.Input) backends[seam.Rows] {
	return backends[seam.Rows]{
		gpu: func(s *gpu.Session, t *table.Table, use func(seam.Rows) error) error {
			return kernels.Run(s, t, sync.OnceValues(func() (seam.Rows, error) {
				logging.Logger().DebugContext(ctx, "gpuaccel: a step on streamed input runs on the CPU", "method", method)
				return fallback.Open(ctx, t)
			}), use)
		},
		cpu:  func() (seam.Rows, error) { return fallback.Open(ctx, (*table.Table)(in.Own)) },
		join: shards.Rows,
	}
}

// RunMatrix is Run for an algorithm that needs sums and products.
func RunMatrix(ctx context.Context, method string, x *data.Matrix, work dispatch.Work, algorithm func(seam.Matrix) error) (accel.Placement, error) {
	return RunMatrixAcross(ctx, method, ranks.Alone(x), work, algorithm)
}

// RunMatrixAcross is to RunMatrix as RunAcross is to Run.
func RunMatrixAcross(ctx context.Context, method string, in ranks.Input, work dispatch.Work, algorithm func(seam.Matrix) error) (accel.Placement, error) {
	return backends[seam.Matrix]{
		gpu:  kernels.RunMatrix,
		cpu:  func() (seam.Matrix, error) { return fallback.OpenMatrix(ctx, (*table.Table)(in.Own)) },
		join: shards.Matrix,
	}.run(ctx, method, in, work, algorithm)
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
