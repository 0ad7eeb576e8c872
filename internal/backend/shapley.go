package backend

import (
	"context"

	cpushapley "github.com/gpuaccel/gpuaccel/fallback/shapley"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpushapley "github.com/gpuaccel/gpuaccel/kernels/shapley"
)

// Shapley returns the operation that gives each row's TreeSHAP contributions.
func Shapley(plan *ops.ShapleyPlan) Op[ops.Shapley] {
	return Op[ops.Shapley]{
		GPU: func(s *gpu.Session, rows *matrix.Storage, use func(ops.Shapley) error) error {
			return gpushapley.Run(s, rows, plan, use)
		},
		CPU: func(ctx context.Context, rows *matrix.Storage) (ops.Shapley, error) {
			return cpushapley.Open(ctx, rows, plan)
		},
		Join: shards.Shapley,
	}
}

// ShapleyWork is the expected size of that operation. A step, which is one row at one split, takes about as long as stepFlops of
// a matrix product on either back end. One GPU thread walks a whole group, at about stepsPerSync in the time of a synchronisation.
func ShapleyWork(plan *ops.ShapleyPlan, rows int) dispatch.Work {
	const stepFlops, stepsPerSync, splitBytes = 300, 50, 56
	steps, longest := 0, 0
	for _, g := range plan.Groups {
		steps, longest = steps+g.Steps, max(longest, g.Steps)
	}
	return dispatch.Work{
		Scan: dispatch.Scan(rows, plan.Width()), ProductFlops: stepFlops * float64(steps) * float64(rows), Syncs: 12 + float64(longest)/stepsPerSync,
		TransferBytes: splitBytes*float64(len(plan.Splits)) + 16*float64(rows)*float64(plan.Width()),
	}
}

// ShapleyRow is that operation for one row, on the calling goroutine and with no allocation. The lengths must be right.
func ShapleyRow[T matrix.Float](plan *ops.ShapleyPlan, dst []float64, x []T) error {
	return cpushapley.Row(plan, dst, x)
}
