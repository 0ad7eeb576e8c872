package svm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/estimator/linearmodel"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/metrics"
	"github.com/gpuaccel/gpuaccel/svm/internal/margin"
)

// Penalty is what the coefficients of a [LinearSVC] cost.
type Penalty string

// The penalties.
const (
	L2 Penalty = "l2" // half the sum of their squares
	L1 Penalty = "l1" // the sum of their magnitudes, which leaves many at exactly zero
)

// LinearSVC is the settings of a linear support vector classifier. The zero value is scikit-learn's default. For two
// classes, or for each of more against the rest, it minimises
//
//	C sum(weight x Loss) + Penalty(coef, intercept / InterceptScaling)
type LinearSVC struct {
	_ [0]func()

	// Penalty is L2 or L1. Empty means L2.
	Penalty Penalty
	// Loss is SquaredHingeLoss or, with the L2 penalty, HingeLoss. Empty means SquaredHingeLoss.
	Loss Loss
	// C is the inverse strength of the penalty. Zero means 1.
	C float64
	// NoIntercept holds the intercepts at zero.
	NoIntercept bool
	// InterceptScaling is the value of a constant column whose coefficient gives the intercept, and is penalised as the others
	// are. A greater one leaves the intercept freer. Zero means 1.
	InterceptScaling float64
	// ClassWeight multiplies the weights of the rows that have a label. Labels left out keep theirs. With more than two classes it
	// applies only in a class's own fit, and not where its rows are among the rest.
	ClassWeight map[int]float64
	// Balanced sets the class weights that give every class the same total. ClassWeight must then be empty.
	Balanced bool
	// MaxIter is the most steps for each class. Zero means 1000.
	MaxIter int
	// Tol ends the fit within about Tol^2 of the least objective, as a fraction of it. Nil means 1e-4; with zero, only round-off ends it.
	Tol *float64
}

func (s *LinearSVC) solver() linearSolver {
	return linearSolver{&s.C, &s.InterceptScaling, &s.NoIntercept, &s.MaxIter, &s.Tol}
}

// LinearSVCModel is the result of [LinearSVC.Fit]. With two classes it has one output, which is positive for the second. With more
// it has one for each.
type LinearSVCModel struct {
	fitted
	linearMachine
	settings LinearSVC
	classes  []int
}

// NewLinearSVCModel serves a model that was fitted elsewhere, from scikit-learn's classes_, coef_ and intercept_. The classes increase.
// coef has one row for two classes, and otherwise one for each; intercept has as many values, or is nil for zeros.
func NewLinearSVCModel(classes []int, coef mat.Matrix, intercept []float64) (m *LinearSVCModel, err error) {
	defer hostmemory.Guard().Recover(&err)
	m = &LinearSVCModel{classes: slices.Clone(classes)}
	m.cols, err = m.adopt(coef, intercept)
	return estimator.New(m, err)
}

func (m *LinearSVCModel) describe() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Task: estimator.Classification, Supports: estimator.OfRowSums, Accepts: query.Sparse,
		Params: slices.Concat(param.List{
			{Name: "penalty", Field: &s.Penalty, Default: L2, Choices: param.Words(L2, L1)},
			{Name: "loss", Field: &s.Loss, Default: SquaredHingeLoss, Choices: param.Words(SquaredHingeLoss, HingeLoss)},
			{Name: "class_weight", Field: &s.ClassWeight, Range: param.NotNegative, Also: param.OrNull()},
			{Name: "balanced", Command: "class_weight", Field: &s.Balanced, Also: []param.Spelling{{JSON: "balanced", Value: true}}},
			param.IgnoredChoice("multi_class", "ovr"),
		}, s.solver().params()),
		State: append([]estimator.Attribute{estimator.Stored(modelfile.BindInts("classes", &m.classes)), estimator.Derived("classes", m.Classes)}, m.state(&m.cols)...),
		Resolve: func(context.Context, int) error {
			if s.Penalty == L1 && s.Loss == HingeLoss {
				return &data.SettingError{Field: "Loss", Value: s.Loss, Want: `"squared_hinge" with the penalty "l1"`}
			}
			return classes.CheckWeights(s.ClassWeight, s.Balanced)
		},
		Restore: func() error {
			outputs := len(m.classes)
			if outputs < 2 || !classes.AreIncreasing(m.classes) {
				return fmt.Errorf("%w: there must be at least 2 classes, in increasing order", data.ErrInvalidInput)
			}
			if outputs == 2 {
				outputs = 1
			}
			return m.restore(outputs, m.cols, s.MaxIter)
		},
	}
}

