package backend

import (
	"context"
	"errors"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Take copies the listed rows of x, with its schema, to the host or the device that x is on. If that device is full, it
// copies them to the host.
func Take(ctx context.Context, x *data.Matrix, rows []int) (*data.Matrix, error) {
	taken, err := copyOf(ctx, matrix.Of(x),
		func(s *gpu.Session) (*matrix.Storage, error) { return kernels.Take(s, matrix.Of(x), rows) },
		func(host matrix.Host) (matrix.Host, error) { return host.Take(ctx, rows) })
	return matrix.WithSchema(taken, matrix.SchemaOf(x)), err
}

// Permute copies x as [Take] does, but the columns from first up to end of row r come from row order[r].
func Permute(ctx context.Context, x *data.Matrix, first, end int, order []int) (*data.Matrix, error) {
	permuted, err := copyOf(ctx, matrix.Of(x),
		func(s *gpu.Session) (*matrix.Storage, error) {
			return kernels.Permute(s, matrix.Of(x), first, end, order)
		},
		func(host matrix.Host) (matrix.Host, error) {
			copied, err := host.Clone(ctx, parallel.Workers())
			from, to, size := host.Source(), copied.Source(), host.ElementBytes()
			for row, source := range order {
				copy(to.Bytes[row*to.Stride+first*size:], from.Bytes[source*from.Stride:][first*size:end*size])
			}
			return copied, err
		})
	return matrix.WithSchema(permuted, matrix.SchemaOf(x)), err
}

func copyOf(ctx context.Context, input *matrix.Storage, onDevice func(*gpu.Session) (*matrix.Storage, error), onHost func(matrix.Host) (matrix.Host, error)) (*data.Matrix, error) {
	if ctx == nil {
		return nil, valid.ErrNilContext
	}
	if device := input.Device(); device != nil {
		var taken *matrix.Storage
		err := input.Use(func() error {
			return gpu.Run(ctx, device, func(s *gpu.Session) (err error) {
				taken, err = onDevice(s)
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
		host, err = onHost(host)
	}
	if err != nil {
		return nil, err
	}
	return matrix.Wrap[data.Matrix](matrix.OnHost(host)), nil
}
