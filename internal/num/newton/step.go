package newton

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

func (s *search) evaluate(x []float64) (point, error) {
	value, gradient, err := s.Loss(x)
	if err != nil {
		return point{}, err
	}
	for i, v := range x {
		gradient[i] += s.L2[i] * v
		value += s.L1[i]*math.Abs(v) + s.L2[i]*v*v/2
	}
	if !valid.Finite(value) {
		return point{}, valid.ErrOverflow
	}
	return point{x, gradient, value}, nil
}

// step is the outcome of one iteration.
type step struct {
	decrement       float64 // the decrease that the model predicted, as a fraction of the objective
	solved          bool    // the model's minimum was found
	length          float64 // as a fraction of the way there; zero if no step helped
	derivativeRatio float64 // the directional derivative at the step's end, over that at its start
}

// step is a backtracking line search towards the model's minimum, with the Armijo condition and quadratic
// interpolation.
func (s *search) step() (taken step, err error) {
	target, solved, err := s.target()
	if err != nil {
		return taken, err
	}
	derivative := 0.0
	for i, v := range target {
		derivative += s.gradient[i]*(v-s.x[i]) + s.L1[i]*(math.Abs(v)-math.Abs(s.x[i]))
	}
	if taken.decrement, taken.solved = math.Abs(derivative)/2/s.value, solved; !valid.Finite(taken.decrement) {
		taken.decrement = math.MaxFloat64
		return taken, nil
	}
	l, tooFar := line{s, target, derivative}, math.Inf(1)
	for length, tries := 1.0, 0; derivative < 0 && tries < 40 && (tries == 0 || length*taken.decrement >= negligible); tries++ {
		next, err := l.at(length)
		if err != nil {
			return taken, err
		}
		// Where the decrease is lost in round-off, the derivative still shows whether the step overshot.
		rise := next.value - s.value
		if rise <= 1e-4*length*derivative || rise <= noise*s.value && next.derivativeRatio > -0.8 {
			taken.length, taken.derivativeRatio = length, next.derivativeRatio
			if s.model.Exact && taken.decrement > noise {
				if next, err = l.refine(next, tooFar); err != nil {
					return taken, err
				}
			}
			delta, change := difference(next.x, s.x), difference(next.gradient, s.gradient)
			if s.point = next.point; s.RefreshCost == 0 {
				break
			}
			return taken, s.model.update(s.ctx, delta, change)
		}
		if tooFar = length; math.IsInf(rise, 1) {
			length /= 1000
		} else {
			length *= min(max(length*derivative/2/(length*derivative-rise), 0.1), 0.5)
		}
	}
	return taken, nil
}

// target returns the minimum of the model plus the L1 penalty.
func (s *search) target() (x []float64, solved bool, err error) {
	if floats.Max(s.L1) > 0 {
		return s.sparseTarget()
	}
	move, err := s.model.solve(s.ctx, s.gradient)
	if err != nil {
		return nil, false, err
	}
	return difference(s.x, move), true, nil
}

func difference(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }
