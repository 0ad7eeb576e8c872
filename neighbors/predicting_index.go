package neighbors

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// ClassifierIndex is a classifier's training rows, kept ready for queries as in an [Index].
type ClassifierIndex struct {
	index  *Index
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

// KNeighbors is as [NearestNeighborsModel.KNeighbors].
func (c *ClassifierIndex) KNeighbors(ctx context.Context, x mat.Matrix, k int) (Neighbors, error) {
	return query.OrZero(c).index.KNeighbors(ctx, x, k)
}

// TrainingKNeighbors is as [NearestNeighborsModel.TrainingKNeighbors].
func (c *ClassifierIndex) TrainingKNeighbors(ctx context.Context, k int) (Neighbors, error) {
	return query.OrZero(c).index.TrainingKNeighbors(ctx, k)
}

// RadiusNeighbors is as [NearestNeighborsModel.RadiusNeighbors].
func (c *ClassifierIndex) RadiusNeighbors(ctx context.Context, x mat.Matrix, radius float64) (Neighbors, error) {
	return query.OrZero(c).index.RadiusNeighbors(ctx, x, radius)
}

// TrainingRadiusNeighbors is as [NearestNeighborsModel.TrainingRadiusNeighbors].
func (c *ClassifierIndex) TrainingRadiusNeighbors(ctx context.Context, radius float64) (Neighbors, error) {
	return query.OrZero(c).index.TrainingRadiusNeighbors(ctx, radius)
}

// Placement is as [Index.Placement].
func (c *ClassifierIndex) Placement() accel.Placement { return query.OrZero(c).index.Placement() }

// Close is as [Index.Close].
func (c *ClassifierIndex) Close() error { return query.OrZero(c).index.Close() }

// RegressorIndex is a regressor's training rows, kept ready for queries as in an [Index].
type RegressorIndex struct {
	index   *Index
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

// KNeighbors is as [NearestNeighborsModel.KNeighbors].
func (r *RegressorIndex) KNeighbors(ctx context.Context, x mat.Matrix, k int) (Neighbors, error) {
	return query.OrZero(r).index.KNeighbors(ctx, x, k)
}

// TrainingKNeighbors is as [NearestNeighborsModel.TrainingKNeighbors].
func (r *RegressorIndex) TrainingKNeighbors(ctx context.Context, k int) (Neighbors, error) {
	return query.OrZero(r).index.TrainingKNeighbors(ctx, k)
}

// RadiusNeighbors is as [NearestNeighborsModel.RadiusNeighbors].
func (r *RegressorIndex) RadiusNeighbors(ctx context.Context, x mat.Matrix, radius float64) (Neighbors, error) {
	return query.OrZero(r).index.RadiusNeighbors(ctx, x, radius)
}

// TrainingRadiusNeighbors is as [NearestNeighborsModel.TrainingRadiusNeighbors].
func (r *RegressorIndex) TrainingRadiusNeighbors(ctx context.Context, radius float64) (Neighbors, error) {
	return query.OrZero(r).index.TrainingRadiusNeighbors(ctx, radius)
}

// Placement is as [Index.Placement].
func (r *RegressorIndex) Placement() accel.Placement { return query.OrZero(r).index.Placement() }

// Close is as [Index.Close].
func (r *RegressorIndex) Close() error { return query.OrZero(r).index.Close() }
