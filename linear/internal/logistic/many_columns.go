package logistic

import (
	"errors"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/newton"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// AlwaysLarge is for tests. It has any sparse rows fitted as those of very many columns and values are.
var AlwaysLarge bool

// leastInSingle is the multiplications in a product with the rows, from which a search begins in float32.
const leastInSingle = 1 << 24

// Fractions of the objective.
const (
	singleFloor  = 1e-8  // the least decrement that steps in float32 are asked to reach
	singleNoise  = 1e-6  // the most that float32 is taken to move the value
	doubleNoise  = 1e-10 // and float64
	unresolvable = 1e-14 // a decrement that the value's round-off hides
	negligible   = 1e-20 // one that is all round-off
)

// point is two vectors of a space, and what was found there.
type point struct {
	x, gradient int
	ops.Evaluation
	hessian ops.Preconditioner
}

// spaceSearch is L-BFGS with a backtracking line search, for sparse rows of too many columns for any Gram matrix. A pass over such
// rows can cost less than the host's arithmetic on the coefficients, so unlike package newton it never reads a vector. It ends by the same rules.
type spaceSearch struct {
	*fit
	history
	block     [][]float64 // the mean products of the objective's Block
	at, trial point
	direction int
	precision ops.Precision
	// maxDecrease is the most of the objective that a step's first trial may expect to remove. Far from the minimum the model
	// often promises more than the whole, and would overshoot tenfold.
	maxDecrease float64
}

// solveManyColumns fits with no L1 penalty. squares is the diagonal from firstPass.
func (f *fit) solveManyColumns(squares []float64) (result newton.Result, err error) {
	const working = 5 // vectors, besides the history's
	o := ops.PenalizedObjective{Objective: f.objective(), L2: min(f.L2*f.Weight, 1e300), Squares: hostmemory.Make[float64](f.Cols + 1)}
	copy(o.Squares, squares)
	o.Block = chooseBlock(o.Squares[:f.Cols], o.Outputs)
	block, err := f.blockProducts(o.Block)
	if err != nil {
		return result, err
	}
	count := working + 2*min(max(1<<25/(o.Outputs*len(o.Squares)), 3), 10)
	space := lossSpace(f.matrix, o, count)
	defer space.Close()
	s := &spaceSearch{
		fit: f, block: block, history: history{space: space, unused: hostmemory.Indices(count)[working:], scale: 1},
		at: point{x: 0, gradient: 1}, trial: point{x: 2, gradient: 3}, direction: 4, precision: ops.Double, maxDecrease: 0.3,
	}
	if o.Outputs > 1 && (f.Stored*o.Outputs >= leastInSingle || AlwaysLarge) {
		s.precision = ops.Single
	}
	noColumns := f.Problem
	noColumns.Cols = 0
	if f.Intercept {
		biases, _ := noColumns.start(nil)
		space.Start(s.at.x, biases)
	} else {
		space.Start(s.at.x, nil)
	}
	if result, err = s.minimize(); err != nil {
		return result, err
	}
	if result.X, err = space.Take(s.at.x); err == nil && !f.Intercept {
		result.X, _ = ops.SplitBias(make([]float64, len(result.X)), result.X, f.Cols)
	}
	return result, err
}

func (s *spaceSearch) minimize() (result newton.Result, err error) {
	if err = s.evaluate(&s.at); err != nil {
		return result, err
	}
	wanted, goodEnough := s.Tol*s.Tol, 1e-15*s.at.Value
	if s.L2 == 0 { // separable classes have no minimum
		goodEnough = max(goodEnough, min(wanted, 1e-4)*s.at.Value)
	}
	for best, stalls := math.Inf(1), 0; !result.Converged && result.Iterations < s.MaxIter; {
		decrement, err := s.findDirection()
		if err != nil {
			return result, err
		}
		exact := s.precision == ops.Double
		length, err := s.step(decrement)
		if err != nil {
			return result, err
		}
		result.Iterations++
		s.Report(result.Iterations)
		if stalls++; decrement > max(unresolvable, min(doubleNoise, wanted)) || decrement < 0.9*best {
			best, stalls = decrement, 0
		}
		stuck := length == 0
		met := length == 1 && decrement <= wanted || decrement <= negligible || stalls >= 10 || stuck && decrement <= max(wanted, doubleNoise)
		result.Converged = exact && met || s.at.Value <= goodEnough
		switch {
		case result.Converged || !stuck:
		case !exact:
			if err = s.useDouble(); err != nil {
				return result, err
			}
		case !s.forget():
			return result, s.ctx.Err()
		}
	}
	return result, s.ctx.Err()
}

// evaluate gives up float32 if its range is too small.
func (s *spaceSearch) evaluate(p *point) (err error) {
	if p.Evaluation, err = s.space.Evaluate(p.gradient, p.x, s.precision); err == nil && !valid.Finite(p.Value) {
		err = valid.ErrOverflow
	}
	if errors.Is(err, valid.ErrOverflow) && s.precision != ops.Double {
		s.precision = ops.Double
		return s.evaluate(p)
	}
	if err == nil {
		p.hessian, err = s.precondition(p.Evaluation)
	}
	return err
}

func (s *spaceSearch) useDouble() error {
	s.precision = ops.Double
	return s.evaluate(&s.at)
}

// findDirection sets the search direction, and returns the fraction of the objective that a whole step against it is expected to remove.
// Near the minimum it moves to float64, so that only a true gradient ends the search.
func (s *spaceSearch) findDirection() (decrement float64, err error) {
	product, err := s.history.solve(s.direction, s.at.gradient, s.trial.gradient, s.at.hessian)
	if decrement = product / 2 / s.at.Value; !(decrement >= 0 && decrement < math.MaxFloat64) {
		decrement = math.Inf(1)
	}
	if err == nil && s.precision != ops.Double && decrement <= max(s.Tol*s.Tol, singleFloor) {
		if err = s.useDouble(); err == nil {
			return s.findDirection()
		}
	}
	return decrement, err
}
