package newton

import (
	"errors"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"gonum.org/v1/gonum/floats"
)

// fading is the share of its slope that a step leaves behind when the curvature fades along it.
const fading = 0.3

// line runs from the search's point through a target, with this slope at first.
type line struct {
	*search
	target []float64
	slope  float64
}

// trial is a point on a line.
type trial struct {
	point
	length, slopeLeft float64
}

// at has an infinite value where the loss overflows.
func (l line) at(length float64) (t trial, err error) {
	x := slices.Clone(l.target)
	for i := 0; length != 1 && i < len(x); i++ {
		x[i] = l.x[i] + length*(x[i]-l.x[i])
		if length > 1 && l.L1[i] > 0 && (l.target[i] == 0 || (x[i] < 0) != (l.target[i] < 0)) {
			x[i] = 0 // beyond the target, the L1 penalty holds a variable that reaches zero
		}
	}
	l.Settle(x)
	t.length = length
	if t.point, err = l.evaluate(x); errors.Is(err, valid.ErrOverflow) {
		t.value = math.Inf(1)
		return t, nil
	}
	if err == nil {
		t.slopeLeft = 1 + floats.Dot(difference(x, l.x), difference(t.gradient, l.gradient))/(length*l.slope)
	}
	return t, err
}

// bottom moves on from a trial that left most of the slope. A step that stops short of what made a longer
// one overshoot leaves the next Hessian as blind to it as this one was.
func (l line) bottom(best trial, tooFar float64) (trial, error) {
	const level, mostTries = 0.1, 16
	if math.IsInf(tooFar, 1) && best.slopeLeft < fading {
		return best, nil
	}
	near, steep := best.length, math.Abs(best.slopeLeft) > level
	if best.slopeLeft < 0 {
		near, tooFar = 0, near
	}
	for tries := 0; steep && tries < mostTries; tries++ {
		next, err := l.at(min((near+tooFar)/2, max(4*near, best.length)))
		if err != nil {
			return best, err
		}
		if next.slopeLeft > 0 && (next.value < best.value || next.length < best.length) {
			near = next.length
		} else {
			tooFar = next.length
		}
		if next.value < best.value {
			best, steep = next, math.Abs(next.slopeLeft) > level
		}
	}
	return best, nil
}
