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

// SMO returns the operation that fits support vector machines. host is the input's rows on the host, which the plan was made for.
// The CPU keeps up to cacheBytes of kernel values; the GPU computes them again.
func SMO(plan ops.KernelPlan, host *matrix.Storage, cacheBytes float64) Op[ops.SMO] {
	return Op[ops.SMO]{
		GPU: func(s *gpu.Session, rows *matrix.Storage, use func(ops.SMO) error) error {
			return use(gpusmo.Open(s, rows, plan))
		},
		CPU: func(ctx context.Context, _ *matrix.Storage) (ops.SMO, error) {
			return cpusmo.Open(ctx, plan, host, cacheBytes), nil
		},
	}
}

// SMOWork is the expected size of fitting machines with these numbers of rows, if about half of them become support vectors.
func SMOWork(sizes []int, cols int) (work dispatch.Work) {
	for _, n := range sizes {
		work = work.Plus(KernelWork(n, n/2+min(n, ops.MaxSlots), cols, 1))
		work.HostScan += float64(n) * float64(min(n, ops.MaxSlots)) / 4 // about a step for each row
	}
	// The GPU takes the machines' steps side by side, and about 32 in the time of a wait.
	work.Syncs = 16 + float64(slices.Max(sizes))/32
	return work
}
