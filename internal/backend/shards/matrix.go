package shards

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Matrix joins parts into one operation. Row numbers count over all ranks, and every rank gets the same bits
// from a sum. Weights, targets, factors and the results of Project and GatherColumns cover the rows that
// in.SideData says. A matrix that it returns has this process's rows.
func Matrix(ctx context.Context, in ranks.Input, parts []Part[ops.Matrix]) ops.Matrix {
	return matrixOps{&set[ops.Matrix]{in, ctx, parts}}
}

type matrixOps struct{ *set[ops.Matrix] }

type matrixPart = Part[ops.Matrix]

// sum is an all-reduce of size values over every part of every rank.
func (m matrixOps) sum(step string, size int, visit func(i int, p matrixPart) ([]float64, error)) ([]float64, error) {
	own, err := collect(m.set, visit)
	total := make([]float64, size)
	for _, values := range own {
		floats.Add(total, values)
	}
	if err = ranks.Sum(m.Group, step, total, err); err == nil && !valid.Finite(total...) {
		err = valid.ErrOverflow
	}
	return total, err
}

// perRow concatenates results that have an entry for each row: over all ranks, unless side data is sharded.
func (m matrixOps) perRow(step string, visit func(ops.Matrix) ([]float64, error)) (values []float64, err error) {
	own, err := collect(m.set, func(_ int, p matrixPart) ([]float64, error) { return visit(p.Backend) })
	if len(own) == 1 {
		values = own[0]
	} else {
		values = slices.Concat(own...)
	}
	if m.SideData == nil {
		return ranks.Concat(m.Group, step, values, err)
	}
	_, err = ranks.Gather[int64](m.Group, step, nil, err) // all must agree on whether it overflowed
	return values, err
}

func (m matrixOps) GatherColumns(cols []int) ([]float64, error) {
	return m.perRow("gather columns", func(b ops.Matrix) ([]float64, error) { return b.GatherColumns(cols) })
}

func (m matrixOps) Project(a ops.Affine) ([]float64, error) {
	return m.perRow("project", func(b ops.Matrix) ([]float64, error) { return b.Project(a) })
}

func (m matrixOps) SquaredNorms(a ops.Affine) ([]float64, error) {
	return m.perRow("squared norms", func(b ops.Matrix) ([]float64, error) { return b.SquaredNorms(a) })
}

func (m matrixOps) Moments(origin []float64, weights *ops.Weights) (ops.Moments, error) {
	own, err := collect(m.set, func(_ int, p matrixPart) ([]float64, error) {
		found, err := p.Backend.Moments(origin, m.weights(weights, p))
		return slices.Concat(found.Sums, found.Squares, found.Min, found.Max), err
	})
	cols := m.Shape.Cols
	all, err := ranks.GatherEqual(m.Group, "moments", mergeMoments(own, cols), err)
	total := mergeMoments(all, cols)
	if err == nil && !valid.Finite(total[:2*cols]...) {
		err = valid.ErrOverflow
	}
	fields := slices.Collect(slices.Chunk(total, cols))
	return ops.Moments{Sums: fields[0], Squares: fields[1], Min: fields[2], Max: fields[3]}, err
}

// mergeMoments merges packed sums, squares, minima and maxima. It skips extremes that are NaN, as those of a
// part with no weight may be.
func mergeMoments(parts [][]float64, cols int) []float64 {
	total := hostmemory.Make[float64](4 * cols)
	least, greatest := total[2*cols:][:cols], total[3*cols:]
	floats.AddConst(math.Inf(1), least)
	floats.AddConst(math.Inf(-1), greatest)
	for _, part := range parts {
		floats.Add(total[:2*cols], part[:2*cols])
		for col := range cols {
			if low, high := part[2*cols+col], part[3*cols+col]; low <= high {
				least[col], greatest[col] = min(least[col], low), max(greatest[col], high)
			}
		}
	}
	return total
}

// RowProducts computes XX' a strip of columns at a time, by projecting every part onto a gathered group of rows.
func (m matrixOps) RowProducts(origin []float64) ([]float64, error) {
	const groupValues = 1 << 22
	n, cols := m.Shape.Rows, m.Shape.Cols
	all, size := hostmemory.Make[float64](n*n), max(32, groupValues/cols)
	for first := 0; first < n; first += size {
		list := make([]int, min(size, n-first))
		for i := range list {
			list[i] = first + i
		}
		group, err := m.Gather(list)
		if err != nil {
			return nil, err
		}
		for i := 0; origin != nil && i < len(group); i += cols {
			floats.Sub(group[i:][:cols], origin)
		}
		strip, err := m.Project(ops.Affine{Origin: origin, Coef: group, Bias: make([]float64, len(list))})
		if err != nil {
			return nil, err
		}
		for j, col := range list {
			for row := col; row < n; row++ {
				all[row*n+col], all[col*n+row] = strip[row*len(list)+j], strip[row*len(list)+j]
			}
		}
	}
	return all, nil
}

// Combine is used only for wide data, where every rank has the factors of all the rows.
func (m matrixOps) Combine(origin, factors []float64) ([]float64, error) {
	sums := len(factors) / m.Shape.Rows
	return m.sum("combine", sums*m.Shape.Cols, func(_ int, p matrixPart) ([]float64, error) {
		return p.Backend.Combine(origin, factors[m.offset(p)*sums:][:p.Rows*sums])
	})
}

func (m matrixOps) Transform(a ops.Affine) (*matrix.Storage, error) {
	return m.mapRows(func(b ops.Matrix) (*matrix.Storage, error) { return b.Transform(a) })
}

func (m matrixOps) Rescale(s ops.Scaling) (*matrix.Storage, error) {
	return m.mapRows(func(b ops.Matrix) (*matrix.Storage, error) { return b.Rescale(s) })
}

func (m matrixOps) Normalize(norm ops.Norm) (*matrix.Storage, error) {
	return m.mapRows(func(b ops.Matrix) (*matrix.Storage, error) { return b.Normalize(norm) })
}

type loss struct {
	matrixOps
	own []ops.Loss
}

// objective narrows o to the rows of one part.
func (m matrixOps) objective(o ops.Objective, p matrixPart) ops.Objective {
	if o.Weights, o.Targets = m.weights(o.Weights, p), o.Targets.Slice(m.offset(p), p.Rows); o.Classes != nil {
		o.Classes = o.Classes[m.offset(p):][:p.Rows]
	}
	return o
}

func (m matrixOps) Loss(whole ops.Objective) ops.Loss {
	own, _ := collect(m.set, func(_ int, p matrixPart) (ops.Loss, error) { return p.Backend.Loss(m.objective(whole, p)), nil })
	return loss{m, own}
}

func (l loss) At(coef, bias []float64) (ops.LossGradient, error) {
	size := len(coef) + len(bias)
	total, err := l.sum("loss", size+1, func(i int, _ matrixPart) ([]float64, error) {
		part, err := l.own[i].At(coef, bias)
		return slices.Concat(part.Coef, part.Bias, []float64{part.Value}), err
	})
	return ops.LossGradient{Coef: total[:len(coef):len(coef)], Bias: total[len(coef):size:size], Value: total[size]}, err
}

func (l loss) Close() {
	for _, part := range l.own {
		part.Close()
	}
}
