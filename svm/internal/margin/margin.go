// Package margin fits linear support vector machines to an [ops.Matrix], with liblinear's objectives.
//
// A squared loss is smooth, so package newton minimises it. The hinge and the epsilon-insensitive loss have kinks, and are minimised
// by an augmented Lagrangian whose subproblems are smooth (multipliers.go). Rows of many columns on the CPU first try dual coordinate
// descent (dual.go).
//
// A row is curved, or active, if its loss has a positive second derivative at its score. Only those rows add to the Hessian.
package margin

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/columns"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// Problem is to minimise, for each of Margins by itself,
//
//	sum(weight x d) + Strength |v|^2 / 2
//
// where d is the distance from a row's score to its interval. The variables v are the coefficients of the columns, and then that of a
// constant column of InterceptScaling, which is zero for no intercept.
type Problem struct {
	matrix.Shape // over all ranks
	ops.MarginTruth
	Group, SideData *ranks.Group     // as in ranks.Input
	Columns         columns.Gatherer // of sparse rows

	Margins          []ops.Margin // their widths are unused
	Squared          bool         // d is squared
	L1               bool         // the penalty is Strength |v|_1; only if Squared
	Strength         float64
	InterceptScaling float64

	Tol     float64
	MaxIter int
	Report  func(done int)
}

// Solution maps a row to its scores. It has no Origin.
type Solution struct {
	ops.Affine
	Iterations int // the most for any output
	Converged  bool
}

// fit is what the outputs' searches share.
type fit struct {
	Problem
	plan
	ctx context.Context
	all subset

	origin    []float64 // near the middle of each column
	unit      float64   // the mean distance from a score of zero to its interval
	lightest  float64   // see lightestWeight
	variances []float64
	first     *curvature         // of all the rows, as if each loss were half a square
	outliers  bool               // a few rows dominate some column
	columns   []lsq.SparseColumn // of sparse rows, if the plan is byColumns
	reported  int                // steps
}

// search is the state of one output.
type search struct {
	*fit
	margin     ops.Margin
	strength   float64 // that of the problem, unless it has been raised; see strengthen
	x          []float64
	latestLoss float64 // at or near x
	steps      int
	converged  bool
	factored   bool // its Hessians are whole matrices, rather than diagonals
}

// Solve fits the rows of m.
func (p Problem) Solve(ctx context.Context, m ops.Matrix) (Solution, error) {
	f := &fit{Problem: p, plan: p.plan(), ctx: ctx, all: subset{m, p.MarginTruth, p.Rows}}
	a := ops.Affine{Coef: hugepage.Make[float64](len(p.Margins) * p.Cols), Bias: make([]float64, len(p.Margins))}
	solution := Solution{Affine: a, Converged: true}
	for first := 0; first < len(p.Margins); first += f.together {
		var group []*search
		for _, margin := range p.Margins[first:min(first+f.together, len(p.Margins))] {
			group = append(group, &search{fit: f, margin: margin, strength: p.Strength, x: hostmemory.Make[float64](p.Cols + 1), factored: f.factors})
		}
		if err := f.solve(group); err != nil {
			return Solution{}, err
		}
		for i, s := range group {
			copy(a.Coef[(first+i)*p.Cols:], s.x[:p.Cols])
			a.Bias[first+i] = s.x[p.Cols] * p.InterceptScaling
			solution.Iterations, solution.Converged = max(solution.Iterations, s.steps), solution.Converged && s.converged
		}
	}
	if !valid.Finite(a.Bias...) {
		return Solution{}, valid.ErrOverflow
	}
	return solution, ctx.Err()
}

// solve takes some searches to their ends.
func (f *fit) solve(group []*search) (err error) {
	if host, ok := f.all.matrix.(ops.OnHost); ok && f.suitsDual {
		if group, err = f.descendDuals(host.HostRows(), group); err != nil || len(group) == 0 {
			return err
		}
	}
	if f.origin == nil {
		if err := f.survey(); err != nil {
			return err
		}
	}
	loss := f.all.matrix.MarginLoss(f.MarginTruth)
	err = inLockstep(loss, len(group), func(i int, by passes) error { return group[i].begin(by, len(group)) })
	loss.Close()
	for i := 0; i < len(group) && err == nil && !f.Squared; i++ {
		err = group[i].minimizeWithKinks()
	}
	return err
}

// progress reports the most steps that any search has taken.
func (f *fit) progress(steps int) {
	if steps > f.reported {
		f.reported = steps
		f.Report(steps)
	}
}
