package estimators

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// Silhouette is a [Scorer] for [GridSearchUnsupervised], to choose a number of clusters: the mean of [metrics.SilhouetteSamples] for the
// clusters that the model predicts. It measures the rows as a pipeline's last step sees them, by that step's metric. Noise scores 0,
// so that a model gains nothing by leaving rows out, and so does a single cluster. Its time is quadratic in the held-out rows.
func Silhouette[M any](ctx context.Context, model M, x *Matrix, _ []int, weights []float64) (score float64, err error) {
	if err = checkFitted("given", model); err == nil {
		err = throughMatrix(ctx, jointOf(model), x, func(x *Matrix) (err error) {
			score, err = silhouette(ctx, finalStep(model), x, weights)
			return err
		})
	}
	if err != nil {
		return 0, fmt.Errorf("Silhouette: %w", err)
	}
	return score, nil
}

func silhouette(ctx context.Context, model any, x *Matrix, weights []float64) (float64, error) {
	clusterer, err := withMethod[Predictor[[]int]](model, "Predict")
	if err != nil {
		return 0, err
	}
	labels, err := clusterer.Predict(ctx, x)
	if err != nil {
		return 0, err
	}
	if _, err := ops.NewWeights(weights, len(labels)); err != nil {
		return 0, err
	}
	var rows, clustered []int
	distinct := map[int]bool{}
	for row, label := range labels {
		if label != Noise {
			rows, clustered, distinct[label] = append(rows, row), append(clustered, label), true
		}
	}
	if len(distinct) < 2 || len(distinct) == len(rows) { // a row that is alone in its cluster scores 0 too
		return 0, nil
	}
	taken, err := TakeRows(ctx, x, rows)
	if err != nil {
		return 0, err
	}
	scores := make([]float64, len(labels))
	err = useAndClose(taken, x, func(taken *Matrix) error {
		values, err := metrics.SilhouetteSamples(ctx, taken, clustered, metricOf(model))
		for i, value := range values {
			scores[rows[i]] = value
		}
		return err
	})
	return stat.Mean(scores, weights), err
}

// metricOf returns the distance by which a clusterer compares rows.
func metricOf(model any) data.Metric {
	if clusterer := clustererOf(model); clusterer != nil {
		for _, p := range estimator.Describe(clusterer).Params {
			if metric, ok := p.Field.(*data.Metric); ok {
				return *metric
			}
		}
	}
	return data.Euclidean
}
