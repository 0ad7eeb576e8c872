package svm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/columns"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/svm/internal/margin"
)

// Loss is what a row costs a [LinearSVC] or a [LinearSVR].
type Loss string

// The losses. For a classifier y is 1 or -1.
const (
	HingeLoss                     Loss = "hinge"                       // max(0, 1 - y score)
	SquaredHingeLoss              Loss = "squared_hinge"               // the square of that
	EpsilonInsensitiveLoss        Loss = "epsilon_insensitive"         // max(0, |y - score| - Epsilon)
	SquaredEpsilonInsensitiveLoss Loss = "squared_epsilon_insensitive" // the square of that
)

// linearSolver points at the settings that [LinearSVC] and [LinearSVR] share.
type linearSolver struct {
	c, interceptScaling *float64
	noIntercept         *bool
	maxIter             *int
	tol                 **float64
}

func (s linearSolver) params() param.List {
	return param.List{
		{Name: "C", Field: s.c, Default: 1, Range: param.Positive},
		{Name: "fit_intercept", Field: s.noIntercept, Inverted: true},
		{Name: "intercept_scaling", Field: s.interceptScaling, Default: 1, Range: param.Positive},
		{Name: "max_iter", Field: s.maxIter, Default: 1000, Range: param.Positive},
		{Name: "tol", Field: s.tol, Default: 1e-4, Range: param.NotNegative},
		// The primal and the dual problem have one solution.
		{Name: "dual", Field: new(bool), Also: []param.Spelling{{JSON: "auto"}}, Role: param.Ignored},
		param.IgnoredSeed(),
	}
}

// linearMachine is what a linear support vector machine learns.
type linearMachine struct{ solution margin.Solution }

// Coef returns the coefficients, a row for each output. They are float64 whatever the input was.
func (m *linearMachine) Coef() *mat.Dense {
	return estimator.DenseCopy(m.solution.Coef, len(m.solution.Bias))
}

// Intercept returns the intercept of each output.
func (m *linearMachine) Intercept() []float64 { return slices.Clone(m.solution.Bias) }

// NIter returns the number of steps, the most for any output.
func (m *linearMachine) NIter() int { return m.solution.Iterations }

// Converged reports whether every output met its stopping rule.
func (m *linearMachine) Converged() bool { return m.solution.Converged }

// maxLinearCoefs keeps a model within some GiB.
const maxLinearCoefs = 1 << 28

// solve fits a problem that has its losses, and its labels or targets.
func (m *linearMachine) solve(ctx context.Context, p estimator.Problem, s linearSolver, problem margin.Problem) error {
	if outputs := len(problem.Margins); outputs > 1 && outputs > maxLinearCoefs/p.Cols {
		return fmt.Errorf("%w: y has %d classes, which is too many for %d columns", data.ErrInvalidInput, outputs, p.Cols)
	}
	// Beyond these limits the penalty, or the loss, is far below the other's round-off.
	problem.Strength = min(max(1/p.Weights.Unscale(*s.c), 1e-100), 1e100)
	if !*s.noIntercept {
		problem.InterceptScaling = *s.interceptScaling
	}
	problem.Weights, problem.Group, problem.SideData = p.Weights, p.Input.Group, p.Input.SideData
	problem.Tol, problem.MaxIter, problem.Report = **s.tol, *s.maxIter, func(done int) { p.Report("iterating", done, *s.maxIter) }
	err := columns.WithoutEmpty(ctx, p, &m.solution.Affine, func(p estimator.Problem) error {
		problem.Shape, problem.Columns = p.Shape, columns.Of(ctx, p.Input)
		return estimator.Solve(ctx, p, backend.Matrix(), problem.Work(), func(x ops.Matrix) (err error) {
			m.solution, err = problem.Solve(ctx, x)
			return err
		})
	})
	m.prepare()
	return err
}

// prepare readies the model for queries of sparse rows.
func (m *linearMachine) prepare() {
	m.solution.Affine = ops.Affine{Coef: m.solution.Coef, Bias: m.solution.Bias}.Cached()
}

// adopt copies coefficients that were fitted elsewhere, and returns how many columns they have.
func (m *linearMachine) adopt(coef mat.Matrix, intercept []float64) (cols int, err error) {
	values, outputs, cols, err := estimator.HostCopy(context.Background(), "coef", coef)
	m.solution = margin.Solution{Affine: ops.Affine{Coef: values, Bias: slices.Clone(ops.OrZeros(intercept, outputs))}, Converged: true}
	return cols, err
}

func (m *linearMachine) state(cols *int) []estimator.Attribute {
	s := &m.solution
	return []estimator.Attribute{
		estimator.Stored(modelfile.Bind("coef", &s.Coef, new(len(s.Bias)), cols), modelfile.Bind("intercept", &s.Bias)),
		estimator.Derived("coef", m.Coef), estimator.Derived("intercept", m.Intercept),
		estimator.Scalar("n_iter", &s.Iterations), estimator.Scalar("converged", &s.Converged).Hidden(),
	}
}

// restore checks that a model which was loaded or given has the shapes and finite values that queries rely on.
func (m *linearMachine) restore(outputs, cols, maxIter int) error {
	s := &m.solution
	switch {
	case s.Iterations < 0 || s.Iterations > maxIter:
		return fmt.Errorf("it ran %d iterations of at most %d", s.Iterations, maxIter)
	case cols == 0:
		return data.ErrEmpty
	case len(s.Coef)/cols != outputs:
		return &data.ShapeError{What: "number of rows in coef", Got: len(s.Coef) / cols, Want: outputs}
	case len(s.Bias) != outputs:
		return &data.ShapeError{What: "number of intercepts", Got: len(s.Bias), Want: outputs}
	}
	m.prepare()
	if valid.Finite(s.Coef...) && valid.Finite(s.Bias...) {
		return nil
	}
	return cmp.Or(valid.Check("coef", matrix.HostOf(outputs, cols, cols, s.Coef)), valid.Check("intercept", matrix.HostOf(outputs, 1, 1, s.Bias)))
}
