package neighbors_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/memres"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// topics returns rows that an index suits.
func topics(t *testing.T, seed uint64, rows, cols int) *data.Matrix {
	return matrix(t, cols, recalltest.Embeddings(seed, rows, cols, 3, 7).Float32s...)
}

func fitApproximately(ctx context.Context, t *testing.T, settings neighbors.NearestNeighbors, x *data.Matrix) *neighbors.NearestNeighborsModel {
	t.Helper()
	model := fit(ctx, t, settings, x)
	encoded, err := model.MarshalBinary()
	require.NoError(t, err)
	require.Contains(t, string(encoded), "index_lists", "the model searches exactly")
	return model
}

func TestApproximateAnswersDoNotDependOnTheBackEndOrOnWhereTheRowsAreSmall(t *testing.T) {
	recalltest.SmallBuilds(t)
	cpu, gpu := gputest.CPU(t), gputest.GPU(t)
	x, queries := topics(t, 1, 400, 17), topics(t, 2, 9, 17)
	onDevice, err := data.ToDevice(gpu, x)
	require.NoError(t, err)
	closeLater(t, onDevice)
	all := []neighbors.NearestNeighbors{
		{Recall: 0.8, Metric: data.Cosine}, {Recall: 0.8, Compress: true}, {Recall: 0.7, Metric: data.InnerProduct, NNeighbors: 10},
	}
	if !gputest.Thorough(t) {
		all = all[:1]
	}
	for _, settings := range all {
		model := fitApproximately(cpu, t, settings, x)
		want := kNeighbors(cpu, t, model, queries, 0)
		assert.Equal(t, want, kNeighbors(gpu, t, model, queries, 0))

		if gputest.Thorough(t) {
			assert.Equal(t, want, kNeighbors(cpu, t, fitApproximately(accel.WithDevices(gpu, 0, 0), t, settings, x), queries, 0))
			assert.Equal(t, want, kNeighbors(cpu, t, fitApproximately(gpu, t, settings, onDevice), queries, 0))
		}

		kept, err := model.Index(gpu)
		require.NoError(t, err)
		uncopied, err := settings.Index(gpu, onDevice)
		require.NoError(t, err)
		for _, index := range []*neighbors.Index{kept, uncopied} {
			assert.Equal(t, accel.GPU, index.Placement().Backend)
			assert.Equal(t, model.MeasuredRecall(), index.MeasuredRecall())
			assert.Equal(t, want, kNeighbors(gpu, t, index, queries, 0))
			assert.Equal(t, want, kNeighbors(cpu, t, index, queries, 0))
			assert.NoError(t, index.Close())
		}
	}
}

func TestAnApproximateIndexSearchesExactlyForWhatItCannotServe(t *testing.T) {
	recalltest.SmallBuilds(t)
	cpu, x, queries := gputest.CPU(t), topics(t, 1, 400, 17), topics(t, 2, 3, 17)
	exact, model := fit(cpu, t, neighbors.NearestNeighbors{}, x), fitApproximately(cpu, t, neighbors.NearestNeighbors{Recall: 0.8}, x)
	within, err := exact.RadiusNeighbors(cpu, queries, 40)
	require.NoError(t, err)
	require.NotEmpty(t, within.Indices)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		index, err := model.Index(ctx)
		require.NoError(t, err)
		closeLater(t, index)
		assert.Equal(t, kNeighbors(cpu, t, exact, queries, 101), kNeighbors(ctx, t, index, queries, 101))
		got, err := index.RadiusNeighbors(ctx, queries, 40)
		require.NoError(t, err)
		assert.Equal(t, within, got)
	})
}

