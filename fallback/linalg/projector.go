package linalg

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// projector is the GEMM of rows and a matrix of coefficients. It adds in the order of simd.Affine, so that a
// row's result has the same bits as when it is mapped alone.
type projector[T matrix.Float] struct {
	x      simd.Block[T]
	origin []float64
	order  []int
	panels []block64 // each has a column for some of the outputs, and rows in simd.ChainOrder
	depths []int     // how many of each panel's rows to multiply
	step   int       // rows to take at once
}

const (
	// panelOutputs is the width of the product's tiles, which then read a panel in sequence.
	panelOutputs = 3 * simd.Pad
	// cachedValues fill half of the L2 cache.
	cachedValues = 1 << 14
)

func (m *matrixOps[T]) newProjector(origin, coef []float64) *projector[T] {
	cols, outputs := m.x.Cols, len(coef)/m.x.Cols
	p := &projector[T]{x: m.x, origin: ops.OrZeros(origin, cols), order: simd.ChainOrder(cols)}
	// Coefficients that outgrow the cache are worth reading for more rows at a time.
	values := min(max(cachedValues, len(coef)/4), 64*cachedValues)
	p.step = min(parallel.RoundUp(parallel.CeilDiv(values, max(cols, outputs)), simd.Pad), blockTerms)
	width := panelOutputs
	if outputs < 2*panelOutputs {
		width *= 2
	}
	for group := range (interval{0, outputs}).chunks(width) {
		panel := new(simd.Buffer).Block(cols, group.len())
		for k, col := range p.order {
			for j := range panel.Cols {
				panel.Values[k*panel.Stride+j] = coef[(group.start+j)*cols+col]
			}
		}
		depth := cols
		// Trailing zeros add nothing, which halves the work for a triangular matrix. The last panel keeps its own, so that NaN in
		// any column reaches a result.
		for group.end < outputs && depth > 1 && !slices.ContainsFunc(panel.Row(depth-1), func(v float64) bool { return v != 0 }) {
			depth--
		}
		p.panels, p.depths = append(p.panels, panel), append(p.depths, depth)
	}
	return p
}

// add adds to out the outputs of some rows from first on, which is a multiple of simd.Pad. It returns the
// rows less the origin.
func (p *projector[T]) add(w *workspace, out block64, rows interval, first int, ahead []byte) block64 {
	shifted := w.shifted.Block(rows.len(), p.x.Cols)
	simd.Shift(shifted, p.x.Slice(rows.start, rows.end), p.origin)
	for done, width := 0, p.panels[0].Cols; done < out.Cols; ahead = nil {
		index, from := (first+done)/width, (first+done)%width
		panel := p.panels[index].Slice(0, p.depths[index])
		count := min(panel.Cols-from, out.Cols-done)
		simd.Product{Left: shifted.Values, Stride: shifted.Stride, Steps: p.order[:panel.Rows], Right: panel.Columns(from, from+count), Ahead: ahead}.
			AddTo(out.Columns(done, done+count))
		done += count
	}
	return shifted
}
