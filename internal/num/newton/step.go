package newton

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"gonum.org/v1/gonum/floats"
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

type step struct {
	promise   float64 // the fraction of the objective that the model expected to remove
	solved    bool    // the model's minimum was found
	length    float64 // as a fraction of the way there; zero if no step helped
	slopeLeft float64 // the fraction of the slope that remained at its end
}

// step goes to the model's minimum, or as far towards it as lowers the objective.
func (s *search) step() (taken step, err error) {
	target, solved, err := s.target()
	if err != nil {
		return taken, err
	}
	slope := 0.0
	for i, v := range target {
		slope += s.gradient[i]*(v-s.x[i]) + s.L1[i]*(math.Abs(v)-math.Abs(s.x[i]))
	}
	if taken.promise, taken.solved = math.Abs(slope)/2/s.value, solved; !valid.Finite(taken.promise) {
		taken.promise = math.MaxFloat64
		return taken, nil
	}
	l, tooFar := line{s, target, slope}, math.Inf(1)
	for length, tries := 1.0, 0; slope < 0 && tries < 40 && (tries == 0 || length*taken.promise >= negligible); tries++ {
		next, err := l.at(length)
		if err != nil {
			return taken, err
		}
		// Where values are lost in round-off, slopes still tell a step that did not overshoot.
		rise := next.value - s.value
		if rise <= 1e-4*length*slope || rise <= noise*s.value && next.slopeLeft > -0.8 {
			taken.length, taken.slopeLeft = length, next.slopeLeft
			if s.model.Exact && taken.promise > noise {
				if next, err = l.bottom(next, tooFar); err != nil {
					return taken, err
				}
			}
			moved, turned := difference(next.x, s.x), difference(next.gradient, s.gradient)
			if s.point = next.point; s.MeasureCost == 0 {
				break
			}
			return taken, s.model.learn(s.ctx, moved, turned)
		}
		if tooFar = length; math.IsInf(rise, 1) {
			length /= 1000
		} else {
			length *= min(max(length*slope/2/(length*slope-rise), 0.1), 0.5)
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
