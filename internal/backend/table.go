package backend

import (
	"context"
	"errors"

	"github.com/gpuaccel/gpuaccel/data"
	cputable "github.com/gpuaccel/gpuaccel/fallback/table"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gputable "github.com/gpuaccel/gpuaccel/kernels/table"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Table returns the operation behind imputers and encoders: statistics and maps of columns that may have missing values.
func Table() Op[ops.Table] {
	return Op[ops.Table]{GPU: gputable.Run, CPU: cputable.Open, Join: shards.Table}
}

// Concat sets one or more matrices of equal height side by side, as a new matrix with no schema. That is float32 if
// they all are, and on their device if they are all on one that has room.
func Concat(ctx context.Context, parts []*data.Matrix) (*data.Matrix, error) {
	if ctx == nil {
		return nil, valid.ErrNilContext
	}
	var storages []*matrix.Storage
	shape, device := matrix.Shape{Rows: matrix.Of(parts[0]).Shape().Rows, Float32: true}, matrix.Of(parts[0]).Device()
	for _, part := range parts {
		t := matrix.Of(part)
		if t.Shape().Rows != shape.Rows {
			return nil, &data.ShapeError{What: "number of rows in a part", Got: t.Shape().Rows, Want: shape.Rows}
		}
		if t.Device() != device {
			device = nil
		}
		storages, shape.Cols, shape.Float32 = append(storages, t), shape.Cols+t.Shape().Cols, shape.Float32 && t.Shape().Float32
	}
	if device != nil {
		var joined *matrix.Storage
		err := useAll(storages, func() error {
			return gpu.Run(ctx, device, func(s *gpu.Session) (err error) {
				joined, err = gputable.Concat(s, storages, shape)
				return err
			})
		})
		if err == nil {
			return matrix.Wrap[data.Matrix](joined), nil
		}
		if err = errors.Join(err, matrix.Wrap[data.Matrix](joined).Close()); !errors.Is(err, memres.ErrOutOfMemory) {
			return nil, err
		}
	}
	hosts := make([]matrix.Host, len(parts))
	for i, t := range storages {
		var err error
		if hosts[i], err = t.Host(ctx); err != nil {
			return nil, err
		}
	}
	joined, err := cputable.Concat(ctx, hosts, shape)
	if err != nil {
		return nil, err
	}
	return matrix.Wrap[data.Matrix](matrix.OnHost(joined)), nil
}

func useAll(storages []*matrix.Storage, work func() error) error {
	if len(storages) == 0 {
		return work()
	}
	return storages[0].Use(func() error { return useAll(storages[1:], work) })
}
