package linalg

import (
	"cmp"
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

// differentiateMargins replaces some rows' scores by the derivatives of their loss, which it adds to a column of values.
func differentiateMargins(w *workspace, truth *ops.MarginTruth, margins []ops.Margin, rows interval, z, values block64) {
	weights := w.weightsOf(truth.Weights, rows)
	for k := range margins {
		m, value := &margins[k], 0.0
		for i, weight := range weights {
			score, wanted := &z.Values[i*z.Stride+k], m.Of(truth.Classes, rows.start+i)
			if weight == 0 { // its score may have overflowed
				*score = 0
				continue
			}
			if truth.Targets != nil {
				*score -= truth.Targets[rows.start+i]
			}
			excess := wanted.Excess(*score)
			slope := min(max(excess, -m.Width), m.Width)
			*score = weight * wanted.Weight * slope
			value += *score * (excess - slope/2)
		}
		values.Values[k*values.Stride] += value
	}
}

type marginLoss[T matrix.Float] struct {
	*matrixOps[T]
	truth ops.MarginTruth
}

func (m *matrixOps[T]) HostRows() *matrix.Storage { return matrix.OnHost(m.host) }

func (m *matrixOps[T]) MarginLoss(truth ops.MarginTruth) ops.MarginLoss {
	return &marginLoss[T]{m, truth}
}

func (*marginLoss[T]) Close() {}

func (l *marginLoss[T]) At(margins []ops.Margin, vectors [][]float64) ([]float64, error) {
	packed, count := ops.PackVectors(vectors), len(vectors)*l.x.Cols
	pass := lossPass[T]{l.matrixOps, nil, packed[:count], packed[count:], func(w *workspace, rows interval, z, values block64) {
		differentiateMargins(w, &l.truth, margins, rows, z, values)
	}}
	return pass.run(len(margins), func(k int, products []float64, total float64) {
		vectors[k][copy(vectors[k], products)] = total
	})
}

// sparseMarginLoss takes a panel at a time, as sparseLoss does.
type sparseMarginLoss struct {
	*sparseOps
	truth ops.MarginTruth
	sparsePass[float64]
}

func (m *sparseOps) HostRows() *matrix.Storage { return matrix.OnHostCSR(m.x) }

func (m *sparseOps) MarginLoss(truth ops.MarginTruth) ops.MarginLoss {
	return &sparseMarginLoss{sparseOps: m, truth: truth}
}

func (*sparseMarginLoss) Close() {}

func (l *sparseMarginLoss) At(margins []ops.Margin, vectors [][]float64) ([]float64, error) {
	cols, outputs := l.x.Cols, len(margins)
	panels, err := l.transposed(l.ctx)
	if err != nil {
		return nil, err
	}
	if l.terms.Cols != outputs {
		l.sparsePass = newSparsePass[float64](panels, outputs, outputs)
	}
	biases, totals := make([]float64, outputs), make([]float64, 2*outputs)
	for k, v := range vectors {
		biases[k] = v[cols]
	}
	err = cmp.Or(sparse.Clear(l.ctx, l.sums), eachStrip(l.ctx, block64{Rows: outputs, Cols: cols}, func(start, end int) {
		for k, v := range vectors {
			for col := start; col < end; col++ {
				l.coef.Values[col*l.coef.Stride+k] = v[col]
			}
		}
	}))
	for i := 0; i < len(panels) && err == nil; i++ {
		p := panels[i]
		err = cmp.Or(l.differentiate(p, margins, biases, totals), sparse.AddProduct(l.ctx, l.sums, p.Columns, l.terms.Slice(0, p.Rows)))
	}
	var nonFinite atomic.Bool
	err = cmp.Or(err, eachStrip(l.ctx, block64{Rows: outputs, Cols: cols}, func(start, end int) {
		for k, v := range vectors {
			for col := start; col < end; col++ {
				v[col] = l.sums.Values[col*l.sums.Stride+k]
			}
			if !valid.Finite(v[start:end]...) {
				nonFinite.Store(true)
			}
		}
	}))
	for k, v := range vectors {
		v[cols] = totals[outputs+k]
	}
	return slices.Clip(totals[:outputs]), l.diagnose(err, !nonFinite.Load() && valid.Finite(totals...))
}

// differentiate fills terms for a panel. It adds to totals each output's loss, and then the sums of their derivatives.
func (l *sparseMarginLoss) differentiate(p sparse.Panel, margins []ops.Margin, biases, totals []float64) error {
	x, outputs := l.x.Slice(p.First, p.Rows), len(margins)
	bounds := x.Ranges(1 << 14)
	partials := sparse.NewBlock[float64](len(bounds)-1, max(len(totals), simd.Pad)).Columns(0, len(totals))
	err := parallel.Blocks(l.ctx, parallel.Workers(), partials.Rows, 1, func(_, part, _ int) {
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		values, slopes := simd.Packed(partials.Row(part)[:outputs], 1), partials.Row(part)[outputs:]
		for rows := range (interval{bounds[part], bounds[part+1]}).chunks(maxBlockRows) {
			z := l.terms.Slice(rows.start, rows.end)
			for i := range z.Rows {
				copy(z.Row(i), biases)
			}
			sparse.AddProductOfRows(z, x.Slice(rows.start, rows.len()), l.coef)
			differentiateMargins(w, &l.truth, margins, interval{p.First + rows.start, p.First + rows.end}, z, values)
			simd.AddRows(slopes, z, nil, unitWeights)
		}
	})
	for part := range partials.Rows {
		floats.Add(totals, partials.Row(part))
	}
	return err
}
