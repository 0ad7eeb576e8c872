package newton

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// activeSetStep returns the Newton step on the active set: the move to the model's minimum if no variable
// could change its sign or leave zero. It uses conjugate gradients, preconditioned by the blocks' Cholesky
// factors, which needs at most one iteration more than the rank of the L-BFGS update.
func (l *lasso) activeSetStep(ctx context.Context, stepDamping float64) ([]float64, error) {
	size, factors := l.Blocks[0].Size, make([]*factor, len(l.Blocks))
	for b := range factors {
		factors[b] = planFactor(l.Blocks[b].times(l.gamma), l.l2, func(i int) bool { return l.x[b*size+i] == 0 && l.l1[b*size+i] > 0 })
		if err := factors[b].factorize(ctx, stepDamping); err != nil {
			return nil, err
		}
	}
	move, direction, residual := make([]float64, len(l.x)), make([]float64, len(l.x)), make([]float64, len(l.x))
	for i, v := range l.x {
		residual[i] = -l.gradient(i) - math.Copysign(l.l1[i], v)
	}
	first, previous := 0.0, math.Inf(1)
	for i := 0; i <= len(l.vectors) && ctx.Err() == nil; i++ {
		solved := slices.Clone(residual)
		for b, f := range factors {
			f.solve(solved[b*size:][:size])
		}
		remaining := floats.Dot(residual, solved)
		if first = cmp.Or(first, remaining); !(remaining > 1e-4*first) {
			break
		}
		floats.AddScaledTo(direction, solved, remaining/previous, direction)
		hv := l.times(direction)
		for j, v := range direction {
			hv[j] += stepDamping * l.diagonal[j] * v
		}
		length := remaining / floats.Dot(direction, hv)
		if !(length > 0) {
			length = 1
		}
		floats.AddScaled(move, length, direction)
		floats.AddScaled(residual, -length, hv)
		previous = remaining
	}
	return move, ctx.Err()
}

// projectedSearch backtracks along a move until the model decreases. A variable that would change its sign
// stops at zero, unless crossing is better. It returns the decrease, and the share of the move taken.
func (l *lasso) projectedSearch(move []float64) (gain, length float64) {
	stops := func(i int) float64 {
		if l.l1[i] > 0 && l.x[i] != 0 && (l.x[i] < 0) != (move[i] < 0) {
			return math.Abs(l.x[i] / move[i])
		}
		return math.Inf(1)
	}
	first := 1.0
	for i := range move {
		first = min(first, stops(i))
	}
	// Up to where the first variable reaches zero, a decrease is certain.
	for length = 1; ; length = max(min(length/4, math.Sqrt(length*first)), first) {
		x := floats.AddScaledTo(make([]float64, len(move)), l.x, length, move)
		stopped := slices.Clone(x)
		for i := range x {
			if stops(i) <= length {
				stopped[i] = 0
			}
		}
		points := [][]float64{stopped}
		if length > first { // in large units a variable hardly feels its penalty, and does better to cross
			points = append(points, x)
		}
		if gain = l.try(points...); gain > 0 || !(length > first) {
			return gain, length
		}
	}
}
