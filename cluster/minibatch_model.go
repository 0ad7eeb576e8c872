package cluster

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
)

// MiniBatchKMeansModel is the result of [MiniBatchKMeans.Fit] or [MiniBatchKMeans.PartialFit]. It
// never changes, holds no device memory, and is safe for concurrent use. Its methods return copies.
//
// After PartialFit, its labels and inertia are those of the last batch. With NoLabels it has no
// labels, and its inertia is estimated from the batches.
type MiniBatchKMeansModel struct {
	centroids
	tally
	settings MiniBatchKMeans
}

// Settings returns the settings of the fit, with their defaults filled in.
func (m *MiniBatchKMeansModel) Settings() MiniBatchKMeans {
	m = query.OrZero(m)
	k := m.settings
	k.MaxNoImprovement, k.ReassignmentRatio = setting.Clone(k.MaxNoImprovement), setting.Clone(k.ReassignmentRatio)
	k.InitCenters = cloneMatrix(k.InitCenters)
	return k
}

// ClusterCenters returns the centres, one a row. They are float64 whatever the input was.
func (m *MiniBatchKMeansModel) ClusterCenters() *mat.Dense { return m.shared().denseCenters() }

// Labels returns the cluster of each training row: what Predict gives for it.
func (m *MiniBatchKMeansModel) Labels() []int { return m.shared().outcome.IntLabels() }

// Inertia returns the weighted sum of squared distances from the training rows to their centres.
func (m *MiniBatchKMeansModel) Inertia() float64 { return m.shared().outcome.Inertia }

// NIter returns the number of passes over the data.
func (m *MiniBatchKMeansModel) NIter() int { return m.shared().iterations }

// Converged reports whether the fit met its stopping rule, rather than ending at MaxIter.
func (m *MiniBatchKMeansModel) Converged() bool { return m.shared().converged }

// NFeaturesIn returns the number of columns that the model takes.
func (m *MiniBatchKMeansModel) NFeaturesIn() int { return m.shared().cols }

// Placement returns where the model was fitted, and why.
func (m *MiniBatchKMeansModel) Placement() accel.Placement { return m.shared().placement }

// NSteps returns the number of batches that the model has learnt from.
func (m *MiniBatchKMeansModel) NSteps() int { return query.OrZero(m).steps }

func (m *MiniBatchKMeansModel) shared() *centroids { return &query.OrZero(m).centroids }

// Predict is as [KMeansModel.Predict].
func (m *MiniBatchKMeansModel) Predict(ctx context.Context, x mat.Matrix) ([]int, error) {
	return m.shared().predict(ctx, "MiniBatchKMeans.Predict", x)
}

// PredictRow is as [KMeansModel.PredictRow].
func (m *MiniBatchKMeansModel) PredictRow(x []float64) (int, error) {
	return predictRow(m.shared(), "MiniBatchKMeans.PredictRow", x)
}

// PredictRow32 is PredictRow for float32.
func (m *MiniBatchKMeansModel) PredictRow32(x []float32) (int, error) {
	return predictRow(m.shared(), "MiniBatchKMeans.PredictRow32", x)
}

// Transform is as [KMeansModel.Transform].
func (m *MiniBatchKMeansModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return m.shared().transform(ctx, "MiniBatchKMeans.Transform", x)
}

// Score is as [KMeansModel.Score].
func (m *MiniBatchKMeansModel) Score(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (float64, error) {
	return m.shared().score(ctx, "MiniBatchKMeans.Score", x, data.Options(opts...))
}
