// Package regress fits penalised least squares to the rows of an ops.Matrix. It reduces them, in as few
// passes as their conditioning allows, to a small problem for package lsq.
package regress

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/columns"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
)

// The greatest condition number of a Gram matrix, scaled to a unit diagonal, that is good enough for each use.
const (
	directCondition  = 1e6 // to solve the normal equations directly
	descentCondition = 1e7 // for coordinate descent
	refinedCondition = 1e9 // with iterative refinement
	pathCondition    = 1e9 // to compare penalties in cross-validation
)

// Values of lsq.Stop.Polish.
const (
	polishInFit  = 2048
	polishInPath = 128
)

// Problem is the data of one fit.
type Problem struct {
	centred.Request // Uncentred is a fit with no intercept
	Shape           matrix.Shape
	Method          string           // for the log
	LeaveOneOut     bool             // whether Solver.LeaveOneOutErrors will be called
	Columns         columns.Gatherer // for sparse rows
}

// Fit predicts Coef (x - Origin) + Bias, with a row of Coef for each target.
type Fit struct {
	ops.Affine
	lsq.Outcome // the worst of any target, with Gap divided by the total weight
}

// Path is a regularisation path: penalties that are each warm-started from the one before.
type Path []lsq.Penalty

// reduction is the small problem that the rows are reduced to: tall (the primal), wide (the dual) or iterative.
type reduction interface {
	ridge(l2 float64) ([][]float64, error)
	descend(lsq.Penalty, lsq.Stop) ([][]float64, []lsq.Outcome, error)
	// The next two return the error on each fold, of a fit to the other folds, for each penalty.
	ridgeErrors(l2 []float64) ([][]float64, error)
	pathErrors([]Path, lsq.Stop) (errors [][]float64, converged bool, err error)
	// leaveOneOut returns the error on each of this rank's rows, or untrusted, for one or more of the first penalties,
	// which increase.
	leaveOneOut(l2 []float64) ([][]float64, error)
	// targetCorrelations returns the centred columns' products with the first target.
	targetCorrelations() ([]float64, error)
}

// Solver answers questions about one problem. Its weights and penalties are in the scaled units of ops.Weights.
type Solver struct {
	reduction
	*summary
}

// summary is what every reduction knows after its first pass.
type summary struct {
	Problem
	ctx          context.Context
	m            ops.Matrix
	weight       float64
	xMean, yMean centred.Mean
	squares      []float64 // of each column, about its mean
	underflow    error
	solves       lsq.Outcome // of conjugate gradients: the last one's iterations, and whether all converged
}

// Open makes the first pass over the rows.
func Open(ctx context.Context, m ops.Matrix, p Problem) (s Solver, err error) {
	s.summary = &summary{Problem: p, ctx: ctx, m: m, solves: lsq.Outcome{Converged: true}}
	switch route := p.Route(); {
	case route == Iterative:
		s.reduction, err = openIterative(s.summary)
	// With no more rows than coefficients every leverage is near 1, which only the dual can bear. It needs every row's targets.
	case route == Wide || p.LeaveOneOut && p.Rows <= p.Shape.Cols+1 && p.SideData == nil:
		s.reduction, err = openWide(s.summary)
	default:
		s.reduction, err = openTall(s.summary)
	}
	return s, err
}

// Weight returns the total weight of the rows.
func (s Solver) Weight() float64 { return s.weight }

// Fit minimises the objective of package lsq. With no L1 penalty it goes to the optimum, whatever the tolerance.
func (s Solver) Fit(p lsq.Penalty, stop lsq.Stop) (f Fit, err error) {
	// A column whose squares underflow matters only if no penalty holds its coefficient down.
	if s.underflow != nil && p.L2 < 1e-200 && p.L1 < 1e-100 {
		return f, s.underflow
	}
	var coef [][]float64
	if stop.Polish = polishInFit; p.L1 == 0 {
		if coef, err = s.ridge(p.L2); err != nil {
			return f, err
		}
		stop.Tol = 0
	}
	var outcomes []lsq.Outcome
	if p.L1 > 0 || p.Positive && floats.Min(slices.Concat(coef...)) < 0 {
		if coef, outcomes, err = s.descend(p, stop); err != nil {
			return f, err
		}
	}
	f = Fit{ops.Affine{Origin: hostmemory.Clone(s.xMean.Origin), Coef: hostmemory.Concat(coef...), Bias: s.bias(coef, s.yMean.Offset)}, s.solves}
	floats.Add(f.Bias, s.yMean.Origin)
	for _, o := range outcomes {
		f.Iterations, f.Gap, f.Converged = max(f.Iterations, o.Iterations), max(f.Gap, o.Gap/s.weight), f.Converged && o.Converged
	}
	if !valid.Finite(f.Coef...) || !valid.Finite(f.Bias...) || !valid.Finite(f.Gap) {
		return f, valid.ErrOverflow
	}
	return f, nil
}

// RidgeErrors returns, for each L2 penalty and then each fold, the mean squared error on that fold of a
// fit to the others.
func (s Solver) RidgeErrors(l2 []float64) ([]float64, error) {
	byFold, err := s.ridgeErrors(l2)
	if err != nil {
		return nil, err
	}
	return interleave(byFold)
}

// PathErrors is RidgeErrors for each penalty of each path, multiplied by the weight of the rows it is
// fitted to. It also reports whether every descent converged.
func (s Solver) PathErrors(paths []Path, stop lsq.Stop) (errors []float64, converged bool, err error) {
	stop.Polish = polishInPath
	byFold, converged, err := s.pathErrors(paths, stop)
	if err == nil {
		errors, err = interleave(byFold)
	}
	return errors, converged, err
}

// GreatestL1 returns the least L1 penalty that leaves every coefficient at zero.
func (s Solver) GreatestL1(positive bool) (greatest float64, err error) {
	products, err := s.targetCorrelations()
	for _, product := range products {
		greatest = max(greatest, lsq.Penalty{Positive: positive}.Excess(product))
	}
	return greatest, err
}

// Scaled returns a penalty times a weight, capped so that it cannot overflow.
func Scaled(p lsq.Penalty, weight float64) lsq.Penalty {
	return lsq.Penalty{L1: min(p.L1*weight, 1e300), L2: min(p.L2*weight, 1e300), Positive: p.Positive}
}

func interleave(byFold [][]float64) (errors []float64, err error) {
	for i := range byFold[0] {
		for _, fold := range byFold {
			errors = append(errors, fold[i])
		}
	}
	if !valid.Finite(errors...) {
		return nil, valid.ErrOverflow
	}
	return errors, nil
}

// bias returns the predictions at the origin, given those at the mean.
func (s *summary) bias(coef [][]float64, means []float64) []float64 {
	bias := slices.Clone(means)
	for t := range bias {
		bias[t] -= floats.Dot(coef[t], s.xMean.Offset)
	}
	return bias
}

// rounding returns, for each column, the norm of the error that storing it in its precision may have left.
// Any L2 penalty makes the answer unique for the numbers as they are, so then it returns nil.
func (s *summary) rounding(l2 float64) []float64 {
	if l2 > 0 {
		return nil
	}
	unit, lengths := 0x1p-50, s.xMean.Values()
	if s.Shape.Float32 {
		unit = 0x1p-23
	}
	for col, mean := range lengths {
		lengths[col] = unit * math.Hypot(mean*math.Sqrt(s.weight), math.Sqrt(s.squares[col]))
	}
	return lengths
}

// varying returns the columns that vary by more than rounding.
func (s *summary) varying(l2 float64) []int {
	rounding := ops.OrZeros(s.rounding(l2), s.Shape.Cols)
	return slices.DeleteFunc(hostmemory.Indices(s.Shape.Cols), func(col int) bool {
		return math.Sqrt(s.squares[col]) <= max(0.45*rounding[col], 1e-145)
	})
}

// rank factors a root, with its constant columns zeroed. The result serves any L2 penalty that, like l2, is
// zero or is positive.
func (s *summary) rank(root lsq.Root, l2 float64) (*lsq.Ranked, error) {
	kept := slices.Repeat([][]float64{make([]float64, len(root.Targets[0]))}, s.Shape.Cols)
	for _, col := range s.varying(l2) {
		kept[col] = root.Columns[col]
	}
	return lsq.Root{Columns: kept, Targets: root.Targets}.Rank(s.ctx, s.rounding(l2))
}

func (s *summary) logSlowPath(message string, condition float64) {
	logging.Logger().InfoContext(s.ctx, "gpuaccel: "+message, "method", s.Method, "condition", condition)
}

// refinementDone reports whether a step of iterative refinement was small enough, against the solution's
// size, that another would change nothing.
func refinementDone(condition, step, size float64) bool { return condition*step <= 10*size }

const maxRefinements = 3
