package svm

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/linearmodel"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/metrics"
	"github.com/gpuaccel/gpuaccel/svm/internal/margin"
)

// LinearSVR is the settings of a linear support vector regressor. The zero value is scikit-learn's default, which fits the
// least absolute errors. It minimises
//
//	C sum(weight x Loss) + (|coef|^2 + (intercept / InterceptScaling)^2) / 2
type LinearSVR struct {
	_ [0]func()

	// Epsilon is the error that costs nothing.
	Epsilon float64
	// Loss is EpsilonInsensitiveLoss or SquaredEpsilonInsensitiveLoss. Empty means EpsilonInsensitiveLoss.
	Loss Loss
	// C is the inverse strength of the penalty. Zero means 1.
	C float64
	// NoIntercept holds the intercept at zero.
	NoIntercept bool
	// InterceptScaling is the value of a constant column whose coefficient gives the intercept, and is penalised as the others
	// are. A greater one leaves the intercept freer. Zero means 1.
	InterceptScaling float64
	// MaxIter is the most steps. Zero means 1000.
	MaxIter int
	// Tol ends the fit within about Tol^2 of the least objective, as a fraction of it. Nil means 1e-4; with zero, only round-off ends it.
	Tol *float64
}

func (s *LinearSVR) solver() linearSolver {
	return linearSolver{&s.C, &s.InterceptScaling, &s.NoIntercept, &s.MaxIter, &s.Tol}
}

// LinearSVRModel is the result of [LinearSVR.Fit]. It has one output.
type LinearSVRModel struct {
	fitted
	linearMachine
	settings LinearSVR
}

// NewLinearSVRModel serves a model that was fitted elsewhere, from scikit-learn's coef_, as one row, and its intercept_, which has one
// value or is nil for zero.
func NewLinearSVRModel(coef mat.Matrix, intercept []float64) (m *LinearSVRModel, err error) {
	defer hostmemory.Guard().Recover(&err)
	m = new(LinearSVRModel)
	m.cols, err = m.adopt(coef, intercept)
	return estimator.New(m, err)
}

func (m *LinearSVRModel) describe() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Task: estimator.Regression, Supports: estimator.OfRowSums, Accepts: query.Sparse,
		Params: slices.Concat(param.List{
			{Name: "epsilon", Field: &s.Epsilon, Range: param.NotNegative},
			{Name: "loss", Field: &s.Loss, Default: EpsilonInsensitiveLoss, Choices: param.Words(EpsilonInsensitiveLoss, SquaredEpsilonInsensitiveLoss)},
		}, s.solver().params()),
		State:   m.state(&m.cols),
		Restore: func() error { return m.restore(1, m.cols, s.MaxIter) },
	}
}

// fit regresses y on the rows of x. It takes [data.WithWeights], [data.WithProgress] and [data.WithCommunicator].
//
//gen:export Fit
func (m *LinearSVRModel) fit(ctx context.Context, p estimator.Problem, y []float64) error {
	s := &m.settings
	if err := valid.Targets(y, p.Input.OwnRows()); err != nil {
		return err
	}
	targets := matrix.HostOf(len(y), 1, 1, y)
	err := valid.Check("y", targets)
	if err == nil {
		targets, err = p.Input.Targets(targets)
	}
	if err != nil {
		return err
	}
	tube := ops.ScoreRange{Low: -s.Epsilon, High: s.Epsilon, Weight: 1}
	return m.solve(ctx, p, s.solver(), margin.Problem{
		MarginTruth: ops.MarginTruth{Targets: targets.Float64s}, Margins: []ops.Margin{{Own: tube, Rest: tube}}, Squared: s.Loss == SquaredEpsilonInsensitiveLoss,
	})
}

// Predict returns the prediction for each row of x.
func (m *LinearSVRModel) Predict(ctx context.Context, x mat.Matrix) ([]float64, error) {
	const method = "LinearSVR.Predict"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, _ int) ([]float64, error) {
		return linearmodel.Scores(ctx, method, input, m.solution.Affine)
	})
}

// Score returns the R² of Predict against y. It takes [data.WithWeights].
func (m *LinearSVRModel) Score(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (float64, error) {
	const method = "LinearSVR.Score"
	return query.Score(ctx, method, query.OrZero(m).takes(), x, y, opts, metrics.R2Score, func(input *data.Matrix, _ int) ([]float64, error) {
		return linearmodel.Scores(ctx, method, input, m.solution.Affine)
	})
}

// linearValueOfRow is Predict for one row, on the calling goroutine, with no log and no allocation. It gives the same bits.
//
//gen:export PredictRow
func linearValueOfRow[T matrix.Float](m *LinearSVRModel, method string, x []T) (float64, error) {
	var out [1]float64
	err := query.Row(method, m.NFeaturesIn(), x)
	if err == nil {
		err = linearmodel.ScoresOfRow(method, &m.solution.Affine, out[:], 0, x)
	}
	return out[0], err
}
