package margin

import (
	"cmp"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/newton"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// smooth is a loss with continuous derivatives: a margin's over some rows, plus a linear function that stands for the other rows.
type smooth struct {
	subset
	margin ops.Margin
	others linear
	by     passes
}

// linear is value + slope . (x - at). The zero value is zero.
type linear struct {
	value     float64
	slope, at []float64
}

func (l linear) of(x []float64) float64 {
	value := l.value
	for i, slope := range l.slope {
		value += slope * (x[i] - l.at[i])
	}
	return value
}

// smoothed returns the margin whose Huber function is the search's loss, with any kinks smoothed over a width.
func (s *search) smoothed(width float64) ops.Margin {
	m, factor := s.margin, 1/width
	if s.Squared {
		factor = 2
	}
	m.Own.Weight, m.Rest.Weight, m.Width = factor*m.Own.Weight, factor*m.Rest.Weight, width
	return m
}

func (s *search) evaluate(l *smooth, x, gradient []float64) (float64, error) {
	value, err := l.by.evaluate(l.margin, gradient, func() {
		copy(gradient, x)
		gradient[s.Cols] *= s.InterceptScaling
	})
	if gradient[s.Cols] *= s.InterceptScaling; l.others.slope != nil {
		floats.Add(gradient, l.others.slope)
	}
	if value += l.others.of(x); err == nil && (value < 0 || !valid.Finite(gradient[s.Cols])) {
		err = valid.ErrOverflow // the linear function has been followed far beyond where it holds
	}
	return value, err
}

// begin minimises a squared loss, or roughly minimises another with its kinks smoothed. It is one of so many searches that share passes.
func (s *search) begin(by passes, sharing int) (err error) {
	const roughTol, mostRemembered = 0.01, 1 << 24 // the numbers in the steps that all the searches remember
	widths := s.firstWidths()
	l, tol := &smooth{subset: s.all, margin: s.smoothed(widths[0]), by: by}, s.Tol
	if !s.factored { // a diagonal makes steps predict less than remains
		tol /= 10
	}
	if !s.Squared {
		tol = max(tol, roughTol)
	}
	if s.byColumns {
		return s.runOrFollowPath(l, s.byCoordinates(l), tol)
	}
	p := s.newtonOn(l, s.Rows/3)
	p.RefreshCost *= float64(1 + sharing/2) // a Hessian is for one search alone
	if s.Squared {                          // one Hessian can cost more than all the steps that L-BFGS needs, but some must be left for Newton's method
		p.AffordableSteps = int(min(p.RefreshCost, 0.6*float64(s.MaxIter)))
	}
	p.Memory = min(max(mostRemembered/(sharing*len(s.x)), 5), 20)
	if sharing > 2 && !s.mayFactor { // a new diagonal saves only a few steps
		p.RefreshCost = math.Inf(1)
	}
	if p.RefreshCost == 0 || s.outliers || s.first == nil {
		if p.Hessian, err = p.Refresh(s.x); err != nil {
			return err
		}
		p.Confirm = true
	} else {
		p.Hessian, p.Estimated = s.hessianOf(s.first, (l.margin.Own.Weight+l.margin.Rest.Weight)/2), s.stride > 1
	}
	if p.RefreshCost == 0 {
		err = s.runOrFollowPath(l, p, tol)
	} else {
		err = s.run(l, p, tol)
	}
	// A narrower width has fewer curved rows, each curved more, so the Hessian is about the same.
	for i := 1; i < len(widths) && err == nil; i++ {
		l.margin, p.Estimated = s.smoothed(widths[i]), false
		err = s.run(l, p, max(min(roughTol, widths[i]/s.unit/20), s.Tol))
	}
	return err
}

// firstWidths returns those over which begin smooths kinks. At the first, most rows start where the loss is curved. Others follow
// while very many rows would stay so, since these need no multipliers, and so no work on the host for each row.
func (f *fit) firstWidths() []float64 {
	const curvedPerColumn, ratio = 128, 10
	if f.Squared {
		return []float64{math.Inf(1)}
	}
	widths := []float64{2 * f.unit}
	for rows := f.Rows / ratio; f.factors && !f.outliers && rows >= curvedPerColumn*f.Cols && f.evaluationCost(ratio*rows) > trivialCost/ratio; rows /= ratio {
		widths = append(widths, widths[len(widths)-1]/ratio)
	}
	return widths
}

// newtonOn returns how a search finds the Hessians of a loss, to which about so many rows are expected to contribute.
func (s *search) newtonOn(l *smooth, curved int) newton.Problem {
	const diagonalCost, fewPerColumn = 8, 8
	p := newton.Problem{RefreshCost: diagonalCost, LastResort: s.mayFactor && !s.factored}
	if cost := s.hessianCost(curved); s.mayFactor {
		p.RefreshCost = 2 + cost/s.evaluationCost(l.count)
		// With few curved rows the Hessian changes at every step, and L-BFGS learns nothing that lasts.
		if s.factored && (cost+s.evaluationCost(l.count) <= trivialCost || s.byRows || !s.Squared && curved <= fewPerColumn*s.Cols) {
			p.RefreshCost = 0
		}
	}
	p.Refresh = func(x []float64) (newton.Hessian, error) {
		s.factored = s.mayFactor
		return s.hessianAt(l, x)
	}
	return p
}

func (s *search) hessianAt(l *smooth, x []float64) (h newton.Hessian, err error) {
	if s.byRows && s.factored {
		return s.hessianByRows(l, x)
	}
	var c *curvature
	if err = l.by.alone(func() error { c, err = s.curvatureAt(l, x); return err }); err == nil {
		h = s.hessianOf(c, max(l.margin.Own.Weight, l.margin.Rest.Weight))
		h.Exact = s.factored
	}
	return h, err
}

// minimize completes the problem, and is one search of package newton. The problem may have a MaxIter of its own.
func (s *search) minimize(l *smooth, p newton.Problem, tol float64) error {
	penalty, before := hostmemory.Make[float64](s.Cols+1), s.steps
	floats.AddConst(s.strength, penalty)
	if p.L2 = penalty; s.L1 {
		p.L1, p.L2 = penalty, hostmemory.Make[float64](s.Cols+1)
	}
	p.Loss = func(x, gradient []float64) (float64, error) {
		value, err := s.evaluate(l, x, gradient)
		if s.latestLoss = value; err == nil && l.others.slope == nil && s.strengthen(x, value) {
			err = errStrengthened
		}
		return value, err
	}
	p.Recenter = func(out, x []float64) { copy(out, x) }
	p.Start, p.Tol, p.MaxIter, p.StopBelow = s.x, tol, min(cmp.Or(p.MaxIter, s.MaxIter), s.MaxIter-s.steps), math.Inf(-1)
	p.Report = func(done int) {
		s.steps = before + done
		_ = l.by.alone(func() error { s.progress(s.steps); return nil }) // any failure comes again with the next pass
	}
	result, err := newton.Minimize(s.ctx, p)
	if errors.Is(err, errStrengthened) {
		if p.Hessian, err = p.Refresh(s.x); err == nil {
			return s.minimize(l, p, tol)
		}
	}
	if err == nil {
		s.x, s.converged = result.X, result.Converged
	}
	return err
}
