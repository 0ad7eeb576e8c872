package backend

import (
	"context"
	"errors"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/kernels"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Take copies the listed rows of x, with its schema, to the host or the device that x is on. If that device is full, it
// copies them to the host.
func Take(ctx context.Context, x *data.Matrix, rows []int) (*data.Matrix, error) {
	taken, err := take(ctx, matrix.Of(x), rows)
	return matrix.WithSchema(taken, matrix.SchemaOf(x)), err
}

func take(ctx context.Context, input *matrix.Storage, rows []int) (*data.Matrix, error) {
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
