package linear

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/linearmodel"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/linear/internal/logistic"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// LogisticRegressionModel is the result of [LogisticRegression.Fit]. It never changes, holds no device
// memory, and is safe for concurrent use. Its methods return copies.
//
// With two classes it has one output, the log odds of the second. With more it has one for each.
type LogisticRegressionModel struct {
	fitted
	settings LogisticRegression
	classes  []int
	solution logistic.Solution
}

// Classes returns the labels, in increasing order.
func (m *LogisticRegressionModel) Classes() []int { return slices.Clone(query.OrZero(m).classes) }

// ClassNames returns the text of each label, from label 0, if the model was fitted with [data.WithClassNames].
func (m *LogisticRegressionModel) ClassNames() []string {
	return slices.Clone(estimator.NamesOf(m).Classes)
}

// Coef returns the coefficients, a row for each output.
func (m *LogisticRegressionModel) Coef() *mat.Dense {
	m = query.OrZero(m)
	return estimator.DenseCopy(m.solution.Coef, m.outputs())
}

// Intercept returns the intercept of each output. Those of a multinomial fit sum to zero.
func (m *LogisticRegressionModel) Intercept() []float64 {
	m = query.OrZero(m)
	intercepts := slices.Clone(m.solution.Bias)
	if m.solution.Origin == nil {
		return intercepts
	}
	for k := range intercepts {
		intercepts[k] -= floats.Dot(m.solution.Coef[k*m.cols:][:m.cols], m.solution.Origin)
	}
	return intercepts
}

// NIter returns the number of steps.
func (m *LogisticRegressionModel) NIter() int { return query.OrZero(m).solution.Iterations }

// Converged reports whether the fit met its stopping rule.
func (m *LogisticRegressionModel) Converged() bool { return query.OrZero(m).solution.Converged }

func (m *LogisticRegressionModel) outputs() int { return len(m.solution.Bias) }

// Predict returns the likeliest label of each row of x, the least among those that tie.
func (m *LogisticRegressionModel) Predict(ctx context.Context, x mat.Matrix) ([]int, error) {
	const method = "LogisticRegression.Predict"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, _ int) ([]int, error) {
		return linearmodel.Labels(ctx, method, input, m.solution.Affine, m.classes)
	})
}

// PredictProba returns each row's probabilities, a column for each of Classes.
func (m *LogisticRegressionModel) PredictProba(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	const method = "LogisticRegression.PredictProba"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, rows int) (*mat.Dense, error) {
		scores, err := linearmodel.Scores(ctx, method, input, m.solution.Affine)
		if err != nil {
			return nil, err
		}
		proba, err := logistic.Probabilities(ctx, scores, len(m.classes))
		return mat.NewDense(rows, len(m.classes), proba), err
	})
}

// DecisionFunction returns each row's scores, a column for each output.
func (m *LogisticRegressionModel) DecisionFunction(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	m = query.OrZero(m)
	return linearmodel.ScoreMatrix(ctx, "LogisticRegression.DecisionFunction", m.takes(), x, m.solution.Affine)
}

// Score returns the accuracy of Predict against y. It takes [data.WithWeights].
func (m *LogisticRegressionModel) Score(ctx context.Context, x mat.Matrix, y []int, opts ...data.FitOption) (float64, error) {
	const method = "LogisticRegression.Score"
	return query.Score(ctx, method, query.OrZero(m).takes(), x, y, opts, metrics.AccuracyScore, func(input *data.Matrix, _ int) ([]int, error) {
		return linearmodel.Labels(ctx, method, input, m.solution.Affine, m.classes)
	})
}

// labelOfRow is Predict for one row, on the calling goroutine, with no log and no allocation.
//
//gen:export PredictRow
func labelOfRow[T matrix.Float](m *LogisticRegressionModel, method string, x []T) (int, error) {
	if err := query.Row(method, m.NFeaturesIn(), x); err != nil {
		return 0, err
	}
	return linearmodel.LabelOfRow(method, &m.solution.Affine, m.classes, x)
}

// probaOfRow is PredictProba for one row, and runs as PredictRow does. It fills dst, which has a place for each class.
//
//gen:export PredictProbaRow
func probaOfRow[T matrix.Float](m *LogisticRegressionModel, method string, dst []float64, x []T) error {
	err := cmp.Or(query.Row(method, m.NFeaturesIn(), x), query.Dst(method, len(dst), len(m.classes)))
	if err == nil {
		err = linearmodel.ScoresOfRow(method, &m.solution.Affine, dst[:m.outputs()], 0, x)
	}
	if err == nil {
		logistic.Softmax(dst)
	}
	return err
}

// decisionOfRow is DecisionFunction for one row, and runs as PredictRow does. It fills dst, which has a place for each
// output.
//
//gen:export DecisionFunctionRow
func decisionOfRow[T matrix.Float](m *LogisticRegressionModel, method string, dst []float64, x []T) error {
	err := cmp.Or(query.Row(method, m.NFeaturesIn(), x), query.Dst(method, len(dst), m.outputs()))
	if err == nil {
		err = linearmodel.ScoresOfRow(method, &m.solution.Affine, dst, 0, x)
	}
	return err
}
