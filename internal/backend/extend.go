package backend

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// extend adds further stages to an operation, in the same session. Where several devices split the operation, the first does the rest.
func extend[A, B any](base Op[A], onGPU func(*gpu.Session, A) B, onCPU func(context.Context, A) B) Op[B] {
	op := Op[B]{
		GPU: func(s *gpu.Session, rows *matrix.Storage, use func(B) error) error {
			return base.GPU(s, rows, func(a A) error { return use(onGPU(s, a)) })
		},
		CPU: func(ctx context.Context, rows *matrix.Storage) (B, error) {
			a, err := base.CPU(ctx, rows)
			return onCPU(ctx, a), err
		},
		SplitRows: base.SplitRows, AnyLayout: base.AnyLayout,
	}
	if base.Split != nil {
		op.Split = func(ctx context.Context, shares []dispatch.Share, use func(B) error) error {
			return base.Split(ctx, shares, func(a A) error {
				return shares[0].Run(func(s *gpu.Session) error { return use(onGPU(s, a)) })
			})
		}
	}
	return op
}
