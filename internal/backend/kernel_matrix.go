package backend

import (
	"cmp"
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
		GPU: once(r.matrixOnDevice),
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

func (r *KernelReferences) matrixOnDevice(s *gpu.Session, _ *matrix.Storage) (_ linalg.Symmetric, err error) {
	n := r.rows.Shape().Rows
	k := gpulinalg.NewSymmetric(s, n, func(to cuda.Ptr, stride int) {
		if !r.AreMostlyZeros() {
			gpukernelsum.Pairs(s, r.plan, r.rows, to, stride)
		} else if s.Err() == nil {
			var padded []float64
			if padded, err = r.valuesOnHost(s.Context(), stride); err == nil {
				s.Upload(to, gpu.Dense(padded))
			}
		}
	})
	return k, cmp.Or(err, s.Err())
}

// AreMostlyZeros reports whether the references are so sparse, as texts are, that the CPU's inverted index beats a GPU, which fills in the zeros.
func (r *KernelReferences) AreMostlyZeros() bool {
	const leastColsPerValue = 256
	shape := r.rows.Shape()
	return shape.Sparse && shape.Cols/leastColsPerValue > shape.Stored/shape.Rows
}

// ValuesOnHost returns the kernel's value for each pair of references. It is a step within a call, and so is neither dispatched nor logged.
func (r *KernelReferences) ValuesOnHost(ctx context.Context) ([]float64, error) {
	return r.valuesOnHost(ctx, r.rows.Shape().Rows)
}

func (r *KernelReferences) valuesOnHost(ctx context.Context, stride int) ([]float64, error) {
	references, err := r.onCPU(ctx)
	if err != nil {
		return nil, err
	}
	values := hugepage.Make[float64](r.rows.Shape().Rows * stride)
	return values, references.Values(ctx, parallel.Workers(), slices.Collect(slices.Chunk(values, stride)), r.rows, nil)
}
