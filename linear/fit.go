package linear

import (
	"context"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/columns"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/linear/internal/regress"
)

// targetReader views y, with no copy, and checks that it has this many rows.
type targetReader func(rows int) (matrix.Host, error)

func oneTarget(y []float64) targetReader {
	return func(rows int) (matrix.Host, error) {
		if err := valid.Targets(y, rows); err != nil {
			return matrix.Host{}, err
		}
		return matrix.HostOf(rows, 1, 1, y), nil
	}
}

func manyTargets(ctx context.Context, y mat.Matrix) targetReader {
	return func(rows int) (matrix.Host, error) {
		if rows == 0 && ranks.HasNoRows(y) {
			return matrix.Host{}, nil
		}
		host, err := estimator.OnHost(ctx, "y", y)
		if err == nil && host.Rows != rows {
			err = &data.ShapeError{What: "number of rows in y", Got: host.Rows, Want: rows}
		}
		return host, err
	}
}

// solverSettings is the settings of any least-squares regressor, with their defaults filled in. Those that it
// lacks are zero.
type solverSettings struct {
	NoIntercept, Positive bool
	Alpha, L1Ratio        *float64
	MaxIter               int
	Tol                   *float64
	CV, NAlphas           int
	LeaveOneOut           bool
	L1Ratios, Alphas      []float64
	Eps                   float64
}

// usesDescent reports whether the objective is that of ElasticNet, which coordinate descent solves, rather than
// that of Ridge, which has a closed form.
func (r solverSettings) usesDescent() bool { return r.Tol != nil }

// solverSettingsOf copies each field of a regressor's settings to the one of the same name.
func solverSettingsOf(settings any) (r solverSettings) {
	for field, value := range reflect.ValueOf(settings).Elem().Fields() {
		if field.IsExported() {
			reflect.ValueOf(&r).Elem().FieldByName(field.Name).Set(value)
		}
	}
	return r
}

// fit regresses y on the rows of x. It takes [data.WithWeights], [data.WithProgress] and [data.WithCommunicator].
//
//gen:export Fit
func (f *regression) fit(ctx context.Context, p estimator.Problem, y []float64) error {
	return f.fitTargets(ctx, p, oneTarget(y))
}

// fitMulti is Fit for several targets, one a column of y. Each gets its own row of coefficients.
//
//gen:export FitMulti
func (f *regression) fitMulti(ctx context.Context, p estimator.Problem, y mat.Matrix) error {
	return f.fitTargets(ctx, p, manyTargets(ctx, y))
}

func (f *regression) fitTargets(ctx context.Context, p estimator.Problem, y targetReader) error {
	r := f.solver
	err := columns.WithoutEmpty(ctx, p, &f.affine, func(p estimator.Problem) error {
		problem, err := r.problem(p, y)
		if err != nil {
			return err
		}
		problem.Columns = columns.Of(ctx, p.Input)
		return estimator.Solve(ctx, p, backend.Matrix(), r.work(problem), func(x ops.Matrix) (err error) {
			*f, err = r.solve(ctx, x, problem, p.Report)
			return err
		})
	})
	f.affine = f.affine.Cached()
	return err
}

// leastKept is the size from which a device factors a Gram matrix sooner than the host can fetch and factor it, as measured
// on an H100 with 16 cores. Tests lower it.
var leastKept = 384

// problem adds the targets and folds to the input.
func (r solverSettings) problem(checked estimator.Problem, y targetReader) (p regress.Problem, err error) {
	input := checked.Input
	p = regress.Problem{Request: centred.Request{Rows: checked.Rows, SideData: input.SideData, Uncentred: r.NoIntercept}, Shape: checked.Shape, Method: checked.Method}
	p.LeaveOneOut = r.LeaveOneOut || !r.usesDescent() && r.CV == p.Rows
	if err = p.Check(); err != nil {
		return p, err
	}
	p.Keep = !p.Shape.Sparse && !r.usesDescent() && (r.CV == 0 || p.LeaveOneOut) && min(p.Rows, p.Shape.Cols) >= leastKept
	if p.Targets, err = y(input.OwnRows()); err == nil && input.SideData != input.Group {
		err = centred.CheckTargets(p.Targets) // before they are gathered, so that the error names this rank
	}
	if err == nil {
		p.Targets, err = input.Targets(p.Targets)
	}
	if p.Weights = checked.Weights; err == nil {
		p.FoldEnds, err = r.foldEnds(p)
	}
	return p, err
}

func (r solverSettings) solve(ctx context.Context, m ops.Matrix, p regress.Problem, report func(stage string, done, total int)) (f regression, err error) {
	report("summing", 0, 1)
	solver, err := regress.Open(ctx, m, p)
	if err != nil {
		return f, err
	}
	report("summing", 1, 1)
	f.solver = r
	f.alpha, f.l1Ratio = r.fixedPenalty()
	converged := true
	if r.folds() > 0 {
		if f.validation, converged, err = r.crossValidate(solver); err != nil {
			return f, err
		}
		f.alpha, f.l1Ratio = r.best(f.validation)
		report("validating", 1, 1)
	}
	fit, err := solver.Fit(regress.Scaled(r.penalty(f.alpha, f.l1Ratio), r.penaltyScale(solver)), r.stop())
	if err != nil {
		return f, err
	}
	report("solving", 1, 1)
	f.affine, f.iterations, f.gap, f.converged = fit.Affine, fit.Iterations, fit.Gap, fit.Converged && converged
	return f, f.check()
}

// fixedPenalty is the penalty of a regressor that does not cross-validate.
func (r solverSettings) fixedPenalty() (alpha, l1Ratio float64) {
	if r.Alpha != nil {
		alpha = *r.Alpha
	}
	return alpha, r.ratios()[0]
}

// ratios returns the L1 ratios to try: 1 for the lassos, and 0 for the ridges and plain least squares.
func (r solverSettings) ratios() []float64 {
	switch {
	case r.L1Ratios != nil:
		return r.L1Ratios
	case r.L1Ratio != nil:
		return []float64{*r.L1Ratio}
	case r.usesDescent():
		return []float64{1}
	default:
		return []float64{0}
	}
}

func (r solverSettings) penalty(alpha, l1Ratio float64) lsq.Penalty {
	return lsq.Penalty{L1: alpha * l1Ratio, L2: alpha * (1 - l1Ratio), Positive: r.Positive}
}

// penaltyScale converts Alpha to the solver's objective, a sum of squares in scaled weights. ElasticNet's is
// divided by the total weight, and Ridge's is in the caller's weights.
func (r solverSettings) penaltyScale(s regress.Solver) float64 {
	if r.usesDescent() {
		return s.Weight()
	}
	return 1 / s.Weights.Unscale(1)
}

func (r solverSettings) stop() lsq.Stop {
	if !r.usesDescent() {
		return lsq.Stop{MaxIter: 10000} // only Positive iterates
	}
	return lsq.Stop{MaxIter: r.MaxIter, Tol: *r.Tol}
}
