package backend

import (
	"context"
	"errors"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/kernels"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Stage calls use with x where this many calls on it are best served: uploaded once, if accel chooses
// the GPU and there is room for what they derive from it, and otherwise where it is. Several
// devices split it anew in each call.
func Stage(ctx context.Context, method string, x *data.Matrix, calls int, use func(*data.Matrix) error) (err error) {
	if rows, _ := x.Dims(); rows == 0 || x.OnDevice() || gpu.ListsSeveral(ctx) {
		return use(x)
	}
	const scansEach, waitsEach = 4, 10
	input := matrix.Of(x)
	var staged *matrix.Storage
	_, err = accel.Run(ctx, dispatch.Call{
		Method: method + " (input)", Input: input,
		Work: dispatch.Work{Scan: scansEach * dispatch.Scan(x.Dims()), Syncs: waitsEach}.Times(float64(calls)),
		CPU:  func() error { return nil },
		GPU: func(s *gpu.Session) (err error) {
			staged, err = matrix.Mirror(s, input.OnHost())
			return err
		},
	})
	if staged == nil {
		if err != nil {
			return err
		}
		return use(x)
	}
	defer func() { err = errors.Join(err, staged.Close()) }()
	if err != nil {
		return err
	}
	return use(matrix.Wrap[data.Matrix](staged))
}

// Take copies the listed rows of x, on its side of the link; or to the host, if its device is full.
func Take(ctx context.Context, x *data.Matrix, rows []int) (*data.Matrix, error) {
	input := matrix.Of(x)
	if ctx == nil {
		return nil, valid.ErrNilContext
	}
	if device := input.Device(); device != nil {
		var taken *matrix.Storage
		err := input.Use(func() error {
			return gpu.Run(ctx, device, func(s *gpu.Session) (err error) {
				taken, err = kernels.Take(s, input, rows)
				return err
			})
		})
		if err == nil {
			return matrix.Wrap[data.Matrix](taken), nil
		}
		if err = errors.Join(err, matrix.Wrap[data.Matrix](taken).Close()); !errors.Is(err, memres.ErrOutOfMemory) {
			return nil, err
		}
	}
	host, err := input.Host(ctx)
	if err == nil {
		host, err = host.Take(ctx, rows)
	}
	if err != nil {
		return nil, err
	}
	return matrix.Wrap[data.Matrix](matrix.OnHost(host)), nil
}
