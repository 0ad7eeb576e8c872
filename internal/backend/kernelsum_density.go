package backend

import (
	"context"

	cpukernelsum "github.com/gpuaccel/gpuaccel/fallback/kernelsum"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/lazy"
	gpukernelsum "github.com/gpuaccel/gpuaccel/kernels/kernelsum"
)

// DensityReferences is the rows of a kernel density estimate, ready for queries. It is safe for concurrent use.
type DensityReferences struct {
	plan   ops.DensityPlan
	rows   *matrix.Storage
	onHost *lazy.Value[cpukernelsum.Density]
}

// NewDensityReferences takes usable dense host rows and their weights, as ops.PlanDensity does. The rows must not change afterwards.
func NewDensityReferences(ctx context.Context, s ops.DensityKernel, rows *matrix.Storage, weights []float64) (*DensityReferences, error) {
	plan, err := ops.PlanDensity(ctx, s, rows.OnHost(), weights)
	if err != nil {
		return nil, err
	}
	return &DensityReferences{plan, rows, lazy.New[cpukernelsum.Density]()}, nil
}

func (r *DensityReferences) onCPU(ctx context.Context) (*cpukernelsum.Density, error) {
	return r.onHost.Get(ctx, func() (*cpukernelsum.Density, error) { return cpukernelsum.NewDensity(ctx, r.plan, r.rows.OnHost()) })
}

// LogSums returns the operation over queries. Each call on a GPU uploads the references.
func (r *DensityReferences) LogSums() Op[ops.KernelDensity] {
	return Op[ops.KernelDensity]{
		GPU: func(s *gpu.Session, queries *matrix.Storage, use func(ops.KernelDensity) error) error {
			return gpukernelsum.RunDensity(s, queries, r.plan, r.rows, use)
		},
		CPU: func(ctx context.Context, queries *matrix.Storage) (ops.KernelDensity, error) {
			references, err := r.onCPU(ctx)
			if err != nil {
				return nil, err
			}
			return cpukernelsum.OpenDensity(ctx, queries, references)
		},
		Join: shards.KernelDensity,
	}
}

// Work is the expected size of a call of [DensityReferences.LogSums]. The GPU measures every pair, and the CPU's kd-tree only the near ones.
func (r *DensityReferences) Work(queries int) dispatch.Work {
	const searchScan = 400 // a query's way down the tree
	work := planWork(r.plan.KernelPlan, r.rows.Shape(), queries, 1)
	if share := r.plan.Near * cpukernelsum.TreeCost; share < 1 {
		work.ProductFlops, work.PaddingFlops, work.HostScan = share*work.ProductFlops, (1-share)*work.ProductFlops, searchScan*float64(queries)
	}
	return work
}

// LogSumOfRow is KernelDensity.LogSums for one usable row, on the calling goroutine. Only the CPU's first query allocates.
func LogSumOfRow[T matrix.Float](r *DensityReferences, x []T) (_ float64, err error) {
	defer hostmemory.Guard().Recover(&err)
	references, err := r.onCPU(context.Background())
	if err != nil {
		return 0, err
	}
	return cpukernelsum.LogSumOfRow(references, x), nil
}
