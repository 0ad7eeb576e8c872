package neighbors_test

import (
	"context"
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

type params struct {
	NNeighbors int `json:"n_neighbors"`
	Weights    neighbors.Weights
	Metric     data.Metric
	Algorithm  string // which changes no answer
}

func paramsOf(t *testing.T, c reference.Case) (p params, x, test *data.Matrix) {
	c.Decode(t, &p)
	x = c.Matrix(t, "X")
	if n, cols := x.Dims(); n*cols > 1<<20 && path.Base(t.Name()) == "gpu" && !gputest.Thorough(t) {
		t.Skip("runs on hardware, or with GPUACCEL_TEST_LONG")
	}
	return p, x, c.Matrix(t, "X_test")
}

func TestNearestNeighborsReferenceCases(t *testing.T) {
	reference.Run(t, "nearest_neighbors.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		p, x, test := paramsOf(t, c)
		model, err := neighbors.NearestNeighbors{NNeighbors: p.NNeighbors, Metric: p.Metric}.Fit(ctx, x)
		if err != nil {
			return nil, err
		}
		var found neighbors.Neighbors
		if test == nil {
			found, err = model.TrainingKNeighbors(ctx, 0)
		} else {
			found, err = model.KNeighbors(ctx, test, 0)
		}
		return reference.Results{"distances": found.Distances, "indices": reference.Numbers(found.Indices)}, err
	})
}

func TestClassifierReferenceCases(t *testing.T) {
	reference.Run(t, "kneighbors_classifier.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		p, x, test := paramsOf(t, c)
		model, err := neighbors.KNeighborsClassifier{NNeighbors: p.NNeighbors, Weights: p.Weights, Metric: p.Metric}.Fit(ctx, x, c.Labels(t, "y"))
		require.NoError(t, err)
		proba, err := model.PredictProba(ctx, test)
		require.NoError(t, err)
		return reference.Results{
			"classes": reference.Numbers(model.Classes()), "predict": reference.Numbers(predict(ctx, t, model, test)),
			"predict_proba": reference.Elements(proba),
		}, nil
	})
}

func TestRegressorReferenceCases(t *testing.T) {
	reference.Run(t, "kneighbors_regressor.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		p, x, test := paramsOf(t, c)
		model, err := neighbors.KNeighborsRegressor{NNeighbors: p.NNeighbors, Weights: p.Weights, Metric: p.Metric}.FitMulti(ctx, x, c.Matrix(t, "y"))
		require.NoError(t, err)
		predicted, err := model.PredictMulti(ctx, test)
		require.NoError(t, err)
		return reference.Results{"predict": reference.Elements(predicted)}, nil
	})
}
