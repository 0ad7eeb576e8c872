// Package newton minimises a smooth convex loss plus an elastic-net penalty, in few evaluations.
//
// It is a proximal quasi-Newton method (Lee, Sun and Saunders, 2014). Each step minimises a quadratic
// model plus the L1 penalty. The model is L-BFGS with the caller's approximate Hessian as its initial
// matrix, or preconditioner. That Hessian is computed again whenever doing so costs less than the steps it
// should save, so on a small problem this is Newton's method. Nothing here depends on the units of the variables.
package newton

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// Problem is to minimise Loss(x) + sum(L1 |x| + L2 x^2 / 2).
type Problem struct {
	// Loss writes the gradient, and returns a value that is not negative. It may fail with [valid.ErrOverflow] far from
	// the start.
	Loss          func(x, gradient []float64) (value float64, err error)
	Approximation Approximation // nil if Loss is always exact
	L1, L2        []float64     // L1 is nil if there is no such penalty
	// Recenter writes x to out, which may be x, moved to the least penalty along directions that leave the loss unchanged.
	Recenter func(out, x []float64)

	Start   []float64
	Hessian Hessian // of the loss, at or near Start
	// Fallback, unless it is nil, takes the place of Start if the objective there is over FallbackValue.
	Fallback      []float64
	FallbackValue float64
	// Estimated says that Hessian comes from a subsample and may miss some directions. It is refreshed as soon
	// as a step shows that.
	Estimated bool

	// Refresh returns the loss's Hessian at x, at the price of RefreshCost evaluations of the loss. If that is
	// zero it is called at every step, and if it is infinite only when a step fails or convergence must be confirmed.
	Refresh     func(x []float64) (Hessian, error)
	RefreshCost float64
	// LastResort makes the first refresh wait until the search looks set to take over MaxIter steps, or over 80,
	// which leaves a margin under the usual limit of 100.
	LastResort bool
	// AffordableSteps takes the place of that 80, if it is greater.
	AffordableSteps int
	// Memory, if not zero, is the most steps that L-BFGS remembers.
	Memory int
	// Confirm accepts convergence only from a step that used a fresh Hessian.
	Confirm bool

	// Tol ends the search after a step whose predicted decrease is at most Tol^2 of the objective.
	Tol     float64
	MaxIter int
	Report  func(done int)
	// StopBelow interrupts the search, which has then not converged, once the objective is below it.
	StopBelow float64
}

// Approximation controls a loss that is evaluated in low precision, and made exact at a few points, as in iterative
// refinement. A search converges only by a step from such a point.
type Approximation interface {
	// Noise returns the error of the latest value, as a fraction of it. Zero means that it and its gradient were exact.
	Noise() float64
	// Review is told what fraction of the objective the next step is expected to remove. It reports whether the
	// loss at the step's start is to be evaluated again first.
	Review(decrement float64) (revised bool)
	// Abandon makes all later evaluations exact, and reports whether they were not already.
	Abandon() (changed bool)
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
	noise       float64 // as Approximation gives it
}

type search struct {
	Problem
	ctx context.Context
	point
	model       *model
	pool        *pool
	sparse      bool      // there is an L1 penalty
	decrements  []float64 // of each step since the Hessian was refreshed
	patience    int       // the steps to take before another refresh is considered
	stepDamping float64   // the damping of active-set steps under an L1 penalty, which adapts
}

// Minimize searches from p.Start.
func Minimize(ctx context.Context, p Problem) (result Result, err error) {
	s := &search{Problem: p, ctx: ctx, pool: &pool{length: len(p.Start)}, sparse: p.L1 != nil, patience: 12, stepDamping: damping}
	s.model = newModel(p.Hessian, p.L2, s.pool)
	s.model.memory = p.Memory
	wait := s.pool.preallocate(5) // for the first step's target and trial
	s.point, _, err = s.evaluate(clone(s.pool.take(), p.Start), nil)
	wait()
	if p.Fallback != nil && (errors.Is(err, valid.ErrOverflow) || err == nil && s.value > p.FallbackValue) {
		clone(s.x, p.Fallback)
		err = s.reevaluate()
	}
	if err != nil {
		return result, err
	}
	goodEnough := vanished * s.value
	if !s.sparse && floats.Max(p.L2) == 0 {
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
		met = met && taken.exact
		if !met && (stuck || s.value <= goodEnough) && p.Approximation != nil && p.Approximation.Abandon() {
			if err := s.reevaluate(); err != nil {
				return result, err
			}
			stuck = false
		}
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
	const manySteps, mostSteps = 30, 80
	steps := len(s.decrements)
	switch {
	case s.RefreshCost == 0:
		return true
	case math.IsInf(s.RefreshCost, 1) || steps < s.patience:
		return false
	case s.LastResort:
		earlier, least := slices.Min(s.decrements[:steps/2]), slices.Min(s.decrements)
		rate := math.Log(earlier/least) / float64(steps-steps/2)
		budget := min(s.MaxIter, max(mostSteps, s.AffordableSteps))
		return 3*steps >= budget && rate*float64(budget-steps) < math.Log(least/max(s.Tol*s.Tol, negligible))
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
	s.Estimated, s.LastResort = false, false
	// If even exact Hessians keep going stale, the problem calls for Newton's method.
	if s.decrements = s.decrements[:0]; hessian.Exact {
		s.patience = max(s.patience/2, 1)
	}
	return nil
}