func TestApproximateNeighborsOfTheTrainingRowsHaveExactDistances(t *testing.T) {
	recalltest.SmallBuilds(t)
	ctx, x := gputest.CPU(t), topics(t, 1, 400, 17)
	found, err := fitApproximately(ctx, t, neighbors.NearestNeighbors{Recall: 0.8}, x).TrainingKNeighbors(ctx, 0)
	require.NoError(t, err)
	all, err := fit(ctx, t, neighbors.NearestNeighbors{}, x).TrainingKNeighbors(ctx, 399)
	require.NoError(t, err)
	hits := 0
	for row := range 400 {
		indices, distances := found.Row(row)
		ranked, exact := all.Row(row)
		require.Len(t, indices, 5)
		require.NotContains(t, indices, row)
		require.True(t, slices.IsSorted(distances))
		for i, index := range indices {
			rank := slices.Index(ranked, index)
			require.Equal(t, exact[rank], distances[i])
			if rank < 5 {
				hits++
			}
		}
	}
	assert.Greater(t, hits, 1500)
	assert.Less(t, hits, 2000, "the search was exact")
}

func TestACompressedIndexServesRowsOfFourTimesTheMemory(t *testing.T) {
	cpu, gpu := gputest.CPU(t), gputest.GPU(t)
	rows, cols := 200_000, 128
	if !gputest.Large(t) {
		if !gputest.Long() {
			t.Skip("slow on the stand-in; set GPUACCEL_TEST_LONG")
		}
		recalltest.SmallBuilds(t)
		ivf.Limits.ListRows = 256
		rows, cols = 6000, 256
	}
	x, queries, settings := topics(t, 1, rows, cols), topics(t, 2, 50, cols), neighbors.NearestNeighbors{Recall: 0.95, Compress: true}
	model := fitApproximately(cpu, t, settings, x)
	gpu = memres.WithResource(gpu, memres.Limit(memres.Default(), rows*cols))
	index, err := settings.Index(gpu, x)
	require.NoError(t, err)
	closeLater(t, index)
	assert.Contains(t, index.Placement().Detail, "only the codes")
	assert.Equal(t, kNeighbors(cpu, t, model, queries, 0), kNeighbors(gpu, t, index, queries, 0))
}

