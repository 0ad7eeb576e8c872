package manifold_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/memres"
)

// largeRows returns rows in 8 topics, and makes a fit take them for a large input. A real GPU gets more.
func largeRows(t *testing.T, cols int) *data.Matrix {
	recalltest.SmallGraphs(t)
	n := 300
	if gputest.Large(t) {
		n = 20_000
	} else {
		recalltest.SmallBuilds(t)
	}
	return matrix.Wrap[data.Matrix](matrix.OnHost(recalltest.Embeddings(1, n, cols, 4, 8)))
}

func TestLargeFitIsAsTrustworthyAsTheExactOne(t *testing.T) {
	gputest.RequireThorough(t)
	recalltest.SmallGraphs(t)
	ctx, rows := gputest.CPU(t), recalltest.Embeddings(1, 5000, 24, 6, 30)
	x := matrix.Wrap[data.Matrix](matrix.OnHost(rows))
	score := func(exact bool) float64 {
		model := fit(ctx, t, manifold.UMAP{NEpochs: new(100), ExactNeighbors: exact}, x)
		require.Equal(t, !exact, model.ApproximateNeighbors())
		return trustworthiness(t, x, model.Embedding())
	}
	assert.GreaterOrEqual(t, score(false), score(true)-0.005)
}

func TestLargeFitsAgreeBetweenBackEnds(t *testing.T) {
	x := largeRows(t, 20)
	rows := matrix.Of(x).OnHost()
	y := make([]int, rows.Rows)
	for row := range y {
		y[row] = row%8 - 1
	}
	clear(rows.Float32s[:3*rows.Cols]) // which are unrelated to the rest under the cosine
	for name, u := range map[string]manifold.UMAP{
		"spectral": {Metric: data.Cosine, NNeighbors: 5, NEpochs: new(3)},
		"random":   {Init: manifold.Random, NComponents: 3, NNeighbors: 4, NEpochs: new(3)},
	} {
		want, err := u.FitSupervised(gputest.CPU(t), x, y)
		require.NoError(t, err)
		got, err := u.FitSupervised(gputest.GPU(t), x, y)
		require.NoError(t, err)
		assert.True(t, want.ApproximateNeighbors() && got.ApproximateNeighbors(), name)
		requireSamePositions(t, want.Embedding(), got.Embedding(), name)
	}
}

// Vertices are numbered otherwise than rows, which nothing that a caller gives or gets may show.
func TestLargeFitKeepsTheOrderOfTheRows(t *testing.T) {
	recalltest.SmallGraphs(t)
	recalltest.SmallBuilds(t)
	ctx, x := gputest.CPU(t), matrix.Wrap[data.Matrix](matrix.OnHost(recalltest.Embeddings(1, 1000, 20, 3, 8)))
	for _, u := range []manifold.UMAP{{InitEmbedding: normal(t, 1, 1000, 3)}, {Init: manifold.PCA}, {Init: manifold.Random}} {
		u.NEpochs = new(0)
		got := fit(ctx, t, u, x)
		require.True(t, got.ApproximateNeighbors())
		u.ExactNeighbors = true
		requireSamePositions(t, embed(ctx, t, u, x), got.Embedding())
	}

	y := make([]int, 1000)
	for row := range y {
		y[row] = row / 8 % 2 // which has nothing to do with the topics
	}
	model, err := manifold.UMAP{NEpochs: new(50), TargetWeight: new(1.0)}.FitSupervised(ctx, x, y)
	require.NoError(t, err)
	require.True(t, model.ApproximateNeighbors())
	assert.Greater(t, knnAccuracy(t, model.Embedding(), y, nil, y), 0.95)
}