// fit learns to predict the labels y, which may be any integers, from the rows of x. It takes
// [data.WithWeights], [data.WithClassNames], [data.WithProgress] and [data.WithCommunicator].
// A label whose rows have no sample weight is not a class.
//
//gen:export Fit
func (m *LinearSVCModel) fit(ctx context.Context, p estimator.Problem, y []int) error {
	s := &m.settings
	if err := valid.Targets(y, p.Input.OwnRows()); err != nil {
		return err
	}
	y, err := p.Input.Labels(y)
	if err != nil {
		return err
	}
	encoded := classes.Encode(y)
	if err := encoded.Merge(p.Input.SideData); err != nil {
		return err
	}
	totals, err := encoded.Totals(p.Input.SideData, p.Weights)
	if err != nil {
		return err
	}
	factors, err := classes.Factors(ctx, encoded.Labels, totals, s.ClassWeight, s.Balanced)
	if err != nil {
		return err
	}
	var margins []ops.Margin
	for class, label := range encoded.Labels {
		if totals[class] > 0 {
			own, rest := ops.ScoreRange{Low: 1, High: math.Inf(1), Weight: factors[class]}, ops.ScoreRange{Low: math.Inf(-1), High: -1, Weight: 1}
			m.classes, margins = append(m.classes, label), append(margins, ops.Margin{Class: class, Own: own, Rest: rest})
		}
	}
	switch len(margins) {
	case 1:
		return fmt.Errorf("%w: y needs at least 2 classes with some weight, and has only %v", data.ErrInvalidInput, m.classes)
	case 2:
		margins[1].Rest.Weight = margins[0].Own.Weight
		margins = margins[1:]
	}
	if err := estimator.CheckClassNames(m.names, m.classes); err != nil {
		return err
	}
	return m.solve(ctx, p, s.solver(), margin.Problem{
		MarginTruth: ops.MarginTruth{Classes: encoded.Codes}, Margins: margins, Squared: s.Loss == SquaredHingeLoss, L1: s.Penalty == L1,
	})
}

// Classes returns the labels, in increasing order.
func (m *LinearSVCModel) Classes() []int { return slices.Clone(query.OrZero(m).classes) }

// ClassNames returns the text of each label, from label 0, if the model was fitted with [data.WithClassNames].
func (m *LinearSVCModel) ClassNames() []string { return slices.Clone(estimator.NamesOf(m).Classes) }

// Predict returns the label with the greatest score for each row of x, the least among those that tie.
func (m *LinearSVCModel) Predict(ctx context.Context, x mat.Matrix) ([]int, error) {
	const method = "LinearSVC.Predict"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, _ int) ([]int, error) {
		return linearmodel.Labels(ctx, method, input, m.solution.Affine, m.classes)
	})
}

// DecisionFunction returns each row's scores, a column for each output.
func (m *LinearSVCModel) DecisionFunction(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	m = query.OrZero(m)
	return linearmodel.ScoreMatrix(ctx, "LinearSVC.DecisionFunction", m.takes(), x, m.solution.Affine)
}

// Score returns the accuracy of Predict against y. It takes [data.WithWeights].
func (m *LinearSVCModel) Score(ctx context.Context, x mat.Matrix, y []int, opts ...data.FitOption) (float64, error) {
	const method = "LinearSVC.Score"
	return query.Score(ctx, method, query.OrZero(m).takes(), x, y, opts, metrics.AccuracyScore, func(input *data.Matrix, _ int) ([]int, error) {
		return linearmodel.Labels(ctx, method, input, m.solution.Affine, m.classes)
	})
}

// linearLabelOfRow is Predict for one row, on the calling goroutine, with no log and no allocation.
//
//gen:export PredictRow
func linearLabelOfRow[T matrix.Float](m *LinearSVCModel, method string, x []T) (int, error) {
	if err := query.Row(method, m.NFeaturesIn(), x); err != nil {
		return 0, err
	}
	return linearmodel.LabelOfRow(method, &m.solution.Affine, m.classes, x)
}

// linearDecisionOfRow is DecisionFunction for one row, and runs as PredictRow does. It fills dst, which has a place for each
// output.
//
//gen:export DecisionFunctionRow
func linearDecisionOfRow[T matrix.Float](m *LinearSVCModel, method string, dst []float64, x []T) error {
	if err := cmp.Or(query.Row(method, m.NFeaturesIn(), x), query.Dst(method, len(dst), len(m.solution.Bias))); err != nil {
		return err
	}
	return linearmodel.ScoresOfRow(method, &m.solution.Affine, dst, 0, x)
}
