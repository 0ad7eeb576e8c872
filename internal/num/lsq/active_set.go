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

// activeSet is an active-set method, for no L2 penalty and a support that is dependent or nearly so. There a sweep
// brings in many columns that a Newton step only throws out again. This brings in one at a time, and keeps a
// QR factorisation of the support, which stays independent.
type activeSet struct {
	*Descent
	Penalty
	design *columnDesign
	r      triangle
	q      [][]float64
}

func (a *activeSet) run(ctx context.Context) {
	support := a.Support()
	slices.SortStableFunc(support, func(i, j int) int {
		return cmp.Compare(math.Abs(a.Coef[j])*a.lengths[j], math.Abs(a.Coef[i])*a.lengths[i])
	})
	for _, col := range support {
		if ctx.Err() != nil {
			return
		}
		a.admit(col)
	}
	a.minimize(ctx)
	for range 16 * min(len(a.design.target), len(a.Coef)) {
		col := a.enter()
		if col < 0 || ctx.Err() != nil {
			break
		}
		a.admit(col)
		if a.minimize(ctx); a.Coef[col] == 0 { // it entered only through round-off
			break
		}
	}
	a.minimize(ctx) // iterative refinement of the last
}

// enter gives a coefficient to the column at zero that most violates the optimality conditions, and returns it, or -1.
func (a *activeSet) enter() int {
	best, most, value := -1, a.Noise(), 0.0
	for col, b := range a.Coef {
		if b != 0 || a.squares[col] == 0 {
			continue
		}
		if correlation := simd.Dot(a.design.columns[col], nil, a.design.residual); a.Excess(correlation) > most*a.lengths[col] {
			best, most, value = col, a.Excess(correlation)/a.lengths[col], math.Copysign(a.Excess(correlation), correlation)/a.squares[col]
		}
	}
	if best >= 0 {
		a.Coef[best] = value
	}
	return best
}

// admit adds a column to the factors. If it depends on the others, then as in the simplex method a move that leaves the
// fit as it is, and does not raise the L1 penalty, first makes its coefficient or one of theirs zero.
func (a *activeSet) admit(col int) {
	for a.Coef[col] != 0 {
		remainder, shares := slices.Clone(a.design.columns[col]), make([]float64, len(a.q), len(a.q)+1)
		full := len(a.q) == len(remainder)
		for pass := 0; pass == 0 || pass == 1 && !full; pass++ { // Gram-Schmidt, with one reorthogonalisation
			for i, unit := range a.q {
				share := simd.Dot(unit, nil, remainder)
				simd.AddScaled(remainder, -share, unit)
				shares[i] += share
			}
		}
		if distance := floats.Norm(remainder, 2); !full && distance > 10*leastNoise*a.lengths[col] {
			floats.Scale(1/distance, remainder)
			a.q, a.r.columns, a.r.order = append(a.q, remainder), append(a.r.columns, append(shares, distance)), append(a.r.order, col)
			return
		}
		cols, move, l1Derivative := append(slices.Clip(a.r.order), col), append(a.r.solve(shares), -1), 0.0
		coef := Pick(a.Coef, cols)
		for i, b := range coef {
			l1Derivative += move[i] * math.Copysign(1, b)
		}
		first, length := len(cols)-1, math.Inf(1)
		floats.Scale(-math.Copysign(1, l1Derivative), move)
		for i, b := range coef {
			if toZero := -b / move[i]; toZero > 0 && toZero < length {
				first, length = i, toZero
			}
		}
		for i, b := range coef {
			if next := b + length*move[i]; i == first || next*math.Copysign(1, b) <= 0 {
				a.Coef[cols[i]] = 0
			} else if !math.IsInf(length, 1) {
				a.Coef[cols[i]] = next
			}
		}
		a.dropZeros()
	}
}

// minimize moves to the optimum among coefficients with the present signs.
func (a *activeSet) minimize(ctx context.Context) {
	descent := make([]float64, len(a.Coef))
	a.design.reset(a.Coef)
	for _, col := range a.r.order {
		descent[col] = a.design.correlation(col) - math.Copysign(a.L1, a.Coef[col])
	}
	for stopped := true; stopped && ctx.Err() == nil; a.dropZeros() {
		coef := Pick(a.Coef, a.r.order)
		first, share := advance(coef, a.r.solve(a.r.solveTransposed(descent)), true)
		for i, col := range a.r.order {
			a.Coef[col] = coef[i]
		}
		floats.Scale(1-share, descent)
		stopped = first >= 0
	}
	a.design.reset(a.Coef)
}

func (a *activeSet) dropZeros() {
	a.r.dropZeros(a.Coef, func(p int, cos, sin float64) {
		blas64.Implementation().Drot(len(a.q[p]), a.q[p], 1, a.q[p+1], 1, cos, sin)
	})
	a.q = a.q[:len(a.r.order)]
}
