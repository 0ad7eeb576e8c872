package fallback

import (
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// projector multiplies rows by many coefficients, in the chains of simd.Affine.
type projector[T matrix.Float] struct {
	x      simd.Block[T]
	origin []float64
	order  []int
	panels []doubles // each has a column for some of the outputs, and rows in the order of the chains
	step   int       // rows to take at once
}

const (
	// panelOutputs is the width of the product's tiles, which then read a panel in sequence.
	panelOutputs = 3 * simd.Pad
	// cachedValues fit the second-level cache beside as many again.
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
	for group := range (span{0, outputs}).runs(width) {
		panel := new(simd.Buffer).Block(cols, group.len())
		for k, col := range p.order {
			for j := range panel.Cols {
				panel.Values[k*panel.Stride+j] = coef[(group.start+j)*cols+col]
			}
		}
		p.panels = append(p.panels, panel)
	}
	return p
}

// add adds some outputs of some rows to out, from a multiple of simd.Pad on. It returns the rows less the origin.
func (p *projector[T]) add(w *workspace, out doubles, rows span, first int, ahead []byte) doubles {
	shifted := w.shifted.Block(rows.len(), p.x.Cols)
	simd.Shift(shifted, p.x.Slice(rows.start, rows.end), p.origin)
	for done, width := 0, p.panels[0].Cols; done < out.Cols; ahead = nil {
		panel, from := p.panels[(first+done)/width], (first+done)%width
		count := min(panel.Cols-from, out.Cols-done)
		simd.Product{Left: shifted.Values, Stride: shifted.Stride, Steps: p.order, Right: panel.Columns(from, from+count), Ahead: ahead}.
			AddTo(out.Columns(done, done+count))
		done += count
	}
	return shifted
}
