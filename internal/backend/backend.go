// Package backend runs an algorithm over its rows, on whichever back end accel chooses.
package backend

import (
	"context"
	"errors"
	"sync"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
	"github.com/gpuaccel/gpuaccel/kernels"
)

// Run calls algorithm with the checked rows of x. If a GPU runs out of memory it calls it again
// from the start: with the rows streamed, and at last on the CPU.
func Run(ctx context.Context, method string, x *data.Matrix, work dispatch.Work, algorithm func(ops.KMeans) error) (accel.Placement, error) {
	return RunAcross(ctx, method, ranks.Alone(x), work, algorithm)
}

// RunAcross is Run for rows that other ranks may share. The work is that of all.
func RunAcross(ctx context.Context, method string, in ranks.Input, work dispatch.Work, algorithm func(ops.KMeans) error) (accel.Placement, error) {
	return rowBackends(ctx, method, in).run(ctx, method, in, work, algorithm)
}

// RunWhole is RunAcross for an algorithm that takes subsets, and so needs the rows on one device.
func RunWhole(ctx context.Context, method string, in ranks.Input, work dispatch.Work, algorithm func(ops.KMeans) error) (accel.Placement, error) {
	b := rowBackends(ctx, method, in)
	b.join = nil
	return b.run(ctx, method, in, work, algorithm)
}

func rowBackends(ctx context.Context, method string, in ranks.Input) backends[ops.KMeans] {
	return backends[ops.KMeans]{
		gpu: func(s *gpu.Session, t *matrix.Storage, use func(ops.KMeans) error) error {
			return kernels.Run(s, t, sync.OnceValues(func() (ops.KMeans, error) {
				logging.Logger().DebugContext(ctx, "gpuaccel: a step on streamed input runs on the CPU", "method", method)
				return fallback.Open(ctx, t)
			}), use)
		},
		cpu:  func() (ops.KMeans, error) { return fallback.Open(ctx, matrix.Of(in.Own)) },
		join: shards.Rows,
	}
}

// RunMatrix is Run for an algorithm that needs sums and products.
func RunMatrix(ctx context.Context, method string, x *data.Matrix, work dispatch.Work, algorithm func(ops.Matrix) error) (accel.Placement, error) {
	return RunMatrixAcross(ctx, method, ranks.Alone(x), work, algorithm)
}

// RunMatrixAcross is to RunMatrix as RunAcross is to Run.
func RunMatrixAcross(ctx context.Context, method string, in ranks.Input, work dispatch.Work, algorithm func(ops.Matrix) error) (accel.Placement, error) {
	return backends[ops.Matrix]{
		gpu:  kernels.RunMatrix,
		cpu:  func() (ops.Matrix, error) { return fallback.OpenMatrix(ctx, matrix.Of(in.Own)) },
		join: shards.Matrix,
	}.run(ctx, method, in, work, algorithm)
}

// Map serves a call whose result is a matrix, which it closes if the call fails after making it.
func Map(ctx context.Context, method string, x *data.Matrix, work dispatch.Work, apply func(ops.Matrix) (*matrix.Storage, error)) (*data.Matrix, error) {
	var result *matrix.Storage
	_, err := RunMatrix(ctx, method, x, work, func(m ops.Matrix) (err error) {
		result, err = apply(m)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, matrix.Wrap[data.Matrix](result).Close())
	}
	return matrix.Wrap[data.Matrix](result), nil
}
