package fallback

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// loss takes a few rows at a time, which are still in the cache when the gradient needs them again.
type loss[T matrix.Float] struct {
	*matrixOps[T]
	ops.Objective
}

func (m *matrixOps[T]) Loss(o ops.Objective) ops.Loss {
	o.TargetOrigin = ops.OrZeros(o.TargetOrigin, o.Targets.Cols)
	return &loss[T]{m, o}
}

func (*loss[T]) Close() {}

func (l *loss[T]) At(coef, bias []float64) (ops.LossGradient, error) {
	cols, outputs := l.x.Cols, l.Outputs
	slope := ops.LossGradient{Coef: make([]float64, len(coef)), Bias: make([]float64, outputs)}
	// Past the gradient and the padding that a product may write are its sums for the bias, and the value.
	last := cols + simd.Pad
	s := summation{
		over: span{0, l.x.Rows}, rows: outputs, cols: last + 2, step: l.cachedRows(cols),
		leastPart: max(8*outputs, 2*runElements/((cols+32)*(1+outputs/4))),
		finish: func(total doubles) {
			for j := range outputs {
				copy(slope.Coef[j*cols:], total.Row(j)[:cols])
				slope.Bias[j] = total.Row(j)[last]
			}
			slope.Value = total.Row(0)[last+1]
		},
	}
	add := func(w *workspace, gradient doubles, rows span, z []float64) float64 {
		return l.addFew(w, gradient, rows, z, coef, bias)
	}
	if outputs > simd.FewOutputs {
		p := l.newProjector(l.Origin, coef)
		s.step = p.step
		add = func(w *workspace, gradient doubles, rows span, z []float64) float64 {
			return l.addMany(w, gradient, rows, z, p, bias)
		}
	}
	s.add = func(w *workspace, partial doubles, rows span) {
		z := resized(&w.packed, rows.len()*outputs+simd.Pad)[:rows.len()*outputs]
		partial.Row(0)[last+1] += add(w, partial.Columns(0, cols), rows, z)
		sums := resized(&w.terms, outputs)
		clear(sums)
		simd.AddRows(sums, simd.Packed(z, outputs), nil, unitWeights)
		for j, sum := range sums {
			partial.Row(j)[last] += sum
		}
	}
	err := sumAll(l.ctx, s)
	return slope, l.explain(err, valid.Finite(slope.Coef...) && valid.Finite(slope.Bias...) && valid.Finite(slope.Value))
}

// addFew adds some rows to the gradient, and returns their loss. It leaves their derivatives in z.
func (l *loss[T]) addFew(w *workspace, gradient doubles, rows span, z, coef, bias []float64) float64 {
	x, column := l.x.Slice(rows.start, rows.end), w.outputs.Block(1, rows.len()).Row(0)
	for j, b := range bias {
		simd.Dots(column, x, l.Origin, coef[j*x.Cols:])
		for i, dot := range column {
			z[i*len(bias)+j] = dot + b
		}
	}
	value := differentiate(w, &l.Objective, rows, z)
	for j := range bias {
		for i := range column {
			column[i] = z[i*len(bias)+j]
		}
		simd.AddRows(gradient.Row(j), x, l.Origin, column)
	}
	return value
}

// addMany is addFew by two matrix products.
func (l *loss[T]) addMany(w *workspace, gradient doubles, rows span, z []float64, p *projector[T], bias []float64) float64 {
	sums, ahead := w.outputs.Zeros(rows.len(), l.Outputs), l.after(rows)
	shifted := p.add(w, sums, rows, 0, ahead[:len(ahead)/4])
	for i := range rows.len() {
		floats.AddTo(z[i*l.Outputs:][:l.Outputs], sums.Row(i), bias)
	}
	value := differentiate(w, &l.Objective, rows, z)
	w.steps = simd.Steps(w.steps, rows.len(), l.Outputs)
	simd.Product{Left: z[:cap(z)], Stride: 1, Steps: w.steps, Right: shifted, Ahead: ahead[len(ahead)/4:]}.AddTo(gradient)
	return value
}
