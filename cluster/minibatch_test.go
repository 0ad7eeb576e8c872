package cluster_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func fitMiniBatch(ctx context.Context, t *testing.T, settings cluster.MiniBatchKMeans, x *data.Matrix, opts ...data.FitOption) *cluster.MiniBatchKMeansModel {
	t.Helper()
	model, err := settings.Fit(ctx, x, opts...)
	require.NoError(t, err)
	return model
}

func partialFit(ctx context.Context, t *testing.T, settings cluster.MiniBatchKMeans, previous *cluster.MiniBatchKMeansModel, batch *data.Matrix, weights ...float64) *cluster.MiniBatchKMeansModel {
	t.Helper()
	model, err := settings.PartialFit(ctx, previous, batch, data.WithWeights(weights))
	require.NoError(t, err)
	return model
}

func TestBatchesCountByTheirWeight(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		settings := cluster.MiniBatchKMeans{NClusters: 1}
		first := partialFit(ctx, t, settings, nil, matrixOf(t, 1, 0.0, 2))
		second := partialFit(ctx, t, settings, first, matrixOf[float32](t, 1, 10))
		third := partialFit(ctx, t, settings, second, matrixOf(t, 1, 12.0, 1e6), 5, 0)
		var centers []float64
		for _, model := range []*cluster.MiniBatchKMeansModel{first, second, third} {
			centers = append(centers, model.ClusterCenters().At(0, 0))
		}
		approx.Slices(t, []float64{1, 4, 9}, centers, approx.Tolerance{}, "centres")
		approx.Equal(t, 45, third.Inertia(), approx.Tolerance{}, "inertia")
		assert.Equal(t, 3, third.NSteps())
	})
}

func TestPartialFitKeepsTheScaleOfTheWeights(t *testing.T) {
	ctx, settings := gputest.CPU(t), cluster.MiniBatchKMeans{NClusters: 1, MaxIter: 1}
	for _, weight := range []float64{0x1p-20, 1, 0x1p20} {
		zeros := fitMiniBatch(ctx, t, settings, matrixOf(t, 1, 0.0, 0, 0), data.WithWeights([]float64{weight, weight, weight}))
		center := partialFit(ctx, t, settings, zeros, matrixOf(t, 1, 8.0), weight).ClusterCenters()
		approx.Slices(t, []float64{2}, reference.Elements(center), approx.Tolerance{}, "weight %v", weight)
	}
	faint := partialFit(ctx, t, settings, nil, matrixOf(t, 1, 1e20), 1e-40)
	one := partialFit(ctx, t, settings, faint, matrixOf(t, 1, 1.0))
	approx.Slices(t, []float64{1}, reference.Elements(one.ClusterCenters()), approx.Tolerance{}, "centre after a faint outlier")
	approx.Slices(t, []float64{0.5}, reference.Elements(partialFit(ctx, t, settings, one, matrixOf(t, 1, 1e-200)).ClusterCenters()), approx.Tolerance{}, "centre after a tiny row")
}

func TestAnEmptyCenterIsReassigned(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		settings, batch := cluster.MiniBatchKMeans{InitCenters: matrixOf(t, 1, 0.0, 999)}, matrixOf(t, 1, 1.0, 2, 3, 6)
		assert.Contains(t, reference.Elements(batch), partialFit(ctx, t, settings, nil, batch).ClusterCenters().At(1, 0), "the empty centre must move to a row")
		settings.ReassignmentRatio = new(0.0)
		approx.Slices(t, []float64{3, 999}, reference.Elements(partialFit(ctx, t, settings, nil, batch).ClusterCenters()), approx.Tolerance{}, "centres")
	})
}

func TestABadBatchKeepsThePreviousModel(t *testing.T) {
	ctx, settings := gputest.CPU(t), cluster.MiniBatchKMeans{NClusters: 2}
	model := partialFit(ctx, t, settings, nil, matrixOf(t, 1, 0.0, 2))
	for cause, c := range map[string]struct {
		settings cluster.MiniBatchKMeans
		batch    *data.Matrix
	}{
		"NaN at row 0":            {settings, matrixOf(t, 1, math.NaN())},
		"columns in X is 2":       {settings, matrixOf(t, 2, 0.0, 1)},
		"the previous model's, 2": {cluster.MiniBatchKMeans{NClusters: 3}, matrixOf(t, 1, 0.0)},
		"BatchSize is -1":         {cluster.MiniBatchKMeans{BatchSize: -1}, matrixOf(t, 1, 0.0)},
		"MaxNoImprovement is -1":  {cluster.MiniBatchKMeans{MaxNoImprovement: new(-1)}, matrixOf(t, 1, 0.0)},
	} {
		kept, err := c.settings.PartialFit(ctx, model, c.batch)
		expect.Invalid(t, err, cause)
		assert.Same(t, model, kept, cause)
	}
}