func TestLargeFitDoesNotDependOnDevicesOrMemory(t *testing.T) {
	x, u := largeRows(t, 500), manifold.UMAP{NNeighbors: 3, NEpochs: new(1), Init: manifold.Random}
	want, size := fit(gputest.CPU(t), t, u, x), matrix.Of(x).Shape().Bytes()
	require.True(t, want.ApproximateNeighbors())
	limited := func(bytes int) context.Context {
		return memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), bytes))
	}
	contexts := map[string]context.Context{"no room for the codes": limited(size / 4)}
	if gputest.Thorough(t) {
		contexts["two devices"], contexts["no room for the rows"], contexts["little room"] = accel.WithDevices(gputest.GPU(t), 0, 0), limited(size), limited(5*size/2)
	}
	for name, ctx := range contexts {
		got := fit(ctx, t, u, x)
		assert.Equal(t, accel.GPU, got.Placement().Backend, name)
		requireSamePositions(t, want.Embedding(), got.Embedding(), name)
	}
}

func TestLargeFitUploadsOnceAndLeavesItsListsOnTheDevice(t *testing.T) {
	const k = 9
	x, profile := largeRows(t, 100), new(accel.Profile)
	shape := matrix.Of(x).Shape()
	embed(accel.WithProfile(gputest.GPU(t), profile), t, manifold.UMAP{Metric: data.Cosine, NNeighbors: k + 1, NEpochs: new(1), Init: manifold.PCA}, x)
	var uploads []string
	steps := map[string]accel.ProfileRow{}
	for _, step := range profile.Methods() {
		if steps[step.Method] = step; step.UploadBytes >= int64(shape.Bytes()) {
			uploads = append(uploads, step.Method)
		}
	}
	assert.Equal(t, []string{"UMAP.Embed (input)"}, uploads, profile.MethodTable())
	require.Equal(t, 1, steps["UMAP.Embed (finding neighbours)"].GPUCalls)
	assert.Less(t, steps["UMAP.Embed (finding neighbours)"].DownloadBytes, int64(shape.Rows*k))
}

func TestLargeEmbeddingOfADeviceMatrixStaysThere(t *testing.T) {
	x, u := largeRows(t, 20), manifold.UMAP{NNeighbors: 4, NEpochs: new(1), Init: manifold.Random}
	ctx := gputest.GPU(t)
	resident, err := data.ToDevice(ctx, x)
	require.NoError(t, err)
	defer func() { assert.NoError(t, resident.Close()) }()
	got, err := u.Embed(ctx, resident)
	require.NoError(t, err)
	defer func() { assert.NoError(t, got.Close()) }()
	assert.True(t, got.OnDevice())
	requireSamePositions(t, embed(gputest.CPU(t), t, u, x), got)
}

func TestLargeFitReportsItsStages(t *testing.T) {
	var stages []string
	var last data.Progress
	fit(gputest.CPU(t), t, manifold.UMAP{NNeighbors: 4, NEpochs: new(1)}, largeRows(t, 20), data.WithProgress(func(p data.Progress) {
		assert.True(t, p.Stage != last.Stage || p.Done > last.Done, p)
		stages, last = append(stages, p.Stage), p
	}))
	assert.Equal(t, []string{"clustering", "assigning", "calibrating", "neighbors", "spectral", "layout"}, slices.Compact(stages))
}

func TestLargeFitNamesABadValue(t *testing.T) {
	x := largeRows(t, 20)
	matrix.Of(x).OnHost().Float32s[7*20+3] = float32(math.NaN())
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		_, err := manifold.UMAP{}.Fit(ctx, x)
		var bad *data.ValueError
		require.ErrorAs(t, err, &bad)
		assert.Equal(t, []int{7, 3}, []int{bad.Row, bad.Col})
	})
}

func TestLargeFitFaults(t *testing.T) {
	if !gputest.Long() {
		t.Skip("a build has too many driver calls for a short run")
	}
	x, u := largeRows(t, 17), manifold.UMAP{NNeighbors: 2, NEpochs: new(1), Init: manifold.Random}
	faults.Suite{MaxPoints: 40, Call: func(ctx context.Context) (any, error) {
		model, err := u.Fit(ctx, x)
		if err != nil {
			return nil, err
		}
		return reference.Elements(model.Embedding()), nil
	}}.Run(t)
}
