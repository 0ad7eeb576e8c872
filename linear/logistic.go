package linear

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/columns"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/linear/internal/logistic"
)

// LogisticRegression is the settings of a linear classifier: binary for two classes, and multinomial
// for more. The zero value is scikit-learn's default. It minimises
//
//	C sum(weight x log loss) + L1Ratio |coef|_1 + (1 - L1Ratio) |coef|^2 / 2
type LogisticRegression struct {
	// C is the inverse strength of the penalty. Zero means 1, and math.Inf(1) is no penalty.
	C float64
	// L1Ratio is from 0, an L2 penalty, to 1, an L1 penalty.
	L1Ratio float64
	// NoIntercept holds the intercepts at zero. They are never penalised.
	NoIntercept bool
	// ClassWeight multiplies the weights of the rows that have a label. Labels left out keep theirs.
	ClassWeight map[int]float64
	// Balanced gives every class the same total weight. ClassWeight must then be empty.
	Balanced bool
	// MaxIter is the most steps. Zero means 100.
	MaxIter int
	// Tol ends the fit after a step that was expected to remove at most Tol^2 of the objective, which
	// does not depend on the units of the columns. Nil means 1e-4; with zero, only round-off ends it.
	Tol *float64
}

// fit learns to predict the labels y, which may be any integers, from the rows of x. It takes
// [data.WithWeights], [data.WithClassNames], [data.WithProgress] and [data.WithCommunicator].
// A label whose rows have no weight is not a class.
//
//gen:export Fit
func (m *LogisticRegressionModel) fit(ctx context.Context, p estimator.Problem, y []int) error {
	l, input, rows, cols := m.settings, p.Input, p.Rows, p.Cols
	if err := valid.Targets(y, input.OwnRows()); err != nil {
		return err
	}
	labelled, err := l.weighClasses(ctx, input, y, p.Weights)
	if err != nil {
		return err
	}
	if classes := len(labelled.Labels); classes > maxLogisticCoefs/cols {
		return fmt.Errorf("%w: y has %d classes, which is too many for %d columns", data.ErrInvalidInput, classes, cols)
	}
	strength := min(labelled.perWeight(1/l.C), 1e300)
	problem := logistic.Problem{
		Rows: rows, Sparse: p.Sparse, Stored: p.Stored, Classes: labelled.Codes, Shares: labelled.shares, Weights: labelled.weights, Weight: labelled.total,
		L1: strength * l.L1Ratio, L2: strength * (1 - l.L1Ratio), Intercept: !l.NoIntercept, Tol: *l.Tol, MaxIter: l.MaxIter,
		SideData: input.SideData, Report: func(done int) { p.Report("iterating", done, l.MaxIter) },
	}
	m.classes = labelled.Labels
	if err := estimator.CheckClassNames(m.names, m.classes); err != nil {
		return err
	}
	defer m.prepare()
	return columns.WithoutEmpty(ctx, p, &m.solution.Affine, func(p estimator.Problem) error {
		problem.Cols, problem.Columns = p.Cols, columns.Of(ctx, p.Input)
		return estimator.Solve(ctx, p, backend.Matrix(), problem.Work(), func(x ops.Matrix) (err error) {
			m.solution, err = problem.Solve(ctx, x)
			return err
		})
	})
}

// maxLogisticCoefs keeps the solver's vectors within some GiB each.
const maxLogisticCoefs = 1 << 28
