package cluster_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/memres"
)

// limited returns a GPU context with at most this much device memory.
func limited(t *testing.T, bytes int) context.Context {
	return memres.WithResource(gputest.GPU(t), memres.Limit(memres.Async(), bytes))
}

func TestStreamingChangesNoAnswer(t *testing.T) {
	const cols = 70
	n := 4507 // enough bytes for the uploads to run in the background
	if gputest.Large(t) {
		n = 200003
	}
	rows, weights := blobs(7, n, cols, 8), make([]float64, n)
	for i := range weights {
		weights[i] = float64(i%4) / 3
	}
	x, cpu := reference.InPrecision(t, rows, false), gputest.CPU(t)
	far := reference.InPrecision(t, append(rows[:3:3], slices.Repeat([]float64{1e3}, cols), slices.Repeat([]float64{2e3}, cols)), false)
	for name, c := range map[string]struct {
		settings cluster.KMeans
		weights  []float64
		resident bool
	}{
		"seeded":         {cluster.KMeans{NClusters: 6, MaxIter: 3}, nil, false},
		"empty clusters": {cluster.KMeans{InitCenters: far, MaxIter: 2, Tol: new(0.0)}, weights, false},
		"on the device":  {cluster.KMeans{NClusters: 6, MaxIter: 2}, weights, true},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, input := limited(t, 8*n*cols/4), x
			if c.resident {
				input = onDevice(gputest.GPU(t), t, x)
			}
			weighted := data.WithWeights(c.weights)
			model := fit(ctx, t, c.settings, input, weighted)
			requireSameModel(t, fit(cpu, t, c.settings, x, weighted), model)
			require.Equal(t, model.Labels(), predict(ctx, t, model, input), "predictions")
			got, err := model.Transform(ctx, input)
			require.NoError(t, err)
			defer got.Close()
			require.Equal(t, c.resident, got.OnDevice())
			want, err := model.Transform(cpu, x)
			require.NoError(t, err)
			approx.Slices(t, reference.Elements(want), reference.Elements(got), approx.Tolerance{}, "distances")
		})
	}
}

func TestStreamingKeepsOnTheDeviceWhatFits(t *testing.T) {
	const n, cols, iterations = 3000, 32, 8
	x, bytes := reference.InPrecision(t, blobs(8, n, cols, 2), false), 8*n*cols
	uploads := func(limit int) float64 {
		profile := new(accel.Profile)
		model := fit(accel.WithProfile(limited(t, limit), profile), t, cluster.KMeans{NClusters: 9, Init: cluster.Random, NInit: 1, MaxIter: iterations, Tol: new(0.0)}, x)
		require.Equal(t, iterations, model.NIter(), "with a limit of %d bytes", limit)
		return float64(profile.Methods()[0].UploadBytes) / float64(bytes)
	}
	// Streaming reads the rows once to check them, once an iteration, and once for the labels.
	all, most, little := uploads(9*bytes), uploads(bytes*9/8), uploads(bytes/4)
	assert.LessOrEqual(t, all, 1.1, "uploads of the input with room for all of it")
	assert.LessOrEqual(t, most, little-3, "uploads of the input with room for most of it")
	assert.GreaterOrEqual(t, little, float64(iterations), "uploads of the input with little room")
}

func TestStreamingFindsABadValue(t *testing.T) {
	x := mat.DenseCopyOf(reference.InPrecision(t, blobs(9, 3000, 32, 2), false))
	ctx, model := limited(t, 150<<10), fit(gputest.CPU(t), t, cluster.KMeans{NClusters: 3}, x)
	x.Set(2999, 5, math.NaN())
	_, fitErr := cluster.KMeans{NClusters: 3}.Fit(ctx, x)
	_, scoreErr := model.Score(ctx, x)
	_, transformErr := model.Transform(ctx, x)
	for method, err := range map[string]error{"Fit": fitErr, "Score": scoreErr, "Transform": transformErr} {
		var bad *data.ValueError
		require.ErrorAs(t, err, &bad, method)
		assert.Equal(t, 2999, bad.Row, method)
		assert.Equal(t, 5, bad.Col, method)
	}
}

func TestTooLittleMemoryIsATypedError(t *testing.T) {
	_, err := cluster.KMeans{NClusters: 2}.Fit(limited(t, 1024), reference.InPrecision(t, blobs(9, 3000, 32, 2), false))
	var unavailable *accel.UnavailableError
	require.ErrorAs(t, err, &unavailable)
	assert.Equal(t, accel.OutOfMemory, unavailable.Reason)
	assert.ErrorIs(t, err, memres.ErrOutOfMemory)
}

func TestStreamingLeavesRoomForOthers(t *testing.T) {
	const n, cols = 6000, 64
	ctx, x, other := limited(t, 8*n*cols), reference.InPrecision(t, blobs(9, n, cols, 2), false), mat.NewDense(n/20, cols, nil)
	fit(ctx, t, cluster.KMeans{NClusters: 2, MaxIter: 2, Tol: new(0.0)}, x, data.WithProgress(func(data.Progress) {
		if resident, err := data.ToDevice(ctx, other); assert.NoError(t, err, "an upload during the fit") {
			assert.NoError(t, resident.Close())
		}
	}))
}

func TestAModelTooLargeForTheDeviceIsNotRetriedAtEveryBatchSize(t *testing.T) {
	const clusters = 600
	seedings, x := 0, reference.InPrecision(t, blobs(9, 8192, 32, 2), false)
	_, err := cluster.KMeans{NClusters: clusters, Tol: new(0.0)}.Fit(limited(t, 600_000), x, data.WithProgress(func(p data.Progress) {
		if p.Done == clusters {
			seedings++
		}
	}))
	assert.ErrorIs(t, err, memres.ErrOutOfMemory)
	assert.LessOrEqual(t, seedings, 2)
}

func TestClosingTheInputLetsARunningCallFinish(t *testing.T) {
	x, settings := reference.InPrecision(t, blobs(9, 3000, 8, 3), true), cluster.KMeans{NClusters: 3, MaxIter: 2}
	resident := onDevice(gputest.GPU(t), t, x)
	closing := memres.OnOutOfMemory(memres.Limit(memres.Default(), 150_000), 1, func(*memres.OutOfMemoryError) bool {
		return resident.Close() != nil
	})
	requireSameModel(t, fit(gputest.CPU(t), t, settings, x), fit(memres.WithResource(gputest.GPU(t), closing), t, settings, resident))
}
