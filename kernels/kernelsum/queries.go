package kernelsum

import (
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/sparse"
)

// RunSums calls algorithm with dense or sparse queries on the session's device, and with references from the host. When memory runs
// out it calls it again from the start, with fewer queries on the device at once.
func RunSums(s *gpu.Session, t *matrix.Storage, plan ops.KernelPlan, references *matrix.Storage, algorithm func(ops.KernelSums) error) error {
	open := func(src source) error {
		k := NewKernel(s, plan, t.Shape().Cols)
		q := queries{src, k, t.Shape(), t.Device() != nil, k.putRows(references)}
		if err := s.Err(); err != nil {
			return err
		}
		return algorithm(q)
	}
	if t.Shape().Sparse {
		return sparse.Run(s, t, func(src *sparse.Source) error { return open(sparseSource{src}) })
	}
	return input.Run(s, t, func(src *input.Source) error { return open(denseSource{src}) })
}

// queries is the input of a call, and the references that it is compared with.
type queries struct {
	source
	*Kernel
	shape      matrix.Shape
	onDevice   bool
	references Rows
}

// putRows uploads and packs host rows.
func (k *Kernel) putRows(t *matrix.Storage) Rows {
	rows := k.NewRows(t.Shape().Rows)
	switch {
	case rows.Count == 0:
	case t.Shape().Sparse:
		src := sparse.Whole(k.s, t)
		k.PackSparse(rows, src.All(), 0)
		src.Close()
	default:
		src := input.Whole(k.s, t)
		src.Upload()
		k.Pack(rows, src.All(), 0)
		k.s.Free(src.Values)
	}
	return rows
}

// source is rows in either layout.
type source interface {
	ops.Gatherer
	NonFiniteError() error
	PassRows(scratchPerRow int) int
	pass(step int, visit func(first int, x sparse.CsrParam)) error
}

type denseSource struct{ *input.Source }

func (d denseSource) pass(step int, visit func(int, sparse.CsrParam)) error {
	return d.Pass(step, func(b input.Block) { visit(b.First, denseParam(b)) })
}

type sparseSource struct{ *sparse.Source }

func (c sparseSource) pass(step int, visit func(int, sparse.CsrParam)) error {
	return c.PassInSteps(step, func(p *sparse.Panel) { visit(p.First, p.Param()) })
}

func (q queries) Sums(w ops.KernelWeights) ([]float64, error) {
	result, err := q.sums(w, false, false)
	if err != nil {
		return nil, err
	}
	return result.OnHost().Float64s, nil
}

func (q queries) Transform(w ops.KernelWeights) (*matrix.Storage, error) {
	return q.sums(w, q.shape.Float32, q.onDevice)
}

func (q queries) sums(w ops.KernelWeights, isFloat32, onDevice bool) (*matrix.Storage, error) {
	step := q.PassRows(q.packedBytes() + 8*w.Width())
	sum, packed, weights := q.newSummer(step, q.references.Count, w), q.NewRows(step), q.putAny(w.Values)
	defer sum.free()
	defer packed.Free()
	defer q.s.Free(weights)
	result := matrix.Shape{Rows: q.shape.Rows, Cols: w.Width(), Float32: isFloat32}
	return input.Collect(q.s, result, onDevice, step, q.NonFiniteError, func(put input.Putter) {
		_ = q.pass(step, func(first int, x sparse.CsrParam) {
			put(first, x.Rows, func(out input.OutputParam) {
				block := packed.Slice(0, x.Rows)
				q.pack(block, x, 0, out.NonFinite)
				sum.run(out, first, block, q.references, weights)
			})
		})
	})
}
