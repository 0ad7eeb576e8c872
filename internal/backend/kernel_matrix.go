package backend

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	gpukernelsum "github.com/gpuaccel/gpuaccel/kernels/kernelsum"
	gpulinalg "github.com/gpuaccel/gpuaccel/kernels/linalg"
)

// Matrix returns the operation that holds the kernel's value for each pair of references, with room for one factor. It does not read
// the call's input.
func (r *KernelReferences) Matrix() Op[linalg.Symmetric] {
	n := r.rows.Shape().Rows
	return Op[linalg.Symmetric]{
		GPU: once(func(s *gpu.Session, _ *matrix.Storage) (linalg.Symmetric, error) {
			return gpulinalg.NewSymmetric(s, n, func(values cuda.Ptr, stride int) { gpukernelsum.Pairs(s, r.plan, r.rows, values, stride) }), s.Err()
		}),
		CPU: func(ctx context.Context, _ *matrix.Storage) (linalg.Symmetric, error) {
			if err := hostmemory.Check(16*float64(n)*float64(n), func() (string, string) {
				return fmt.Sprintf("the kernel matrix of %d rows, and its factor", n), "use Nystroem and then Ridge"
			}); err != nil {
				return nil, err
			}
			values, err := r.ValuesOnHost(ctx)
			return linalg.OnHost(ctx, slices.Collect(slices.Chunk(values, n))), err
		},
		AnyLayout: true,
	}
}

// ValuesOnHost returns the kernel's value for each pair of references. It is a step within a call, and so is neither dispatched nor logged.
func (r *KernelReferences) ValuesOnHost(ctx context.Context) ([]float64, error) {
	references, err := r.onCPU(ctx)
	if err != nil {
		return nil, err
	}
	n := r.rows.Shape().Rows
	values := hugepage.Unzeroed[float64](n * n)
	return values, references.Values(ctx, parallel.Workers(), slices.Collect(slices.Chunk(values, n)), r.rows, nil)
}
