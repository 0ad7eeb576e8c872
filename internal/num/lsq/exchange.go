package lsq

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// exchange is an active-set method, for no L2 penalty and a support that is dependent or nearly so. There a sweep
// brings in many columns that a Newton step only throws out again. This brings in one at a time, and keeps a
// QR factorisation of the support, which stays independent.
type exchange struct {
	*Descent
	Penalty
	design *columnDesign
	r      triangle
	q      [][]float64
}

func (e *exchange) run(ctx context.Context) {
	support := e.Support()
	slices.SortStableFunc(support, func(a, b int) int {
		return cmp.Compare(math.Abs(e.Coef[b])*e.lengths[b], math.Abs(e.Coef[a])*e.lengths[a])
	})
	for _, col := range support {
		if ctx.Err() != nil {
			return
		}
		e.admit(col)
	}
	e.settle(ctx)
	for range 16 * min(len(e.design.target), len(e.Coef)) {
		col := e.enter()
		if col < 0 || ctx.Err() != nil {
			break
		}
		e.admit(col)
		if e.settle(ctx); e.Coef[col] == 0 { // only rounding wanted it
			break
		}
	}
	e.settle(ctx) // mends the rounding of the last
}

// enter gives a coefficient to the column at zero that is pulled the most, and returns it, or -1.
func (e *exchange) enter() int {
	best, most, value := -1, e.Noise(), 0.0
	for col, b := range e.Coef {
		if b != 0 || e.squares[col] == 0 {
			continue
		}
		if slope := simd.Dot(e.design.columns[col], nil, e.design.residual); e.Excess(slope) > most*e.lengths[col] {
			best, most, value = col, e.Excess(slope)/e.lengths[col], math.Copysign(e.Excess(slope), slope)/e.squares[col]
		}
	}
	if best >= 0 {
		e.Coef[best] = value
	}
	return best
}

// admit adds a column to the factors. If it depends on the others, then as in the simplex method a move that leaves the
// fit as it is, and does not raise the L1 penalty, first makes its coefficient or one of theirs zero.
func (e *exchange) admit(col int) {
	for e.Coef[col] != 0 {
		rest, shares := slices.Clone(e.design.columns[col]), make([]float64, len(e.q), len(e.q)+1)
		full := len(e.q) == len(rest)
		for pass := 0; pass == 0 || pass == 1 && !full; pass++ { // the second restores orthogonality
			for i, unit := range e.q {
				share := simd.Dot(unit, nil, rest)
				simd.AddScaled(rest, -share, unit)
				shares[i] += share
			}
		}
		if distance := floats.Norm(rest, 2); !full && distance > 10*leastNoise*e.lengths[col] {
			floats.Scale(1/distance, rest)
			e.q, e.r.columns, e.r.order = append(e.q, rest), append(e.r.columns, append(shares, distance)), append(e.r.order, col)
			return
		}
		cols, move, slope := append(slices.Clip(e.r.order), col), append(e.r.solve(shares), -1), 0.0
		coef := Pick(e.Coef, cols)
		for i, b := range coef {
			slope += move[i] * math.Copysign(1, b)
		}
		first, length := len(cols)-1, math.Inf(1)
		floats.Scale(-math.Copysign(1, slope), move)
		for i, b := range coef {
			if reach := -b / move[i]; reach > 0 && reach < length {
				first, length = i, reach
			}
		}
		for i, b := range coef {
			if next := b + length*move[i]; i == first || next*math.Copysign(1, b) <= 0 {
				e.Coef[cols[i]] = 0
			} else if !math.IsInf(length, 1) {
				e.Coef[cols[i]] = next
			}
		}
		e.dropZeros()
	}
}

// settle goes to the optimum among coefficients with the present signs.
func (e *exchange) settle(ctx context.Context) {
	pulls := make([]float64, len(e.Coef))
	e.design.reset(e.Coef)
	for _, col := range e.r.order {
		pulls[col] = e.design.slope(col) - math.Copysign(e.L1, e.Coef[col])
	}
	for stopped := true; stopped && ctx.Err() == nil; e.dropZeros() {
		coef := Pick(e.Coef, e.r.order)
		first, share := advance(coef, e.r.solve(e.r.solveTransposed(pulls)), true)
		for i, col := range e.r.order {
			e.Coef[col] = coef[i]
		}
		floats.Scale(1-share, pulls)
		stopped = first >= 0
	}
	e.design.reset(e.Coef)
}

func (e *exchange) dropZeros() {
	e.r.dropZeros(e.Coef, func(p int, cos, sin float64) {
		blas64.Implementation().Drot(len(e.q[p]), e.q[p], 1, e.q[p+1], 1, cos, sin)
	})
	e.q = e.q[:len(e.r.order)]
}
