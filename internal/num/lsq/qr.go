package lsq

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// qr is a Householder QR factorisation with row as well as column pivoting (Powell and Reid, 1969), which
// LAPACK lacks. That keeps the digits of a row far smaller than the others, such as a small penalty's.
type qr struct {
	columns [][]float64 // R, with the reflectors below it
	order   []int       // where each column came from
	swaps   []int       // the row that each step brought up
	taus    []float64
}

func (q *qr) rank() int { return len(q.taus) }

// factorQR overwrites columns. Those that dependent, if not nil, finds to be in the span of the ones
// factored so far, given their distance from it, go last with that distance taken as zero.
func factorQR(ctx context.Context, columns [][]float64, dependent func(q *qr, j int, distance float64) bool) (*qr, error) {
	q, remaining := &qr{columns: columns, order: hostmemory.Indices(len(columns))}, make([]float64, len(columns))
	for j, column := range columns {
		remaining[j] = squares(column)
	}
	exchange := func(i, j int) {
		columns[i], columns[j], q.order[i], q.order[j], remaining[i], remaining[j] = columns[j], columns[i], q.order[j], q.order[i], remaining[j], remaining[i]
	}
	exhausted := func(j int) bool {
		return !(remaining[j] > 0) || dependent != nil && dependent(q, j, math.Sqrt(remaining[j]))
	}
	for p, end := 0, len(columns); p < end && p < len(columns[0]); {
		exchange(p, p+floats.MaxIdx(remaining[p:end]))
		if exhausted(p) {
			for j := end - 1; j >= p && ctx.Err() == nil; j-- {
				if exhausted(j) {
					clear(columns[j][p:])
					end--
					exchange(j, end)
				}
			}
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			continue
		}
		q.addReflector(columns[p][p:])
		rest, step := columns[p+1:end], p
		if err := Each(ctx, len(rest), 3*(len(columns[p])-p), func(j int) {
			q.swap(step, rest[j])
			q.reflect(step, rest[j])
			remaining[step+1+j] = squares(rest[j][step+1:])
		}); err != nil {
			return nil, err
		}
		p++
	}
	return q, nil
}

func (q *qr) addReflector(v []float64) {
	top := 0
	for i := range v {
		if math.Abs(v[i]) > math.Abs(v[top]) {
			top = i
		}
	}
	v[0], v[top] = v[top], v[0]
	diagonal := -math.Copysign(floats.Norm(v, 2), v[0])
	floats.Scale(1/(v[0]-diagonal), v[1:])
	q.swaps, q.taus = append(q.swaps, q.rank()+top), append(q.taus, (diagonal-v[0])/diagonal)
	v[0] = diagonal
}

func (q *qr) swap(p int, v []float64) { v[p], v[q.swaps[p]] = v[q.swaps[p]], v[p] }

func (q *qr) reflect(p int, v []float64) {
	tail := q.columns[p][p+1:]
	along := q.taus[p] * (v[p] + floats.Dot(tail, v[p+1:]))
	v[p] -= along
	floats.AddScaled(v[p+1:], -along, tail)
}

// project replaces v by Q' v, and returns its part in the range of R.
func (q *qr) project(v []float64) []float64 {
	for p := range q.rank() {
		q.swap(p, v)
		q.reflect(p, v)
	}
	return v[:q.rank()]
}

// expand replaces v by Q v.
func (q *qr) expand(v []float64) {
	for p := q.rank() - 1; p >= 0; p-- {
		q.reflect(p, v)
		q.swap(p, v)
	}
}

// triangle returns R's leading triangle, in the same memory.
func (q *qr) triangle() triangle { return triangle{q.columns[:q.rank()], q.order[:q.rank()]} }

// stacked copies the columns, on top of the square root of l2 times the identity.
func stacked(columns [][]float64, rows int, l2 float64) [][]float64 {
	tall := Columns(len(columns), rows+len(columns))
	for j, column := range columns {
		copy(tall[j], column)
		tall[j][rows+j] = math.Sqrt(l2)
	}
	return tall
}

// isWide reports whether to work on the rows, so that memory stays linear in the columns.
func isWide(rows, cols int) bool { return cols > 2*rows }

// ridgeByQR returns the coefficients for each target. l2 may be zero for wide columns of full rank.
func ridgeByQR(ctx context.Context, columns, targets [][]float64, l2 float64) ([][]float64, error) {
	rows, cols, coef := len(targets[0]), len(columns), make([][]float64, len(targets))
	wide := isWide(rows, cols)
	var tall [][]float64
	if wide {
		tall = stacked(Transpose(columns, rows), cols, l2)
	} else {
		tall = stacked(columns, rows, l2)
	}
	q, err := factorQR(ctx, tall, nil)
	if err != nil {
		return nil, err
	}
	return coef, Each(ctx, len(targets), rows*cols, func(t int) {
		v := hostmemory.Make[float64](rows + cols)
		if wide {
			copy(v, q.triangle().solveTransposed(targets[t]))
			q.expand(v)
			coef[t] = v[:cols]
			return
		}
		copy(v, targets[t])
		coef[t] = Scatter(q.triangle().solve(q.project(v)), q.order[:q.rank()], cols)
	})
}
