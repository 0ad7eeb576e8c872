package cluster

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/centroid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// centroids is what the models of KMeans and MiniBatchKMeans share.
type centroids struct {
	fitted
	run
	described *centroid.Cache // for sparse queries
}

// ClusterCenters returns the centres, one a row. They are float64 whatever the input was.
func (m *centroids) ClusterCenters() *mat.Dense { return estimator.DenseCopy(m.centers, m.clusters()) }

// Labels returns the cluster of each training row: what Predict gives for it.
func (m *centroids) Labels() []int { return m.outcome.IntLabels() }

// Inertia returns the weighted sum of squared distances from the training rows to their centres.
func (m *centroids) Inertia() float64 { return m.outcome.Inertia }

// NIter returns the number of iterations, in passes over the data: each covers as many rows as the training data has.
func (m *centroids) NIter() int { return m.iterations }

// Converged reports whether the fit met its stopping rule, rather than ending at MaxIter.
func (m *centroids) Converged() bool { return m.converged }

// Predict returns the nearest centre to each row of x, the lowest index among those that tie.
func (m *centroids) Predict(ctx context.Context, method string, x mat.Matrix) ([]int, error) {
	return query.Matrix(ctx, method, m.takes(), x, func(input *data.Matrix, _ int) ([]int, error) {
		outcome, err := m.assign(ctx, method, input, nil, ops.Wanted{Labels: true})
		return outcome.IntLabels(), err
	})
}

// Score returns the inertia of x, negated so that greater is better. It takes [data.WithWeights].
func (m *centroids) Score(ctx context.Context, method string, x mat.Matrix, opts ...data.FitOption) (float64, error) {
	return query.Matrix(ctx, method, m.takes(), x, func(input *data.Matrix, n int) (float64, error) {
		weights, err := estimator.ScoreWeights(n, opts...)
		if err != nil {
			return 0, err
		}
		outcome, err := m.assign(ctx, method, input, weights, ops.Wanted{Inertia: true})
		return 0 - outcome.Inertia, err // not its negation, which would make zero negative
	})
}

func (m *centroids) assign(ctx context.Context, method string, input *data.Matrix, weights *ops.Weights, wanted ops.Wanted) (outcome ops.Assignment, err error) {
	_, err = backend.Run(ctx, backend.Local(method, input, assignWork(matrix.Of(input).Shape(), m.clusters())), backend.KMeansOf(m.described), func(rows ops.KMeans) (err error) {
		outcome, err = assign(rows, m.centers, weights, wanted)
		return err
	})
	if err == nil {
		outcome.Inertia, err = unscaleInertia(outcome.Inertia, weights)
	}
	return outcome, err
}

// Transform returns the Euclidean distance from each row of x to each centre, in the precision of x.
// If x is a device matrix and the call runs on the GPU, so is the result, and the caller closes it.
func (m *centroids) Transform(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return query.Matrix(ctx, method, m.takes(), x, func(input *data.Matrix, _ int) (*data.Matrix, error) {
		call := backend.Local(method, input, transformWork(input, m.clusters()))
		return backend.Transform(ctx, call, backend.KMeansOf(m.described), func(rows ops.KMeans) (*matrix.Storage, error) { return rows.Distances(m.centers) })
	})
}

// FeatureNamesOut returns a name for each column that Transform gives: the estimator's in lower case and a number, such as kmeans0.
func (m *centroids) FeatureNamesOut(method string) []string {
	return estimator.NumberedNames(method, m.clusters())
}

// transformRow is Transform for one row, on the calling goroutine, with no log and no allocation. dst has a place for each
// centre, and does not overlap x.
//
//gen:export TransformRow
func transformRow[T matrix.Float](m *centroids, method string, dst, x []T) error {
	if err := cmp.Or(query.Row(method, m.cols, x), query.Dst(method, len(dst), m.clusters())); err != nil {
		return err
	}
	for k := range dst {
		dst[k] = T(math.Sqrt(simd.SquaredDistance(x, m.centers[k*m.cols:])))
	}
	return nil
}

// predictRow is Predict for one row, on the calling goroutine, with no log and no allocation.
//
//gen:export PredictRow
func predictRow[T matrix.Float](m *centroids, method string, x []T) (int, error) {
	if err := query.Row(method, m.cols, x); err != nil {
		return 0, err
	}
	return simd.Nearest(x, m.centers), nil
}

func (m *centroids) clusters() int { return len(m.centers) / max(m.cols, 1) }
