package linalg

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/fallback/sparse"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// sparseLoss takes a panel at a time: its outputs, the derivatives by those, and the products of the derivatives with its columns.
type sparseLoss struct {
	m *sparseOps
	ops.Objective

	rows   *sparseRows // with rest, X - origin; nil until the first evaluation
	rest   []float64
	single sparsePass[float32]
	double sparsePass[float64]
}

func (m *sparseOps) newLoss(o ops.Objective) *sparseLoss {
	o.TargetOrigin = ops.OrZeros(o.TargetOrigin, o.Targets.Cols)
	return &sparseLoss{m: m, Objective: o}
}

func (m *sparseOps) Loss(o ops.Objective) ops.Loss { return m.newLoss(o) }

func (*sparseLoss) Close() {}

func (l *sparseLoss) At(coef, bias []float64) (ops.LossGradient, error) {
	gradient, cols := make([]float64, len(coef)), l.m.x.Cols
	totals, err := l.double.run(l, simd.Packed(coef, cols), bias, simd.Packed(gradient, cols))
	return ops.LossGradient{Value: totals[0], Coef: gradient, Bias: totals[1:][:l.Outputs:l.Outputs]}, err
}

type sparseSoftmax struct{ *sparseLoss }

func (m *sparseOps) Softmax(o ops.Objective, _ []float64) ops.Softmax {
	return sparseSoftmax{m.newLoss(o)}
}

func (l sparseSoftmax) At(r ops.SoftmaxRequest) (value float64, exact bool, err error) {
	cols, bias := l.m.x.Cols, make([]float64, l.Outputs)
	coefOf := func(vector []float64) block64 { return simd.Packed(vector, cols+1).Columns(0, cols) }
	for k := range bias {
		bias[k] = r.Point[k*(cols+1)+cols]
	}
	products, run := []block64{coefOf(r.Gradient)}, l.double.run
	if len(r.Curvature) > l.Outputs {
		products = append(products, coefOf(r.Curvature))
	}
	if r.Precision == ops.Single {
		run = l.single.run
	} else {
		l.single = sparsePass[float32]{} // a search does not return to it
	}
	totals, err := run(l.sparseLoss, coefOf(r.Point), bias, products...)
	for i, vector := range [][]float64{r.Gradient, r.Curvature} {
		for k, width := 0, len(vector)/l.Outputs; k < l.Outputs && width > 0; k++ {
			vector[(k+1)*width-1] = totals[1+i*l.Outputs+k]
		}
	}
	return totals[0], r.Precision != ops.Single, err
}

// sparsePass is the memory of evaluations whose products have one precision.
type sparsePass[F matrix.Float] struct {
	coef  simd.Block[F] // cols x outputs
	terms simd.Block[F] // for each row of a panel, its derivatives and then perhaps its curvatures
	sums  simd.Block[F] // X' terms
}

// run writes the products of the columns with the derivatives, and if there are two, with the curvatures. It returns the
// loss, and then the sums of those two kinds of term for each output.
func (s *sparsePass[F]) run(l *sparseLoss, coef block64, bias []float64, products ...block64) (totals []float64, err error) {
	ctx, outputs := l.m.ctx, l.Outputs
	totals = make([]float64, 1+2*outputs)
	if err := s.prepare(l, len(products)*outputs); err != nil {
		return totals, err
	}
	shifts := slices.Clone(bias)
	err = cmp.Or(sparse.Clear(ctx, s.sums), eachStrip(ctx, coef, func(start, end int) { convertTransposed(s.coef.Slice(start, end), coef.Columns(start, end)) }))
	if l.rest != nil {
		err = cmp.Or(err, parallel.Blocks(ctx, parallel.Workers(), outputs, 1+(1<<16)/coef.Cols, func(_, start, end int) {
			for k := start; k < end; k++ {
				shifts[k] -= simd.Dot(coef.Row(k), nil, l.rest)
			}
		}))
	}
	for _, p := range l.rows.columns {
		if err == nil {
			err = cmp.Or(s.differentiate(l, p, shifts, totals), sparse.AddProduct(ctx, s.sums, p.Columns, s.terms.Slice(0, p.Rows)))
		}
	}
	var nonFinite atomic.Bool
	for i, out := range products {
		err = cmp.Or(err, eachStrip(ctx, out, func(start, end int) {
			convertTransposed(out.Columns(start, end), s.sums.Slice(start, end).Columns(i*outputs, (i+1)*outputs))
			for k := range outputs {
				own := out.Row(k)[start:end]
				if l.rest != nil {
					simd.AddScaled(own, -totals[1+i*outputs+k], l.rest[start:end])
				}
				if !valid.Finite(own...) {
					nonFinite.Store(true)
				}
			}
		}))
	}
	return totals, l.m.diagnose(err, !nonFinite.Load() && valid.Finite(totals[:1+outputs]...))
}

