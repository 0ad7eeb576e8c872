package metrics_test

import (
	"context"
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/metrics"
)

func TestReference(t *testing.T) {
	reference.Run(t, "metrics.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		value, err := evaluate(ctx, t, c)
		return reference.Results{"value": {value}}, err
	})
}

func evaluate(ctx context.Context, t *testing.T, c reference.Case) (float64, error) {
	var params struct {
		Metric     data.Metric
		NNeighbors int `json:"n_neighbors"`
		Labels     []int
	}
	c.Decode(t, &params)
	weights := data.WithWeights(c.SampleWeight)
	switch c.Estimator {
	case "r2_score":
		return metrics.R2ScoreMulti(c.Matrix(t, "y_true"), c.Matrix(t, "y_pred"), weights)
	case "mean_squared_error":
		return metrics.MeanSquaredErrorMulti(c.Matrix(t, "y_true"), c.Matrix(t, "y_pred"), weights)
	case "accuracy_score":
		return metrics.AccuracyScore(c.Labels(t, "y_true"), c.Labels(t, "y_pred"), weights)
	case "log_loss":
		return metrics.LogLoss(c.Labels(t, "y_true"), c.Matrix(t, "y_proba"), params.Labels, weights)
	case "adjusted_rand_score":
		return metrics.AdjustedRandScore(c.Labels(t, "y_true"), c.Labels(t, "y_pred"))
	case "silhouette_score":
		return metrics.SilhouetteScore(ctx, c.Matrix(t, "X"), c.Labels(t, "labels"), params.Metric)
	case "trustworthiness":
		return metrics.Trustworthiness(ctx, c.Matrix(t, "X"), c.Matrix(t, "X_embedded"), params.NNeighbors, params.Metric)
	default:
		t.Fatalf("no function for %s", c.Estimator)
		return 0, nil
	}
}
