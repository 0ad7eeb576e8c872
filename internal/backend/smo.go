package backend

import (
	"context"
	"slices"

	cpusmo "github.com/gpuaccel/gpuaccel/fallback/smo"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpusmo "github.com/gpuaccel/gpuaccel/kernels/smo"
)

// SMO returns the operation that fits support vector machines. host is the input's rows on the host, which the plan was made for;
// sparse ones may lack its empty columns. The CPU keeps up to cacheBytes of kernel values; the GPU computes them again.
func SMO(plan ops.KernelPlan, host *matrix.Storage, cacheBytes float64) Op[ops.SMO] {
	return Op[ops.SMO]{
		GPU: func(s *gpu.Session, rows *matrix.Storage, use func(ops.SMO) error) error {
			if rows.Shape().Sparse {
				rows = host
			}
			return use(gpusmo.Open(s, rows, plan))
		},
		CPU: func(ctx context.Context, _ *matrix.Storage) (ops.SMO, error) {
			return cpusmo.Open(ctx, plan, host, cacheBytes), nil
		},
		AnyLayout: true,
	}
}

// SMOWork is the expected size of fitting machines with these numbers of rows, if about half of them become support vectors.
func SMOWork(plan ops.KernelPlan, rows matrix.Shape, sizes []int) (work dispatch.Work) {
	var pairs, steps float64
	for _, n := range sizes {
		pairs += float64(n) * float64(n/2+min(n, ops.MaxSlots))
		steps += float64(n) * float64(min(n, ops.MaxSlots)) / 4 // about one for each row
	}
	work = planWork(plan, rows, 1, 1).Times(pairs / float64(rows.Rows))
	work.HostScan, work.TransferBytes = steps, 0
	// The GPU takes the machines' steps side by side, and about 32 in the time of a wait.
	work.Syncs = 16 + float64(slices.Max(sizes))/32
	return work
}
