package margin

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/newton"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// run minimises a problem of which the Hessians are known, from the search's point. Near a hard margin, a step can promise little
// only because it counts on a row that it is about to leave behind. So where the penalty is much of the objective, a final result must also have a
// small duality gap, or else have withstood further searches.
func (s *search) run(l *smooth, p newton.Problem, tol float64) (err error) {
	const penaltyShare, mostIdle = 0.01, 2
	previous, idle := math.Inf(1), 0
	for isFirst := true; ; isFirst = false {
		if err := s.minimize(l, p, tol); err != nil || tol > s.Tol || !s.converged && (isFirst || s.steps == s.MaxIter) {
			return err
		}
		penalty := s.strength * s.size(s.x)
		if isFirst && penalty <= penaltyShare*s.latestLoss {
			return nil
		}
		gradient := hostmemory.Make[float64](len(s.x))
		loss, err := s.evaluate(l, s.x, gradient)
		if err != nil {
			return err
		}
		objective := loss + penalty
		if idle++; previous-objective > s.Tol*s.Tol*objective {
			previous, idle = objective, 0
		}
		if s.converged = idle == mostIdle || s.gapAt(gradient, objective) <= s.Tol*objective; s.converged {
			return nil
		}
		if p.Hessian, err = p.Refresh(s.x); err != nil {
			return err
		}
		p.Estimated, tol = false, tol/10
	}
}

// size is the penalty at a strength of 1.
func (s *search) size(x []float64) float64 {
	if s.L1 {
		return floats.Norm(x, 1)
	}
	return floats.Dot(x, x) / 2
}

// gapAt returns the duality gap at the search's point, given the loss's gradient there. Under an L1 penalty that is to the first order.
func (s *search) gapAt(gradient []float64, objective float64) float64 {
	if s.L1 {
		excess := max(floats.Norm(gradient, math.Inf(1))/s.strength-1, 0)
		return excess*objective + math.Abs(s.strength*s.size(s.x)+floats.Dot(gradient, s.x))
	}
	floats.AddScaled(gradient, s.strength, s.x)
	return floats.Dot(gradient, gradient) / (2 * s.strength)
}

// runOrFollowPath is run for Newton's method. Near a hard margin each step can be cut short by one more row, so a slow search starts again by
// continuation: from zero, under a penalty that lets it move only a little, and is weakened in stages.
func (s *search) runOrFollowPath(l *smooth, p newton.Problem, tol float64) (err error) {
	const patience, ratio, stageTol = 30, 10, 0.03
	brief := p
	if brief.MaxIter = patience; s.MaxIter < 4*patience { // too few steps for the whole path
		return s.run(l, p, tol)
	}
	if err := s.run(l, brief, tol); err != nil || s.converged || s.steps < patience {
		return err
	}
	s.x = hostmemory.Make[float64](len(s.x))
	gradient := hostmemory.Make[float64](len(s.x))
	loss, err := s.evaluate(l, s.x, gradient)
	if err != nil {
		return err
	}
	final, holding := s.strength, floats.Dot(gradient, gradient)/loss
	if s.L1 {
		holding = floats.Norm(gradient, math.Inf(1))
	}
	for stage := min(holding/(ratio*ratio), 1e100); s.steps < s.MaxIter; stage /= ratio {
		s.strength = max(stage, final)
		if p.Hessian, err = p.Refresh(s.x); err != nil {
			return err
		}
		if s.strength == final {
			return s.run(l, p, tol)
		}
		if err = s.minimize(l, p, stageTol); err != nil {
			return err
		}
		if s.converged = false; s.strength > stage {
			final = s.strength
		}
	}
	return nil
}

var errStrengthened = errors.New("the penalty has been strengthened")

// strengthen raises the penalty if the objective at x is too small to be resolved, and moves there. Where the rows can be fitted with no
// loss, as separable classes can, it is the penalty that chooses among such fits, and under a huge C it would be lost in round-off.
// Any strength that leaves the loss negligible gives the same hard margin.
func (s *search) strengthen(x []float64, loss float64) (raised bool) {
	least := 1e-7 * s.unit
	if s.Squared {
		least = 1e-10 * s.unit * s.unit
	}
	if least *= s.lightest * min(s.margin.Own.Weight, s.margin.Rest.Weight); loss >= least {
		return false
	}
	size := s.size(x)
	if size == 0 || loss+s.strength*size >= least {
		return false
	}
	s.strength, s.x = 10*least/size, slices.Clone(x)
	return true
}

// lightestWeight returns the least weight of a row that has any, rounded down to a power of two.
func (f *fit) lightestWeight() float64 {
	if f.Weights == nil {
		return 1
	}
	least := 1.0
	for row := range f.Weights.Values {
		if w := f.Weights.At(row); w > 0 && w < least {
			least = w
		}
	}
	exponent := []int64{int64(math.Ilogb(least))}
	if f.SideData != nil {
		f.SideData.Least(exponent)
	}
	return math.Ldexp(1, int(exponent[0]))
}
