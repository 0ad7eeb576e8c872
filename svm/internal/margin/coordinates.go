package margin

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/num/newton"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// byCoordinates is a proximal Newton method for an L1 penalty on wide or sparse rows, which leaves most coefficients at zero. It
// never forms the Hessian: the quadratic model is a lasso of the rows whose loss is curved, on a working set of columns.
func (s *search) byCoordinates(l *smooth) newton.Problem {
	h := newton.Hessian{Exact: true, Target: func(x, gradient []float64) ([]float64, bool, error) { return s.lassoTarget(l, x, gradient) }}
	return newton.Problem{Hessian: h, Refresh: func([]float64) (newton.Hessian, error) { return h, nil }, Confirm: true}
}

func (s *search) lassoTarget(l *smooth, x, gradient []float64) (target []float64, solved bool, err error) {
	// A row that is nearly curved has a tiny share of its weight, so that the model has a minimum along directions that no curved row has.
	const nearMargin, damping = 0.05, 1e-6
	cols, all := s.candidates(x, gradient)
	var scores []float64
	var stored []lsq.SparseColumn
	if err := l.by.alone(func() error {
		if scores, err = s.scores(l.subset, x); err == nil {
			stored, err = s.gather(cols)
		}
		return err
	}); err != nil {
		return nil, false, err
	}
	weights := hostmemory.Make[float64](s.Rows)
	for row, score := range scores {
		wanted := l.margin.Of(l.Classes, row)
		switch scores[row] = -wanted.Excess(score); {
		case isCurved(&l.margin, wanted, score):
			weights[row] = l.Weights.At(row) * wanted.Weight
		case toKink(wanted, score) < nearMargin:
			weights[row] = l.Weights.At(row) * wanted.Weight * damping
		}
	}
	descent, design := lsq.OnSparse(hostmemory.Make[float64](s.Rows), weights, false)
	for i, col := range cols {
		if kept := weighted(stored[i], weights); len(kept.Rows) > 0 {
			descent.AddSparse(kept, x[col])
		} else { // only the penalty depends on it
			descent.AddSparse(kept, 0)
		}
	}
	design.SetResiduals(scores)
	_, err = descent.Improve(s.ctx, lsq.Penalty{L1: s.strength}, 0)
	return lsq.Scatter(descent.Coef, cols, len(x)), all, err
}

// weighted copies the values of a column that are in rows of some weight.
func weighted(c lsq.SparseColumn, weights []float64) lsq.SparseColumn {
	count := 0
	for i, row := range c.Rows {
		if weights[row] > 0 && c.Values[i] != 0 {
			count++
		}
	}
	kept := lsq.SparseColumn{Rows: hostmemory.Make[int32](count)[:0], Values: hostmemory.Make[float64](count)[:0]}
	for i, row := range c.Rows {
		if weights[row] > 0 && c.Values[i] != 0 {
			kept.Rows, kept.Values = append(kept.Rows, row), append(kept.Values, c.Values[i])
		}
	}
	return kept
}

// candidates lists the variables in use, and some of those that violate the optimality conditions most, or all of those.
func (s *search) candidates(x, gradient []float64) (cols []int, all bool) {
	const leastAdded = 256
	var wanted []int
	for col, v := range x {
		if v != 0 {
			cols = append(cols, col)
		} else if math.Abs(gradient[col]) > s.strength {
			wanted = append(wanted, col)
		}
	}
	slices.SortStableFunc(wanted, func(a, b int) int { return cmp.Compare(math.Abs(gradient[b]), math.Abs(gradient[a])) })
	more := max(2*len(cols), leastAdded)
	cols = append(cols, wanted[:min(len(wanted), more)]...)
	slices.Sort(cols)
	return cols, len(wanted) <= more
}

// gather returns the listed columns, of which the last may be the constant one.
func (f *fit) gather(cols []int) (stored []lsq.SparseColumn, err error) {
	everyRow := hostmemory.Make[int32](f.Rows)
	for row := range everyRow {
		everyRow[row] = int32(row)
	}
	count, hasConstant := slices.BinarySearch(cols, f.Cols)
	if f.Sparse {
		stored = lsq.Pick(f.columns, cols[:count])
	} else if count > 0 {
		values, err := f.all.matrix.GatherColumns(cols[:count])
		if err != nil {
			return nil, err
		}
		for column := range slices.Chunk(linalg.Transpose(values, count), f.Rows) {
			stored = append(stored, lsq.SparseColumn{Rows: everyRow, Values: column})
		}
	}
	if hasConstant {
		stored = append(stored, lsq.SparseColumn{Rows: everyRow, Values: slices.Repeat([]float64{f.InterceptScaling}, f.Rows)})
	}
	return stored, nil
}
