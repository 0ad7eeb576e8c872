package neighbors

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// KNeighborsRegressor is the settings of regression by the mean target of the nearest training rows.
// The zero value is scikit-learn's default.
type KNeighborsRegressor struct {
	// NNeighbors is how many rows are averaged. Zero means 5.
	NNeighbors int
	// Weights is how much each counts. Empty means [Uniform].
	Weights Weights
	// Metric is how distance is measured. Empty means [data.Euclidean].
	Metric data.Metric
}

// KNeighborsRegressorModel is the result of [KNeighborsRegressor.Fit] or FitMulti. It never changes,
// holds no device memory, and is safe for concurrent use.
type KNeighborsRegressorModel struct {
	training `expose:"NSamplesFit KNeighbors"`
	targets
	settings KNeighborsRegressor
}

func (m *KNeighborsRegressorModel) describe() estimator.Spec {
	s := &m.settings
	spec := m.training.describe(&s.NNeighbors, &s.Weights, &s.Metric)
	spec.Task = estimator.Regression
	spec.State = append(spec.State, estimator.Stored(modelfile.Bind("y", &m.values, new(m.NSamplesFit()), &m.outputs)))
	restoreRows := spec.Restore
	spec.Restore = func() error {
		if err := restoreRows(); err != nil {
			return err
		}
		return m.check(m.NSamplesFit())
	}
	return spec
}

// fit checks and copies the rows of x and their targets. It takes [data.WithProgress].
//
// The copy is in host memory, whichever back end the model's Placement names. Each query is dispatched separately.
//
//gen:export Fit
func (m *KNeighborsRegressorModel) fit(ctx context.Context, p estimator.Problem, y []float64) error {
	m.targets = targets{slices.Clone(y), 1}
	return m.keepRows(ctx, p)
}

// fitMulti is Fit for several targets, one a column of y.
//
//gen:export FitMulti
func (m *KNeighborsRegressorModel) fitMulti(ctx context.Context, p estimator.Problem, y mat.Matrix) (err error) {
	if m.targets, err = copyTargets(ctx, y); err != nil {
		return err
	}
	return m.keepRows(ctx, p)
}

func (m *KNeighborsRegressorModel) keepRows(ctx context.Context, p estimator.Problem) error {
	if err := m.check(p.Rows); err != nil {
		return err
	}
	return m.copyRows(ctx, p, m.settings.Metric)
}

// NTargets returns the number of targets.
func (m *KNeighborsRegressorModel) NTargets() int { return query.OrZero(m).outputs }

// Predict returns the prediction for each row of x. The model must have one target.
func (m *KNeighborsRegressorModel) Predict(ctx context.Context, x mat.Matrix) ([]float64, error) {
	m = query.OrZero(m)
	return m.predict(ctx, &m.training, "KNeighborsRegressor.Predict", x)
}

// PredictMulti returns the predictions for each row of x, a column for each target.
func (m *KNeighborsRegressorModel) PredictMulti(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	m = query.OrZero(m)
	return m.predictMulti(ctx, &m.training, "KNeighborsRegressor.PredictMulti", x)
}

// Score returns the R² of Predict against y. It takes [data.WithWeights].
func (m *KNeighborsRegressorModel) Score(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (float64, error) {
	return query.OrZero(m).score(ctx, "KNeighborsRegressor.Score", x, opts, func() (targets, error) { return targets{y, 1}, m.needOneTarget() })
}

// ScoreMulti is Score averaged over the targets, one a column of y.
func (m *KNeighborsRegressorModel) ScoreMulti(ctx context.Context, x, y mat.Matrix, opts ...data.FitOption) (float64, error) {
	return query.OrZero(m).score(ctx, "KNeighborsRegressor.ScoreMulti", x, opts, func() (targets, error) { return copyTargets(ctx, y) })
}

func (m *KNeighborsRegressorModel) score(ctx context.Context, method string, x mat.Matrix, opts []data.FitOption, take func() (targets, error)) (float64, error) {
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, rows int) (float64, error) {
		truth, err := take()
		if err == nil {
			err = truth.check(rows)
		}
		if err == nil && truth.outputs != m.outputs {
			err = &data.ShapeError{What: "number of columns in y", Got: truth.outputs, Want: m.outputs}
		}
		if err != nil {
			return 0, err
		}
		means, err := m.means(ctx, &m.training, method, input, rows)
		if err != nil {
			return 0, err
		}
		return metrics.R2ScoreMulti(mat.NewDense(rows, m.outputs, truth.values), mat.NewDense(rows, m.outputs, means), opts...)
	})
}
