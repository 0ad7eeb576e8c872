// Package newton minimises a smooth convex loss plus an elastic-net penalty, in few evaluations.
//
// Each step minimises a quadratic model: a given curvature, corrected by the latest steps as in L-BFGS.
// The curvature is measured afresh when that costs less than the steps it should save, so on a small
// problem this is Newton's method. Nothing here depends on the units of the variables.
package newton

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Problem is to minimise Loss(x) + sum(L1 |x| + L2 x^2 / 2).
type Problem struct {
	// Loss is not negative. It may fail with [valid.ErrOverflow] far from the start.
	Loss   func(x []float64) (value float64, gradient []float64, err error)
	L1, L2 []float64
	// Settle moves x to the least penalty, in directions that leave the loss as it is.
	Settle func(x []float64)

	Start     []float64
	Curvature Curvature // of the loss, at or near Start
	// Estimated is a curvature that may have missed some directions, and is measured once a step shows that.
	Estimated bool

	// Measure returns the loss's curvature at x, for the price of MeasureCost evaluations. If that is
	// zero it is called at every step, and if it is infinite only when in doubt.
	Measure     func(x []float64) (Curvature, error)
	MeasureCost float64
	// Confirm trusts only a fresh curvature to say that the search is over.
	Confirm bool

	// Tol ends the search after a step that promised at most Tol^2 of the objective.
	Tol     float64
	MaxIter int
	Report  func(done int)
	// Floor interrupts the search, which has then not converged, once the objective is below it.
	Floor float64
}

// Result is where a search ended.
type Result struct {
	X          []float64
	Iterations int
	Converged  bool
	Floored    bool
}

// Fractions of the objective.
const (
	negligible = 1e-20 // a promise that is all round-off
	invisible  = 1e-14 // one that the objective's own round-off hides
	noise      = 1e-10 // the most that round-off is taken to move the objective
	vanished   = 1e-15 // of its first value, where a loss that has no minimum is left
)

// point has the whole objective, and the gradient of all but its L1 part.
type point struct {
	x, gradient []float64
	value       float64
}

type search struct {
	Problem
	ctx context.Context
	point
	model     *model
	promises  []float64 // of each step since the curvature was measured
	patience  int       // the most steps before another measurement is considered
	restraint float64   // the damping of moves under an L1 penalty
}

// Minimize searches from p.Start.
func Minimize(ctx context.Context, p Problem) (result Result, err error) {
	s := &search{Problem: p, ctx: ctx, model: newModel(p.Curvature, p.L2), patience: 12, restraint: damping}
	if s.point, err = s.evaluate(p.Start); err != nil {
		return result, err
	}
	floor := vanished * s.value
	if floats.Max(p.L1) == 0 && floats.Max(p.L2) == 0 {
		floor = max(floor, min(p.Tol*p.Tol, 1e-4)*s.value)
	}
	best, stalls, doubted := math.Inf(1), 0, false
	for !result.Converged && !result.Floored && result.Iterations < p.MaxIter {
		if result.Iterations > 0 && (doubted || s.worthMeasuring()) {
			if err := s.measure(); err != nil {
				return result, err
			}
		}
		fresh := len(s.promises) == 0 && (result.Iterations > 0 || !p.Confirm)
		taken, err := s.step()
		if err != nil {
			return result, err
		}
		result.Iterations++
		p.Report(result.Iterations)
		s.promises = append(s.promises, taken.promise)
		if stalls++; taken.promise > max(invisible, min(noise, p.Tol*p.Tol)) || taken.promise < 0.9*best {
			best, stalls = taken.promise, 0
		}
		// A step that leaves much of its slope behind was held back by curvature that is fading, as
		// an outlier's does. Then a small promise says nothing of what remains.
		believed := taken.slopeLeft <= fading || !p.Confirm && taken.promise <= p.Tol*p.Tol/4
		met := taken.solved && taken.length == 1 && taken.promise <= p.Tol*p.Tol && believed
		stuck := taken.length == 0
		met = met || taken.promise <= negligible || stalls >= 3 || stuck && taken.promise <= max(p.Tol*p.Tol, noise)
		result.Converged = met && (fresh || !p.Confirm) || s.value <= floor
		result.Floored = !result.Converged && s.value < p.Floor
		// A direction that an estimate missed makes a step overshoot, or inflates the gain of all the others.
		misled := s.Estimated && (taken.length < 1 || s.model.gain > 3)
		if doubted = met || stuck || misled; stuck && fresh && !s.Estimated {
			break
		}
	}
	result.X = s.x
	return result, ctx.Err()
}

// worthMeasuring weighs a new curvature against the steps that remain at the present rate.
func (s *search) worthMeasuring() bool {
	const manySteps = 30
	steps := len(s.promises)
	switch {
	case s.MeasureCost == 0:
		return true
	case math.IsInf(s.MeasureCost, 1) || steps < s.patience:
		return false
	case steps == 1:
		return s.promises[0] > 1e-4
	}
	latest, window := s.promises[steps-1], min(4, steps-1)
	rate := math.Log(s.promises[steps-1-window]/latest) / float64(window)
	return rate*min(s.MeasureCost+4, manySteps) < math.Log(latest/max(s.Tol*s.Tol, negligible))
}

func (s *search) measure() error {
	curvature, err := s.Measure(s.x)
	if err != nil {
		return err
	}
	s.model.replace(curvature)
	s.Estimated = false
	// If even Hessians keep going stale, the problem calls for Newton's method.
	if s.promises = s.promises[:0]; curvature.Exact {
		s.patience = max(s.patience/2, 1)
	}
	return nil
}
