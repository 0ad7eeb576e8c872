package linalg

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// loss fuses the forward and backward passes: it takes a few rows at a time, which are still in the cache
// when the gradient needs them again.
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
	grad := ops.LossGradient{Coef: make([]float64, len(coef)), Bias: make([]float64, outputs)}
	// A row of the sum is one output's gradient, padding that a product may overwrite, and its bias gradient.
	// The first row ends with the value.
	last := cols + simd.Pad
	s := reduction{
		over: interval{0, l.x.Rows}, rows: outputs, cols: last + 2, step: l.cachedRows(cols),
		minPart: max(8*outputs, 2*workers.TaskElements/((cols+32)*(1+outputs/4))),
		finish: func(total block64) {
			for j := range outputs {
				copy(grad.Coef[j*cols:], total.Row(j)[:cols])
				grad.Bias[j] = total.Row(j)[last]
			}
			grad.Value = total.Row(0)[last+1]
		},
	}
	add := func(w *workspace, gradient block64, rows interval, z []float64) float64 {
		return l.addFew(w, gradient, rows, z, coef, bias)
	}
	if outputs > simd.FewOutputs {
		p := l.newProjector(l.Origin, coef)
		s.step = p.step
		add = func(w *workspace, gradient block64, rows interval, z []float64) float64 {
			return l.addMany(w, gradient, rows, z, p, bias)
		}
	}
	s.add = func(w *workspace, partial block64, rows interval) {
		z := resized(&w.packed, rows.len()*outputs+simd.Pad)[:rows.len()*outputs]
		partial.Row(0)[last+1] += add(w, partial.Columns(0, cols), rows, z)
		sums := resized(&w.terms, outputs)
		clear(sums)
		simd.AddRows(sums, simd.Packed(z, outputs), nil, unitWeights)
		for j, sum := range sums {
			partial.Row(j)[last] += sum
		}
	}
	err := reduceAll(l.ctx, s)
	return grad, l.diagnose(err, valid.Finite(grad.Coef...) && valid.Finite(grad.Bias...) && valid.Finite(grad.Value))
}

// addFew adds some rows to the gradient, and returns their loss. It leaves their derivatives in z.
func (l *loss[T]) addFew(w *workspace, gradient block64, rows interval, z, coef, bias []float64) float64 {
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

// addMany is addFew for many outputs, by two GEMMs.
func (l *loss[T]) addMany(w *workspace, gradient block64, rows interval, z []float64, p *projector[T], bias []float64) float64 {
	sums, ahead := w.outputs.Zeros(rows.len(), l.Outputs), l.prefetchAfter(rows)
	shifted := p.add(w, sums, rows, 0, ahead[:len(ahead)/4])
	for i := range rows.len() {
		floats.AddTo(z[i*l.Outputs:][:l.Outputs], sums.Row(i), bias)
	}
	value := differentiate(w, &l.Objective, rows, z)
	w.steps = simd.Steps(w.steps, rows.len(), l.Outputs)
	simd.Product{Left: z[:cap(z)], Stride: 1, Steps: w.steps, Right: shifted, Ahead: ahead[len(ahead)/4:]}.AddTo(gradient)
	return value
}
