package linear

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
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

// Fit learns to predict the labels y, which may be any integers, from the rows of x. It takes
// [data.WithWeights], [data.WithProgress] and [data.WithCommunicator].
// A label whose rows have no weight is not a class.
func (l LogisticRegression) Fit(ctx context.Context, x mat.Matrix, y []int, opts ...data.FitOption) (*LogisticRegressionModel, error) {
	const method = "LogisticRegression.Fit"
	chosen := data.Options(opts...)
	model, err := ranks.Fit(ctx, method, l, chosen, func(g *ranks.Group) (*LogisticRegressionModel, error) { return l.fit(ctx, method, g, x, y, chosen) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return model, nil
}

func (l LogisticRegression) fit(ctx context.Context, method string, g *ranks.Group, x mat.Matrix, y []int, opts data.FitOptions) (*LogisticRegressionModel, error) {
	l, settingErr := l.resolve()
	input, err := g.OpenMatrix(x)
	if err = cmp.Or(settingErr, err); err != nil {
		return nil, err
	}
	rows, cols := input.Shape.Rows, input.Shape.Cols
	if len(y) != input.OwnRows() {
		return nil, &data.ShapeError{What: "number of rows in y", Got: len(y), Want: input.OwnRows()}
	}
	labelled, err := l.weighClasses(input, y, opts.Weights)
	if err != nil {
		return nil, err
	}
	if classes := len(labelled.Labels); classes > maxLogisticCoefs/cols {
		return nil, fmt.Errorf("%w: y has %d classes, which is too many for %d columns", data.ErrInvalidInput, classes, cols)
	}
	strength := min(labelled.perWeight(1/l.C), 1e300)
	problem := logistic.Problem{
		Rows: rows, Cols: cols, Classes: labelled.Codes, Shares: labelled.shares, Weights: labelled.weights, Weight: labelled.total,
		L1: strength * l.L1Ratio, L2: strength * (1 - l.L1Ratio), Intercept: !l.NoIntercept, Tol: *l.Tol, MaxIter: l.MaxIter,
		SideData: input.SideData, Report: func(done int) { opts.Report("iterating", done, l.MaxIter) },
	}
	model := &LogisticRegressionModel{settings: l, classes: labelled.Labels, cols: cols}
	model.placement, err = backend.RunMatrixAcross(ctx, method, input, problem.Work(), func(m ops.Matrix) (err error) {
		model.solution, err = problem.Solve(ctx, m)
		return err
	})
	return model, err
}

// maxLogisticCoefs keeps the solver's vectors within some GiB each.
const maxLogisticCoefs = 1 << 28

// resolve checks the settings and fills in their defaults. The result shares nothing with the caller.
func (l LogisticRegression) resolve() (LogisticRegression, error) {
	l.C, l.MaxIter, l.Tol, l.ClassWeight = cmp.Or(l.C, 1), cmp.Or(l.MaxIter, 100), setting.Or(l.Tol, 1e-4), maps.Clone(l.ClassWeight)
	switch {
	case !(l.C > 0):
		return l, &data.SettingError{Field: "C", Value: l.C, Want: "positive, or zero for the default"}
	case l.Balanced && len(l.ClassWeight) > 0:
		return l, &data.SettingError{Field: "ClassWeight", Value: l.ClassWeight, Want: "empty when Balanced is set"}
	}
	for _, label := range slices.Sorted(maps.Keys(l.ClassWeight)) {
		if w := l.ClassWeight[label]; !(w >= 0 && w <= math.MaxFloat64) {
			return l, setting.NotNegative(fmt.Sprintf("ClassWeight[%d]", label), &w)
		}
	}
	return l, cmp.Or(setting.Fraction("L1Ratio", &l.L1Ratio), setting.Count("MaxIter", l.MaxIter), setting.NotNegative("Tol", l.Tol))
}
