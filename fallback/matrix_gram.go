package fallback

import (
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Gram appends a one to each z, so that the last row of the products is the sums.
func (m *matrixOps[T]) Gram(r ops.GramRequest) ([]ops.Gram, error) {
	p := outerProducts{weights: r.Weights, side: blockSide, faulty: new(atomic.Bool)}
	features, source := m.x.Cols, m.shiftedRows(r.Origin)
	if r.Basis != nil {
		// Each block projects the rows anew, so blocks are few.
		features, source = len(r.Basis)/m.x.Cols, m.projectedRows(r.Origin, r.Basis)
		p.side, p.depth = 3*blockSide, m.x.Cols
	}
	size, targetOrigin := features+r.Targets.Cols, ops.OrZeros(r.TargetOrigin, r.Targets.Cols)
	if p.height, p.width = size+1, size+1; r.Basis == nil && p.width <= p.side {
		p.ahead = m.after
	}
	p.right = func(w *workspace, to doubles, rows, entries span) {
		if entries.start < features {
			source(w, to, rows, span{entries.start, min(entries.end, features)})
		}
		for entry := max(entries.start, features); entry < entries.end; entry++ {
			for i := range rows.len() {
				v := 1.0
				if entry < size {
					v = r.Targets.At(rows.start+i, entry-features) - targetOrigin[entry-features]
				}
				to.Values[i*to.Stride+entry-entries.start] = v
			}
		}
	}
	ends := r.FoldEnds
	if ends == nil {
		ends = []int{m.x.Rows}
	}
	var sums []summation
	grams, start := make([]ops.Gram, len(ends)), 0
	for fold, end := range ends {
		g := ops.Gram{Sums: make([]float64, size), Products: make([]float64, size*size)}
		sums = append(sums, p.summations(span{start, end}, func(row, col int, values []float64) {
			if row == size {
				copy(g.Sums[col:], values)
				return
			}
			storeMirrored(g.Products, size, row, col, values)
		})...)
		grams[fold], start = g, end
	}
	err := sumAll(m.ctx, sums...)
	return grams, m.explain(err, !p.faulty.Load())
}

func (m *matrixOps[T]) RowProducts(origin []float64) ([]float64, error) {
	n, origin := m.x.Rows, ops.OrZeros(origin, m.x.Cols)
	p := outerProducts{height: n, width: n, side: blockSide, faulty: new(atomic.Bool)}
	p.right = func(_ *workspace, to doubles, cols, rows span) {
		for i := range rows.len() {
			for j, v := range m.x.Row(rows.start + i)[cols.start:cols.end] {
				to.Values[j*to.Stride+i] = float64(v) - origin[cols.start+j]
			}
		}
	}
	products := make([]float64, n*n)
	err := sumAll(m.ctx, p.summations(span{0, m.x.Cols}, func(row, col int, values []float64) {
		storeMirrored(products, n, row, col, values)
	})...)
	return products, m.explain(err, !p.faulty.Load())
}

func (m *matrixOps[T]) Combine(origin, factors []float64) ([]float64, error) {
	count := len(factors) / m.x.Rows
	if count == 0 {
		return nil, m.ctx.Err()
	}
	p := outerProducts{height: count, width: m.x.Cols, side: blockSide, right: m.shiftedRows(origin), faulty: new(atomic.Bool)}
	p.left = func(_ *workspace, to doubles, rows, entries span) {
		for i := range rows.len() {
			copy(to.Row(i), factors[(rows.start+i)*count+entries.start:])
		}
	}
	sums := make([]float64, count*m.x.Cols)
	err := sumAll(m.ctx, p.summations(span{0, m.x.Rows}, func(row, col int, values []float64) {
		copy(sums[row*m.x.Cols+col:], values)
	})...)
	return sums, m.explain(err, !p.faulty.Load())
}

func (m *matrixOps[T]) shiftedRows(origin []float64) vectorSource {
	origin = ops.OrZeros(origin, m.x.Cols)
	return func(_ *workspace, to doubles, rows, cols span) {
		simd.Shift(to, m.x.Slice(rows.start, rows.end).Columns(cols.start, cols.end), origin[cols.start:])
	}
}

func (m *matrixOps[T]) projectedRows(origin, basis []float64) vectorSource {
	p := m.newProjector(origin, basis)
	return func(w *workspace, to doubles, rows, entries span) {
		clear(to.Values)
		for run := range rows.runs(p.step) {
			p.add(w, to.Slice(run.start-rows.start, run.end-rows.start).Columns(0, entries.len()), run, entries.start, nil)
		}
	}
}
