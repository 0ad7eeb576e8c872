// Package newton minimises a smooth convex loss plus an elastic-net penalty, in few evaluations.
//
// It is a proximal quasi-Newton method (Lee, Sun and Saunders, 2014). Each step minimises a quadratic
// model plus the L1 penalty. The model is L-BFGS with the caller's approximate Hessian as its initial
// matrix, or preconditioner. That Hessian is computed again whenever doing so costs less than the steps it
// should save, so on a small problem this is Newton's method. Nothing here depends on the units of the variables.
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
	// Recenter moves x in place to the least penalty, along directions that leave the loss unchanged.
	Recenter func(x []float64)

	Start   []float64
	Hessian Hessian // of the loss, at or near Start
	// Estimated says that Hessian comes from a subsample and may miss some directions. It is refreshed as soon
	// as a step shows that.
	Estimated bool

	// Refresh returns the loss's Hessian at x, at the price of RefreshCost evaluations of the loss. If that is
	// zero it is called at every step, and if it is infinite only when a step fails or convergence must be confirmed.
	Refresh     func(x []float64) (Hessian, error)
	RefreshCost float64
	// Confirm accepts convergence only from a step that used a fresh Hessian.
	Confirm bool

	// Tol ends the search after a step whose predicted decrease is at most Tol^2 of the objective.
	Tol     float64
	MaxIter int
	Report  func(done int)
	// StopBelow interrupts the search, which has then not converged, once the objective is below it.
	StopBelow float64
}

// Result is where a search ended.
type Result struct {
	X           []float64
	Iterations  int
	Converged   bool
	Interrupted bool // by StopBelow
}

// Fractions of the objective.
const (
	negligible   = 1e-20 // a predicted decrease that is all round-off
	unresolvable = 1e-14 // one that the objective's own round-off hides
	noise        = 1e-10 // the most that round-off is taken to move the objective
	vanished     = 1e-15 // of its first value: where to stop on a loss that has no minimum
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
	model       *model
	decrements  []float64 // of each step since the Hessian was refreshed
	patience    int       // the steps to take before another refresh is considered
	stepDamping float64   // the damping of active-set steps under an L1 penalty, which adapts
}

// Minimize searches from p.Start.
func Minimize(ctx context.Context, p Problem) (result Result, err error) {
	s := &search{Problem: p, ctx: ctx, model: newModel(p.Hessian, p.L2), patience: 12, stepDamping: damping}
	if s.point, err = s.evaluate(p.Start); err != nil {
		return result, err
	}
	goodEnough := vanished * s.value
	if floats.Max(p.L1) == 0 && floats.Max(p.L2) == 0 {
		goodEnough = max(goodEnough, min(p.Tol*p.Tol, 1e-4)*s.value)
	}
	best, stalls, mustRefresh := math.Inf(1), 0, false
	for !result.Converged && !result.Interrupted && result.Iterations < p.MaxIter {
		if result.Iterations > 0 && (mustRefresh || s.worthRefreshing()) {
			if err := s.refresh(); err != nil {
				return result, err
			}
		}
		fresh := len(s.decrements) == 0 && (result.Iterations > 0 || !p.Confirm)
		taken, err := s.step()
		if err != nil {
			return result, err
		}
		result.Iterations++
		p.Report(result.Iterations)
		s.decrements = append(s.decrements, taken.decrement)
		if stalls++; taken.decrement > max(unresolvable, min(noise, p.Tol*p.Tol)) || taken.decrement < 0.9*best {
			best, stalls = taken.decrement, 0
		}
		// If much of the directional derivative remains, the step was held back by second derivatives that
		// vanish along it, as an outlier's do. Then a small predicted decrease says nothing of what remains.
		trusted := taken.derivativeRatio <= maxDerivativeRatio || !p.Confirm && taken.decrement <= p.Tol*p.Tol/4
		met := taken.solved && taken.length == 1 && taken.decrement <= p.Tol*p.Tol && trusted
		stuck := taken.length == 0
		met = met || taken.decrement <= negligible || stalls >= 3 || stuck && taken.decrement <= max(p.Tol*p.Tol, noise)
		result.Converged = met && (fresh || !p.Confirm) || s.value <= goodEnough
		result.Interrupted = !result.Converged && s.value < p.StopBelow
		// A direction that a subsample's Hessian missed makes a step overshoot, or inflates gamma for all the others.
		misled := s.Estimated && (taken.length < 1 || s.model.gamma > 3)
		if mustRefresh = met || stuck || misled; stuck && fresh && !s.Estimated {
			break
		}
	}
	result.X = s.x
	return result, ctx.Err()
}

// worthRefreshing weighs the cost of a new Hessian against the steps that remain at the present linear rate.
func (s *search) worthRefreshing() bool {
	const manySteps = 30
	steps := len(s.decrements)
	switch {
	case s.RefreshCost == 0:
		return true
	case math.IsInf(s.RefreshCost, 1) || steps < s.patience:
		return false
	case steps == 1:
		return s.decrements[0] > 1e-4
	}
	latest, window := s.decrements[steps-1], min(4, steps-1)
	rate := math.Log(s.decrements[steps-1-window]/latest) / float64(window)
	return rate*min(s.RefreshCost+4, manySteps) < math.Log(latest/max(s.Tol*s.Tol, negligible))
}

func (s *search) refresh() error {
	hessian, err := s.Refresh(s.x)
	if err != nil {
		return err
	}
	s.model.replace(hessian)
	s.Estimated = false
	// If even exact Hessians keep going stale, the problem calls for Newton's method.
	if s.decrements = s.decrements[:0]; hessian.Exact {
		s.patience = max(s.patience/2, 1)
	}
	return nil
}
