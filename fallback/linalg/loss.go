package linalg

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// loss is an ops.Objective of dense rows.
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
	grad := ops.LossGradient{Coef: hostmemory.Make[float64](len(coef)), Bias: hostmemory.Make[float64](l.Outputs)}
	value, err := l.sum(coef, bias, l.Outputs, func(j int, products []float64, total float64) {
		copy(grad.Coef[j*l.x.Cols:], products)
		grad.Bias[j] = total
	})
	grad.Value = value
	return grad, err
}

// sum returns the loss, and passes to take each term's products with the columns and its total. A row's terms are
// its derivatives and, if there are twice as many, then its curvatures.
func (l *loss[T]) sum(coef, bias []float64, terms int, take func(term int, products []float64, total float64)) (value float64, err error) {
	values, err := lossPass[T]{l.matrixOps, l.Origin, coef, bias, l.differentiate}.run(terms, take)
	return values[0], err
}

func (l *loss[T]) differentiate(w *workspace, rows interval, z, values block64) {
	values.Values[0] += differentiate(w, &l.Objective, rows, z.Values[:z.Rows*l.Outputs])
	if z.Cols > l.Outputs {
		addCurvatures(z, w.weightsOf(l.Weights, rows))
	}
}

// lossPass fuses the forward and backward passes: it takes a few rows at a time, which are still in the cache
// when the gradient needs them again.
type lossPass[T matrix.Float] struct {
	*matrixOps[T]
	origin, coef, bias []float64
	// differentiate takes the rows' outputs, packed at the start of z, and leaves their terms in z. It adds their loss to values,
	// a column with a place for each term.
	differentiate func(w *workspace, rows interval, z, values block64)
}

// run returns the values, and passes to take each term's products with the columns and its total.
func (l lossPass[T]) run(terms int, take func(term int, products []float64, total float64)) (values []float64, err error) {
	cols, outputs, finite := l.x.Cols, len(l.bias), true
	values = make([]float64, terms)
	// A row of the sum is one term's products, padding that a product may overwrite, its total and its value.
	last := cols + simd.Pad
	s := reduction{
		over: interval{0, l.x.Rows}, rows: terms, cols: last + 2, step: l.cachedRows(cols),
		minPart: max(8*outputs, 2*workers.TaskElements/((cols+32)*(1+outputs/4))),
		finish: func(total block64) {
			for j := range terms {
				take(j, total.Row(j)[:cols], total.Row(j)[last])
				finite = finite && valid.Finite(total.Row(j)[:cols]...) && valid.Finite(total.Row(j)[last])
				values[j] = total.Row(j)[last+1]
			}
		},
	}
	add := l.addFew
	if outputs > simd.FewOutputs {
		p := l.newProjector(l.origin, l.coef)
		s.step = p.step
		add = func(w *workspace, products, values block64, rows interval, z block64) {
			l.addMany(w, products, values, rows, z, p)
		}
	}
	s.add = func(w *workspace, partial block64, rows interval) {
		z := simd.Packed(resized(&w.packed, rows.len()*terms+simd.Pad)[:rows.len()*terms], terms)
		add(w, partial.Columns(0, cols), partial.Columns(last+1, last+2), rows, z)
		sums := resized(&w.terms, terms)
		clear(sums)
		simd.AddRows(sums, z, nil, unitWeights)
		for j, sum := range sums {
			partial.Row(j)[last] += sum
		}
	}
	err = reduceAll(l.ctx, s)
	return values, l.diagnose(err, finite && valid.Finite(values...))
}

// addFew adds some rows to the products and values. It leaves their terms in z.
func (l lossPass[T]) addFew(w *workspace, products, values block64, rows interval, z block64) {
	x, column := l.x.Slice(rows.start, rows.end), w.outputs.Block(1, rows.len()).Row(0)
	for j, b := range l.bias {
		simd.Dots(column, x, l.origin, l.coef[j*x.Cols:])
		for i, dot := range column {
			z.Values[i*len(l.bias)+j] = dot + b
		}
	}
	l.differentiate(w, rows, z, values)
	for j := range z.Cols {
		for i := range column {
			column[i] = z.Values[i*z.Cols+j]
		}
		simd.AddRows(products.Row(j), x, l.origin, column)
	}
}

// addMany is addFew for many outputs, by two GEMMs.
func (l lossPass[T]) addMany(w *workspace, products, values block64, rows interval, z block64, p *projector[T]) {
	sums, ahead := w.outputs.Zeros(rows.len(), len(l.bias)), l.prefetchAfter(rows)
	shifted := p.add(w, sums, rows, 0, ahead[:len(ahead)/4])
	for i := range rows.len() {
		floats.AddTo(z.Values[i*len(l.bias):][:len(l.bias)], sums.Row(i), l.bias)
	}
	l.differentiate(w, rows, z, values)
	w.steps = simd.Steps(w.steps, rows.len(), z.Cols)
	simd.Product{Left: z.Values[:cap(z.Values)], Stride: 1, Steps: w.steps, Right: shifted, Ahead: ahead[len(ahead)/4:]}.AddTo(products)
}
