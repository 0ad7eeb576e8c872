package newton

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// maxDerivativeRatio is the share of the directional derivative that may remain after a Newton step. More
// means that the second derivative falls off along the step, so that the quadratic model is poor.
const maxDerivativeRatio = 0.3

// line runs from the search's point through a target. derivative is the directional one, at the start.
type line struct {
	*search
	target     []float64
	derivative float64
}

// trial is a point on a line.
type trial struct {
	point
	secant                  // from the start
	length, derivativeRatio float64
}

// discard recycles a trial's vectors.
func (l line) discard(t trial) { l.pool.give(t.x, t.gradient, t.step, t.change) }

// at evaluates the point at a step length, where 1 is the target. Its value is infinite if the loss overflows.
func (l line) at(length float64) (t trial, err error) {
	x, from := l.pool.take(), l.target
	if length != 1 {
		from = l.interpolate(x, length)
	}
	l.Recenter(x, from)
	t.length, t.step, t.change = length, l.pool.take(), l.pool.take()
	defer l.pool.preallocate(2)() // the model may keep step and change
	t.point, t.product, err = l.evaluate(x, func(gradient []float64, start, end int) float64 {
		step := floats.SubTo(t.step[start:end], x[start:end], l.x[start:end])
		return floats.Dot(step, floats.SubTo(t.change[start:end], gradient, l.gradient[start:end]))
	})
	if errors.Is(err, valid.ErrOverflow) {
		t.value = math.Inf(1)
		return t, nil
	}
	t.derivativeRatio = 1 + t.product/(length*l.derivative)
	return t, err
}

// interpolate writes the point at a step length to x.
func (l line) interpolate(x []float64, length float64) []float64 {
	sweep(len(x), func(start, end int) float64 {
		for i := start; i < end; i++ {
			x[i] = l.x[i] + length*(l.target[i]-l.x[i])
			if length > 1 && l.sparse && l.L1[i] > 0 && (l.target[i] == 0 || (x[i] < 0) != (l.target[i] < 0)) {
				x[i] = 0 // beyond the target, the L1 penalty holds a variable that reaches zero
			}
		}
		return 0
	})
	return x
}

// refine extends or bisects an accepted step until the directional derivative is small, as the strong Wolfe
// condition asks. tooFar is a length that is known to overshoot, or infinity. A step that stopped short of
// the region where a longer one overshot would leave that region out of the next Hessian too.
func (l line) refine(best trial, tooFar float64) (trial, error) {
	const level, mostTries = 0.1, 16
	if math.IsInf(tooFar, 1) && best.derivativeRatio < maxDerivativeRatio {
		return best, nil
	}
	near, steep := best.length, math.Abs(best.derivativeRatio) > level
	if best.derivativeRatio < 0 {
		near, tooFar = 0, near
	}
	for tries := 0; steep && tries < mostTries; tries++ {
		next, err := l.at(min((near+tooFar)/2, max(4*near, best.length)))
		if err != nil {
			return best, err
		}
		if next.derivativeRatio > 0 && (next.value < best.value || next.length < best.length) {
			near = next.length
		} else {
			tooFar = next.length
		}
		if next.value < best.value {
			best, next, steep = next, best, math.Abs(next.derivativeRatio) > level
		}
		l.discard(next)
	}
	return best, nil
}