func (s *sparsePass[F]) prepare(l *sparseLoss, terms int) (err error) {
	if l.rows == nil {
		if l.rows, l.rest, err = l.m.centred(l.Origin, l.Weights); err != nil {
			return err
		}
	}
	panels, err := l.rows.transposed(l.m.ctx)
	if err != nil || s.terms.Cols == terms {
		return err
	}
	*s = newSparsePass[F](panels, l.Outputs, terms)
	return nil
}

func newSparsePass[F matrix.Float](panels sparse.Transposed, outputs, terms int) sparsePass[F] {
	cols, longest := panels[0].Columns.Rows, slices.MaxFunc(panels, func(a, b sparse.Panel) int { return a.Rows - b.Rows }).Rows
	return sparsePass[F]{sparse.NewBlock[F](cols, outputs), sparse.NewBlock[F](longest, terms), sparse.NewBlock[F](cols, terms)}
}

// differentiate fills terms for a panel, and adds to the totals. shifts is each output's bias, less its product with rest.
func (s *sparsePass[F]) differentiate(l *sparseLoss, p sparse.Panel, shifts, totals []float64) error {
	x := l.rows.x.Slice(p.First, p.Rows)
	bounds := x.Ranges(1 << 14)
	partials := sparse.NewBlock[float64](len(bounds)-1, max(len(totals), simd.Pad)).Columns(0, len(totals))
	err := parallel.Blocks(l.m.ctx, parallel.Workers(), partials.Rows, 1, func(_, part, _ int) {
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		for rows := range (interval{bounds[part], bounds[part+1]}).chunks(maxBlockRows) {
			terms := s.terms.Slice(rows.start, rows.end)
			sparse.MultiplyRows(terms.Columns(0, l.Outputs), x.Slice(rows.start, rows.len()), s.coef)
			differentiateTerms(w, &l.Objective, interval{p.First + rows.start, p.First + rows.end}, terms, shifts, partials.Row(part))
		}
	})
	for part := range partials.Rows {
		floats.Add(totals, partials.Row(part))
	}
	return err
}

// differentiateTerms replaces some rows' products with the coefficients by their terms.
func differentiateTerms[F matrix.Float](w *workspace, o *ops.Objective, rows interval, terms simd.Block[F], shifts, totals []float64) {
	outputs := len(shifts)
	z := resized(&w.packed, rows.len()*outputs)
	for i := range rows.len() {
		for k, product := range terms.Row(i)[:outputs] {
			z[i*outputs+k] = float64(product) + shifts[k]
		}
	}
	totals[0] += differentiate(w, o, rows, z)
	slopes, curvatures := totals[1:][:outputs], totals[1+outputs:][:outputs]
	for i, weight := range w.weightsOf(o.Weights, rows) {
		row, inverse := terms.Row(i), 1/max(weight, 1e-300)
		for k, v := range z[i*outputs:][:outputs] {
			curvature := math.Abs(v) - v*v*inverse // w p (1 - p), since v is w (p - y)
			row[k] = F(v)
			slopes[k], curvatures[k] = slopes[k]+float64(row[k]), curvatures[k]+curvature
			if len(row) > outputs {
				row[outputs+k] = F(curvature)
			}
		}
	}
}

// convertTransposed is simd.Transpose between precisions, for a strip that fits in the cache.
func convertTransposed[To, From matrix.Float](to simd.Block[To], from simd.Block[From]) {
	const side = 32
	for top := 0; top < from.Rows; top += side {
		for left := 0; left < from.Cols; left += side {
			for i := top; i < min(top+side, from.Rows); i++ {
				for j, v := range from.Row(i)[left:min(left+side, from.Cols)] {
					to.Values[(left+j)*to.Stride+i] = To(v)
				}
			}
		}
	}
}
