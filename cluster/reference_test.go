package cluster_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func settingsOf(t *testing.T, c reference.Case) cluster.KMeans {
	var params struct {
		NClusters int `json:"n_clusters"`
		NInit     int `json:"n_init"`
		MaxIter   int `json:"max_iter"`
		Tol       *float64
		Init      json.RawMessage
	}
	require.NoError(t, json.Unmarshal(c.Params, &params))
	settings := cluster.KMeans{NClusters: params.NClusters, NInit: params.NInit, MaxIter: params.MaxIter, Tol: params.Tol}
	var centers [][]float64
	if json.Unmarshal(params.Init, &centers) == nil {
		settings.InitCenters = reference.InPrecision(t, centers, false)
	} else if params.Init != nil {
		require.NoError(t, json.Unmarshal(params.Init, &settings.Init), "init %s", params.Init)
	}
	return settings
}

func TestKMeansReferenceCases(t *testing.T) {
	reference.Run(t, "kmeans.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		settings, x := settingsOf(t, c), c.Matrix(t, "X")
		if c.Kind == "seeds" {
			return medianInertia(ctx, t, settings, x, c.Seeds), nil
		}
		model, err := settings.Fit(ctx, x, data.WithWeights(c.SampleWeight))
		if err != nil {
			return nil, err
		}
		results := reference.Results{
			"cluster_centers": reference.Elements(model.ClusterCenters()), "labels": reference.Numbers(model.Labels()),
			"inertia": {model.Inertia()}, "n_iter": {float64(model.NIter())},
		}
		if test := c.Matrix(t, "X_test"); test != nil {
			distances, err := model.Transform(ctx, test)
			if err != nil {
				return nil, err
			}
			results["predict"], results["transform"] = reference.Numbers(predict(ctx, t, model, test)), reference.Elements(distances)
		}
		return results, nil
	})
}

// medianInertia fits once with each seed. That would take minutes on the stand-in driver, so unless
// GPUACCEL_TEST_LONG is set it fits only the first seed, which must match the CPU to the bit, and the CPU fits the rest.
func medianInertia(ctx context.Context, t *testing.T, settings cluster.KMeans, x *data.Matrix, seeds int) reference.Results {
	inertias := make([]float64, seeds)
	for seed := range inertias {
		settings.RandomState = uint64(seed)
		model := fit(ctx, t, settings, x)
		if model.Placement().Backend == accel.GPU && !gputest.Thorough(t) {
			ctx = gputest.CPU(t)
			requireSameModel(t, fit(ctx, t, settings, x), model)
		}
		inertias[seed] = model.Inertia()
	}
	slices.Sort(inertias)
	return reference.Results{"inertia_median": {(inertias[(seeds-1)/2] + inertias[seeds/2]) / 2}}
}

func TestFashionMNISTGetsTheSameLabelsOnBothBackEnds(t *testing.T) {
	gputest.RequireReal(t)
	images := reference.Dataset(t, "fashion.npy")
	n, cols := images.Dims()
	pixels, err := data.ToSlice[float32](t.Context(), images)
	require.NoError(t, err)
	require.Equal(t, 70000, n)
	for _, x := range []*data.Matrix{images, matrixOf(t, cols, pixels...)} {
		for _, settings := range []cluster.KMeans{{NClusters: 10}, {NClusters: 300, MaxIter: 15}} {
			requireSameModel(t, fit(gputest.CPU(t), t, settings, x), fit(gputest.GPU(t), t, settings, x), "%d clusters, float32 %v", settings.NClusters, x.IsFloat32())
		}
	}
}
