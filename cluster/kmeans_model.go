package cluster

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
)

// KMeansModel is the result of [KMeans.Fit]. It never changes, holds no device memory, and is safe
// for concurrent use. Its methods return copies.
type KMeansModel struct {
	centroids
	settings KMeans
}

// Settings returns the settings of the fit, with their defaults filled in.
func (m *KMeansModel) Settings() KMeans {
	m = query.OrZero(m)
	k := m.settings
	k.Tol, k.InitCenters = setting.Clone(k.Tol), cloneMatrix(k.InitCenters)
	return k
}

// ClusterCenters returns the centres, one a row. They are float64 whatever the input was.
func (m *KMeansModel) ClusterCenters() *mat.Dense { return m.shared().denseCenters() }

// Labels returns the cluster of each training row: what Predict gives for it.
func (m *KMeansModel) Labels() []int { return m.shared().outcome.IntLabels() }

// Inertia returns the weighted sum of squared distances from the training rows to their centres.
func (m *KMeansModel) Inertia() float64 { return m.shared().outcome.Inertia }

// NIter returns the number of iterations.
func (m *KMeansModel) NIter() int { return m.shared().iterations }

// Converged reports whether the fit met its stopping rule, rather than ending at MaxIter.
func (m *KMeansModel) Converged() bool { return m.shared().converged }

// NFeaturesIn returns the number of columns that the model takes.
func (m *KMeansModel) NFeaturesIn() int { return m.shared().cols }

// Placement returns where the model was fitted, and why.
func (m *KMeansModel) Placement() accel.Placement { return m.shared().placement }

func (m *KMeansModel) shared() *centroids { return &query.OrZero(m).centroids }

// Predict returns the nearest centre to each row of x, the lowest index among those that tie.
func (m *KMeansModel) Predict(ctx context.Context, x mat.Matrix) ([]int, error) {
	return m.shared().predict(ctx, "KMeans.Predict", x)
}

// PredictRow is Predict for one row, on the calling goroutine, with no log and no allocation.
func (m *KMeansModel) PredictRow(x []float64) (int, error) {
	return predictRow(m.shared(), "KMeans.PredictRow", x)
}

// PredictRow32 is PredictRow for float32.
func (m *KMeansModel) PredictRow32(x []float32) (int, error) {
	return predictRow(m.shared(), "KMeans.PredictRow32", x)
}

// Transform returns the Euclidean distance from each row of x to each centre, in the precision of x.
// If x is a device matrix and the call runs on the GPU, so is the result, and the caller closes it.
func (m *KMeansModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return m.shared().transform(ctx, "KMeans.Transform", x)
}

// Score returns the inertia of x, negated so that greater is better. It takes [data.WithWeights].
func (m *KMeansModel) Score(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (float64, error) {
	return m.shared().score(ctx, "KMeans.Score", x, data.Options(opts...))
}
