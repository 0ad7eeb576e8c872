package newton

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// faceMove returns the move to the minimum if no variable could change its sign or leave zero. It
// uses conjugate gradients, of which the blocks' own factors leave few. The restraint is a damping.
func (l *lasso) faceMove(ctx context.Context, restraint float64) ([]float64, error) {
	size, factors := l.Blocks[0].Size, make([]*factor, len(l.Blocks))
	for b := range factors {
		var err error
		factors[b], err = newFactor(ctx, l.block(b), l.l2, restraint, func(i int) bool { return l.x[b*size+i] == 0 && l.l1[b*size+i] > 0 })
		if err != nil {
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
			f.solve(solved[b*size:][:size], f.Scale)
		}
		remaining := floats.Dot(residual, solved)
		if first = cmp.Or(first, remaining); !(remaining > 1e-4*first) {
			break
		}
		floats.AddScaledTo(direction, solved, remaining/previous, direction)
		curved := l.times(direction)
		for j, v := range direction {
			curved[j] += restraint * l.diagonal[j] * v
		}
		length := remaining / floats.Dot(direction, curved)
		if !(length > 0) {
			length = 1
		}
		floats.AddScaled(move, length, direction)
		floats.AddScaled(residual, -length, curved)
		previous = remaining
	}
	return move, ctx.Err()
}

// follow takes as much of a move as gains, stopping each variable at zero unless it is better not to.
func (l *lasso) follow(move []float64) (gain, length float64) {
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
	// As far as the first stop the gain is certain.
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