func TestAGPUThatHasRoomOnlyForTheCodesGivesTheSameAnswers(t *testing.T) {
	recalltest.SmallBuilds(t)
	cpu, x := gputest.CPU(t), topics(t, 1, 300, 128)
	model := fitApproximately(cpu, t, neighbors.NearestNeighbors{Recall: 0.8, Compress: true}, x)
	gpu := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 300*128*4))
	index, err := model.Index(gpu)
	require.NoError(t, err)
	closeLater(t, index)
	assert.Contains(t, index.Placement().Detail, "only the codes")
	queries := topics(t, 2, 40, 128)
	assert.Equal(t, kNeighbors(cpu, t, model, queries, 0), kNeighbors(gpu, t, index, queries, 0))
	if gputest.Thorough(t) {
		want, err := model.TrainingKNeighbors(cpu, 0)
		require.NoError(t, err)
		got, err := index.TrainingKNeighbors(gpu, 0)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestASavedApproximateModelAnswersTheSame(t *testing.T) {
	recalltest.SmallBuilds(t)
	ctx, queries := gputest.CPU(t), topics(t, 2, 50, 17)
	model := fitApproximately(ctx, t, neighbors.NearestNeighbors{Recall: 0.8, Compress: true, Metric: data.Cosine}, topics(t, 1, 400, 17))
	encoded, err := model.MarshalBinary()
	require.NoError(t, err)
	loaded := new(neighbors.NearestNeighborsModel)
	require.NoError(t, loaded.UnmarshalBinary(encoded))
	assert.Equal(t, model.Settings(), loaded.Settings())
	assert.Equal(t, model.MeasuredRecall(), loaded.MeasuredRecall())
	assert.Equal(t, kNeighbors(ctx, t, model, queries, 7), kNeighbors(ctx, t, loaded, queries, 7))
	again, err := loaded.MarshalBinary()
	require.NoError(t, err)
	assert.Equal(t, encoded, again)
}

func TestRowsThatCannotGainFromAnIndexAreSearchedExactly(t *testing.T) {
	recalltest.SmallBuilds(t)
	ctx := gputest.CPU(t)
	for name, x := range map[string]*data.Matrix{
		"few": topics(t, 1, 200, 17), "narrow": topics(t, 1, 400, 8), "unclustered": matrix(t, 64, normal(1, 400*64)...),
		"equal": matrix(t, 17, make([]float32, 400*17)...),
	} {
		model := fit(ctx, t, neighbors.NearestNeighbors{Recall: 0.95}, x)
		assert.Equal(t, 1.0, model.MeasuredRecall(), name)
		assert.Equal(t, kNeighbors(ctx, t, fit(ctx, t, neighbors.NearestNeighbors{}, x), x, 0), kNeighbors(ctx, t, model, x, 0), name)
	}
	assert.Zero(t, new(neighbors.NearestNeighborsModel).MeasuredRecall())
	assert.Zero(t, new(neighbors.Index).MeasuredRecall())
}

func TestBadSettingsAndValuesOfAnApproximateSearchAreNamed(t *testing.T) {
	recalltest.SmallBuilds(t)
	values := recalltest.Embeddings(1, 400, 17, 3, 7).Float32s
	for cause, settings := range map[string]neighbors.NearestNeighbors{
		"Recall is 95": {Recall: 95}, "Recall is NaN": {Recall: math.NaN()}, "Manhattan": {Recall: 0.9, Metric: data.Manhattan}, "unless Recall is set": {Compress: true},
	} {
		_, err := settings.Fit(t.Context(), matrix(t, 17, values...))
		expect.Invalid(t, err, cause)
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		bad := slices.Clone(values)
		for row := 123; row < 140; row++ { // so that k-means samples one
			bad[row*17+5] = float32(math.Inf(1))
		}
		_, err := neighbors.NearestNeighbors{Recall: 0.8, Metric: data.Cosine}.Index(ctx, matrix(t, 17, bad...))
		assert.ErrorContains(t, err, (&data.ValueError{Input: "X", Row: 123, Col: 5, Value: math.Inf(1)}).Error())
	})
}

func TestFaultsInAnApproximateSearch(t *testing.T) {
	recalltest.SmallBuilds(t)
	x, queries, settings := topics(t, 1, 256, 17), topics(t, 2, 3, 17), neighbors.NearestNeighbors{Recall: 0.8, Metric: data.Cosine}
	model := fitApproximately(gputest.CPU(t), t, settings, x)
	search := func(open func(context.Context) (*neighbors.Index, error)) faults.Call {
		return func(ctx context.Context) (any, error) {
			index, err := open(ctx)
			if err != nil {
				return nil, err
			}
			found, err := index.KNeighbors(ctx, queries, 0)
			return found, errors.Join(err, index.Close())
		}
	}
	if !gputest.Long() {
		faults.Suite{Call: search(model.Index), MaxPoints: 6}.Run(t)
		return
	}
	t.Run("kept", faults.Suite{Call: search(model.Index), MaxPoints: 100}.Run)
	t.Run("derived", faults.Suite{Call: func(ctx context.Context) (any, error) { return model.KNeighbors(ctx, queries, 0) }}.Run)
	t.Run("built", faults.Suite{Call: search(func(ctx context.Context) (*neighbors.Index, error) { return settings.Index(ctx, x) }), MaxPoints: 12}.Run)
	compressed := fitApproximately(gputest.CPU(t), t, neighbors.NearestNeighbors{Recall: 0.8, Compress: true}, topics(t, 1, 300, 128))
	queries = topics(t, 2, 20, 128)
	t.Run("only the codes", faults.Suite{Call: search(compressed.Index), Limit: 300 * 128 * 4, MaxPoints: 20}.Run)
}