func TestPartialFitResumesFromASavedModel(t *testing.T) {
	ctx, rows := gputest.CPU(t), blobs(15, 90, 3, 4)
	settings := cluster.MiniBatchKMeans{NClusters: 5, ReassignmentRatio: new(0.6), RandomState: 3}
	var straight *cluster.MiniBatchKMeansModel
	var resumed *cluster.MiniBatchKMeansModel
	for batch := range slices.Chunk(rows, 15) {
		x := reference.InPrecision(t, batch, false)
		straight = partialFit(ctx, t, settings, straight, x)
		encoded, err := partialFit(ctx, t, settings, resumed, x).MarshalBinary()
		require.NoError(t, err)
		resumed = new(cluster.MiniBatchKMeansModel)
		require.NoError(t, resumed.UnmarshalBinary(encoded))
		require.Equal(t, straight, resumed)
	}
}

func TestMiniBatchBackEndsAgreeToTheBit(t *testing.T) {
	x, weights := reference.InPrecision(t, blobs(16, 2000, 35, 6), true), slices.Repeat([]float64{1, 0, 2.5, 1}, 500)
	for _, settings := range []cluster.MiniBatchKMeans{
		{NClusters: 6, BatchSize: 100, MaxIter: 1},
		{NClusters: 3, BatchSize: 600, MaxIter: 1},
		{NClusters: 20, Init: cluster.Random, BatchSize: 70, Tol: 0.5, ReassignmentRatio: new(0.3)},
	} {
		want := fitMiniBatch(gputest.CPU(t), t, settings, x, data.WithWeights(weights))
		resident := onDevice(gputest.GPU(t), t, x)
		requireSameModel(t, want, fitMiniBatch(gputest.GPU(t), t, settings, resident, data.WithWeights(weights)), "on the device, %+v", settings)
		requireSameModel(t, want, fitMiniBatch(limited(t, 270<<10), t, settings, x, data.WithWeights(weights)), "streamed, %+v", settings)
	}
}

func TestMiniBatchComesCloseToKMeans(t *testing.T) {
	ctx, x := gputest.CPU(t), reference.Dataset(t, "digits_X.npy")
	optimum := fit(ctx, t, cluster.KMeans{NClusters: 10, NInit: 10}, x).Inertia()
	var excess []float64
	for seed := range uint64(9) {
		model := fitMiniBatch(ctx, t, cluster.MiniBatchKMeans{NClusters: 10, BatchSize: 256, RandomState: seed}, x)
		labels, err := model.Predict(ctx, x)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, model.Labels(), labels, "seed %d", seed)
		require.True(t, model.Converged(), "seed %d", seed)
		excess = append(excess, model.Inertia()/optimum-1)
	}
	slices.Sort(excess)
	assert.Less(t, excess[4], 0.04, "the median of the relative excesses over KMeans's inertia, %v", excess)
}

func TestMiniBatchStoppingRules(t *testing.T) {
	ctx, x := gputest.CPU(t), reference.InPrecision(t, blobs(17, 1000, 3, 4), false)
	settings := cluster.MiniBatchKMeans{NClusters: 4, BatchSize: 100, MaxIter: 7, MaxNoImprovement: new(math.MaxInt)}
	full := fitMiniBatch(ctx, t, settings, x)
	assert.Equal(t, 70, full.NSteps())
	assert.Equal(t, 7, full.NIter())
	assert.False(t, full.Converged())

	settings.NoLabels = true
	quick := fitMiniBatch(ctx, t, settings, x)
	assert.Empty(t, quick.Labels())
	assert.Less(t, math.Abs(quick.Inertia()/full.Inertia()-1), 0.1, "the relative error of the inertia under NoLabels")

	settings.Tol = 0.01
	early := fitMiniBatch(ctx, t, settings, x)
	assert.Less(t, early.NSteps(), 70)
	assert.True(t, early.Converged())
}
