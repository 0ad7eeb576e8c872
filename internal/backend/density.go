package backend

import (
	"context"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels"
)

// RunDensity is Run for density clustering. Rows that do not fit on the GPU are left to the CPU.
func RunDensity(ctx context.Context, method string, x *data.Matrix, metric ops.Metric, work dispatch.Work, algorithm func(ops.Density) error) (accel.Placement, error) {
	input := matrix.Of(x)
	if err := CheckScale(ctx, input, metric); err != nil {
		return accel.Placement{}, err
	}
	return accel.Run(ctx, dispatch.Call{
		Method: method, Input: input, Work: work,
		GPU: func(s *gpu.Session) error {
			var tree *kdtree.Tree
			if kdtree.Suits(input.Shape(), metric) {
				host, err := input.HostInUse(ctx)
				if err == nil {
					tree, err = checkedTree(ctx, host, metric, kdtree.Build)
				}
				if err != nil {
					return err
				}
			}
			rows, err := kernels.OpenDensity(s, input, tree, metric)
			if err != nil {
				return err
			}
			return algorithm(rows)
		},
		CPU: func() error {
			host, err := input.HostInUse(ctx)
			if err != nil {
				return err
			}
			prepared, err := fallback.Prepare(ctx, host, metric)
			if err != nil {
				return err
			}
			return algorithm(prepared.Density(ctx))
		},
	})
}

// checkedTree checks the values of rows that suit a tree, and builds it. It may be nil.
func checkedTree(ctx context.Context, h matrix.Host, metric ops.Metric, build func(context.Context, matrix.Host, ops.Metric) (*kdtree.Tree, error)) (*kdtree.Tree, error) {
	if !kdtree.Suits(h.Shape, metric) {
		return nil, nil
	}
	if err := fallback.Check(ctx, h); err != nil {
		return nil, err
	}
	return build(ctx, h, metric)
}
