package newton

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// evaluate returns the point at x. Unless it is nil, it calls then for each finished run of the gradient, and adds up the results.
func (s *search) evaluate(x []float64, then func(gradient []float64, start, end int) float64) (p point, sum float64, err error) {
	p = point{x: x, gradient: s.pool.take()}
	if p.value, err = s.Loss(x, p.gradient); err != nil {
		return p, 0, err
	}
	if s.Approximation != nil {
		p.noise = s.Approximation.Noise()
	}
	sums := SweepSums(len(x), 2, func(start, end int, sums []float64) {
		gradient, l2, penalty := p.gradient[start:end], s.L2[start:end], 0.0
		for i, v := range x[start:end] {
			gradient[i] += l2[i] * v
			penalty += l2[i] * v * v / 2
		}
		for i := start; s.sparse && i < end; i++ {
			penalty += s.L1[i] * math.Abs(x[i])
		}
		if sums[0] = penalty; then != nil {
			sums[1] = then(gradient, start, end)
		}
	})
	if p.value += sums[0]; !valid.Finite(p.value) {
		return p, 0, valid.ErrOverflow
	}
	return p, sums[1], nil
}

// reevaluate follows a change in the approximation of the loss.
func (s *search) reevaluate() (err error) {
	s.pool.give(s.gradient)
	s.point, _, err = s.evaluate(s.x, nil)
	return err
}

// step is the outcome of one iteration.
type step struct {
	decrement       float64 // the decrease that the model predicted, as a fraction of the objective
	solved          bool    // the model's minimum was found
	length          float64 // as a fraction of the way there; zero if no step helped
	derivativeRatio float64 // the directional derivative at the step's end, over that at its start
	exact           bool    // it was chosen from an exact gradient
}

// step is a backtracking line search towards the model's minimum, with the Armijo condition and quadratic
// interpolation.
func (s *search) step() (taken step, err error) {
	l, taken, err := s.searchDirection()
	if err == nil && s.Approximation != nil && s.Approximation.Review(taken.decrement) {
		s.pool.give(l.target)
		if err = s.reevaluate(); err == nil {
			l, taken, err = s.searchDirection()
		}
	}
	if err != nil || taken.decrement == math.MaxFloat64 {
		return taken, err
	}
	defer s.pool.give(l.target)
	derivative, tooFar := l.derivative, math.Inf(1)
	for length, tries := 1.0, 0; derivative < 0 && tries < 40 && (tries == 0 || length*taken.decrement >= negligible); tries++ {
		next, err := l.at(length)
		if err != nil {
			return taken, err
		}
		// Where the decrease is lost in round-off, the derivative still shows whether the step overshot.
		rise := next.value - s.value
		if rise <= 1e-4*length*derivative || rise <= max(noise, s.noise, next.noise)*s.value && next.derivativeRatio > -0.8 {
			taken.length, taken.derivativeRatio = length, next.derivativeRatio
			if s.model.Exact && taken.decrement > noise {
				if next, err = l.refine(next, tooFar); err != nil {
					return taken, err
				}
			}
			return taken, s.moveTo(next)
		}
		l.discard(next)
		if tooFar = length; math.IsInf(rise, 1) {
			length /= 1000
		} else {
			length *= min(max(length*derivative/2/(length*derivative-rise), 0.1), 0.5)
		}
	}
	return taken, nil
}

// moveTo ends a step.
func (s *search) moveTo(next trial) error {
	s.pool.give(s.x, s.gradient)
	if s.point = next.point; s.RefreshCost == 0 {
		s.pool.give(next.step, next.change)
		return nil
	}
	return s.model.update(s.ctx, next.secant)
}

// searchDirection returns the line to the minimum of the model plus the L1 penalty, and what is known of the step before it is taken.
func (s *search) searchDirection() (l line, taken step, err error) {
	l, taken = line{search: s, target: s.pool.take()}, step{solved: true, exact: s.noise == 0}
	var last combination
	if s.sparse {
		var target []float64
		target, taken.solved, err = s.sparseTarget()
		copy(l.target, target)
	} else {
		last, err = s.model.solve(s.ctx, l.target, s.gradient)
	}
	if err != nil {
		return l, taken, err
	}
	l.derivative = sweep(len(s.x), func(start, end int) (sum float64) {
		x, gradient, target := s.x[start:end], s.gradient[start:end], l.target[start:end]
		if !s.sparse {
			last.addTo(l.target, start, end)
			floats.SubTo(target, x, target)
		}
		for i, v := range target {
			term := gradient[i] * (v - x[i])
			if s.sparse {
				term += s.L1[start+i] * (math.Abs(v) - math.Abs(x[i]))
			}
			sum += term
		}
		return sum
	})
	if taken.decrement = math.Abs(l.derivative) / 2 / s.value; !valid.Finite(taken.decrement) {
		taken.decrement = math.MaxFloat64
	}
	return l, taken, nil
}
