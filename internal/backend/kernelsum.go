package backend

import (
	"context"

	cpukernelsum "github.com/gpuaccel/gpuaccel/fallback/kernelsum"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/lazy"
	gpukernelsum "github.com/gpuaccel/gpuaccel/kernels/kernelsum"
)

// KernelReferences is the rows of a kernel method's model, such as support vectors, ready for queries. It is safe for concurrent use.
type KernelReferences struct {
	plan   ops.KernelPlan
	rows   *matrix.Storage
	onHost *lazy.Value[cpukernelsum.Packed]
}

// NewKernelReferences checks host rows, dense or sparse, which must not change afterwards. There may be none.
func NewKernelReferences(ctx context.Context, k ops.Kernel, rows *matrix.Storage) (*KernelReferences, error) {
	plan, err := ops.PlanKernel(ctx, k, rows)
	if err != nil {
		return nil, err
	}
	return &KernelReferences{plan, rows, lazy.New[cpukernelsum.Packed]()}, nil
}

func (r *KernelReferences) onCPU(ctx context.Context) (*cpukernelsum.Packed, error) {
	return r.onHost.Get(ctx, func() (*cpukernelsum.Packed, error) { return cpukernelsum.Pack(ctx, r.plan, r.rows, nil) })
}

// Sums returns the operation over queries. Each call on a GPU uploads the references, which must fit there in float64 with their zeros.
func (r *KernelReferences) Sums() Op[ops.KernelSums] {
	return Op[ops.KernelSums]{
		GPU: func(s *gpu.Session, queries *matrix.Storage, use func(ops.KernelSums) error) error {
			return gpukernelsum.RunSums(s, queries, r.plan, r.rows, use)
		},
		CPU: func(ctx context.Context, queries *matrix.Storage) (ops.KernelSums, error) {
			references, err := r.onCPU(ctx)
			if err != nil {
				return nil, err
			}
			return cpukernelsum.OpenSums(ctx, queries, references)
		},
		Join: shards.KernelSums, AnyLayout: true,
	}
}

// Work is the expected size of a call of [KernelReferences.Sums], for this many outputs of each group.
func (r *KernelReferences) Work(queries, outputs int) dispatch.Work {
	return planWork(r.plan, r.rows.Shape(), queries, outputs)
}

func planWork(plan ops.KernelPlan, shape matrix.Shape, queries, outputs int) dispatch.Work {
	work := kernelWork(queries, shape.Rows, shape.Cols, outputs)
	products := 2 * float64(queries) * float64(shape.Rows) * float64(shape.Cols)
	switch filled := float64(shape.Stored) / max(float64(shape.Rows)*float64(shape.Cols), 1); {
	case ops.KernelStaysSparse(shape):
		// The GPU multiplies the zeros too. A stored value costs the CPU as much as several dense ones, more so without the index.
		share := min(4*filled, 1)
		if plan.Direct {
			share = 64 * filled
		}
		work.ProductFlops, work.PaddingFlops = work.ProductFlops-(1-share)*products, (1-share)*products
	case plan.Direct:
		work.ProductFlops += 1.5 * products
	}
	work.Syncs, work.TransferBytes = 4, float64(shape.Bytes())+8*float64(outputs)*float64(queries+shape.Rows)
	return work
}

// kernelWork is the arithmetic of the kernel's values for dense queries and references, and of this many weighted sums of them.
func kernelWork(queries, references, cols, outputs int) dispatch.Work {
	const functionCols = 32 // the kernel function costs as much as so many more columns
	return dispatch.Work{ProductFlops: 2 * float64(queries) * float64(references) * float64(cols+functionCols+max(outputs, 8))}
}

// KernelSumsOfRow is KernelSums.Sums for one usable row, on the calling goroutine. Only the CPU's first query allocates.
// The lengths must be right.
func KernelSumsOfRow[T matrix.Float](r *KernelReferences, w ops.KernelWeights, dst []float64, x []T) (err error) {
	defer hostmemory.Guard().Recover(&err)
	references, err := r.onCPU(context.Background())
	if err != nil {
		return err
	}
	if cpukernelsum.SumRow(references, dst, x, w); !valid.Finite(dst...) {
		return valid.ErrOverflow
	}
	return nil
}
