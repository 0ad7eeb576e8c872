package neighbors

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// ClassifierIndex is a classifier's training rows, kept ready for queries as in an [Index].
type ClassifierIndex struct {
	index  *Index `expose:"KNeighbors TrainingKNeighbors RadiusNeighbors TrainingRadiusNeighbors Placement Close"`
	labels trainingLabels
}

// Index prepares the training rows for many queries. The caller closes it.
func (m *KNeighborsClassifierModel) Index(ctx context.Context) (*ClassifierIndex, error) {
	index, err := query.OrZero(m).index(ctx, "KNeighborsClassifier.Index")
	if err != nil {
		return nil, err
	}
	return &ClassifierIndex{index, m.trainingLabels}, nil
}

// Predict is as [KNeighborsClassifierModel.Predict].
func (c *ClassifierIndex) Predict(ctx context.Context, x mat.Matrix) ([]int, error) {
	c = query.OrZero(c)
	return whileOpen(c.index, "Index.Predict", func(t *training, method string) ([]int, error) { return c.labels.predict(ctx, t, method, x) })
}

// PredictProba is as [KNeighborsClassifierModel.PredictProba].
func (c *ClassifierIndex) PredictProba(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	c = query.OrZero(c)
	return whileOpen(c.index, "Index.PredictProba", func(t *training, method string) (*mat.Dense, error) {
		return c.labels.predictProba(ctx, t, method, x)
	})
}

// RegressorIndex is a regressor's training rows, kept ready for queries as in an [Index].
type RegressorIndex struct {
	index   *Index `expose:"KNeighbors TrainingKNeighbors RadiusNeighbors TrainingRadiusNeighbors Placement Close"`
	targets targets
}

// Index prepares the training rows for many queries. The caller closes it.
func (m *KNeighborsRegressorModel) Index(ctx context.Context) (*RegressorIndex, error) {
	index, err := query.OrZero(m).index(ctx, "KNeighborsRegressor.Index")
	if err != nil {
		return nil, err
	}
	return &RegressorIndex{index, m.targets}, nil
}

// Predict is as [KNeighborsRegressorModel.Predict].
func (r *RegressorIndex) Predict(ctx context.Context, x mat.Matrix) ([]float64, error) {
	r = query.OrZero(r)
	return whileOpen(r.index, "Index.Predict", func(t *training, method string) ([]float64, error) { return r.targets.predict(ctx, t, method, x) })
}

// PredictMulti is as [KNeighborsRegressorModel.PredictMulti].
func (r *RegressorIndex) PredictMulti(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	r = query.OrZero(r)
	return whileOpen(r.index, "Index.PredictMulti", func(t *training, method string) (*mat.Dense, error) { return r.targets.predictMulti(ctx, t, method, x) })
}
