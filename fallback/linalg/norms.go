package linalg

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

func (m *matrixOps[T]) SquaredNorms(a ops.Affine) ([]float64, error) {
	cols, outputs := m.x.Cols, len(a.Bias)
	norms, origin := hostmemory.Make[float64](m.x.Rows), ops.OrZeros(a.Origin, cols)
	var p *projector[T]
	if outputs > simd.FewOutputs && m.x.Rows >= minPackedRows {
		p = m.newProjector(origin, a.Coef)
	}
	// A distance from minus the bias adds the bias first, to the same bits.
	center := make([]float64, outputs)
	for j, bias := range a.Bias {
		center[j] = -bias
	}
	noBias := make([]float64, outputs)
	return norms, m.eachChunk(cols+cols*outputs/32, func(w *workspace, rows interval) bool {
		switch {
		case a.Coef == nil:
			for row := rows.start; row < rows.end; row++ {
				norms[row] = simd.SquaredDistance(m.x.Row(row), origin)
			}
		case p == nil:
			for row := rows.start; row < rows.end; row++ {
				simd.Affine(resized(&w.terms, outputs), m.x.Row(row), origin, a.Coef, noBias)
				norms[row] = simd.SquaredDistance(w.terms, center)
			}
		default:
			for chunk := range rows.chunks(p.step) {
				products := w.outputs.Zeros(chunk.len(), outputs)
				p.add(w, products, chunk, 0, m.prefetchAfter(chunk))
				for i := range chunk.len() {
					norms[chunk.start+i] = simd.SquaredDistance(products.Row(i), center)
				}
			}
		}
		return valid.Finite(norms[rows.start:rows.end]...)
	})
}

func (*sparseOps) SquaredNorms(ops.Affine) ([]float64, error) { return nil, errors.ErrUnsupported }
