package neighbors_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func TestQueriesOnAnotherGPUAreCopiedToTheIndex(t *testing.T) {
	for name, c := range map[string]struct {
		settings   neighbors.NearestNeighbors
		rows, cols int
	}{
		"exact":       {neighbors.NearestNeighbors{}, 200, 24},
		"few columns": {neighbors.NearestNeighbors{}, 200, 2},
		"approximate": {neighbors.NearestNeighbors{Recall: 0.8}, 300, 16},
	} {
		t.Run(name, func(t *testing.T) {
			driver, ctx := gputest.StandIn(t, standin.Ordinary), gputest.GPU(t)
			model, queries := fit(gputest.CPU(t), t, c.settings, topics(t, 1, c.rows, c.cols)), topics(t, 2, 9, c.cols)
			index, err := model.Index(ctx)
			require.NoError(t, err)
			closeLater(t, index)
			far, err := data.ToDevice(accel.WithDevice(ctx, 1), queries)
			require.NoError(t, err)
			closeLater(t, far)

			nearest := kNeighbors(gputest.CPU(t), t, model, queries, 3)
			assert.Equal(t, nearest, kNeighbors(ctx, t, index, far, 3))
			assert.EqualValues(t, 4*9*c.cols, driver.Counts().Direct)
			want, err := model.RadiusNeighbors(gputest.CPU(t), queries, nearest.Distances[2])
			require.NoError(t, err)
			got, err := index.RadiusNeighbors(ctx, far, nearest.Distances[2])
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestSparseQueriesOnAnotherGPUAreCopiedToTheIndex(t *testing.T) {
	driver, ctx := gputest.StandIn(t, standin.Ordinary), gputest.GPU(t)
	x, err := data.FromCSR(4, 5, []int{0, 2, 2, 3, 5}, []int{0, 4, 4, 1, 3}, []float32{1, 2, 3, 4, 5})
	require.NoError(t, err)
	model := fit(gputest.CPU(t), t, neighbors.NearestNeighbors{NNeighbors: 2}, x)
	index, err := model.Index(ctx)
	require.NoError(t, err)
	closeLater(t, index)
	far, err := data.ToDevice(accel.WithDevice(ctx, 1), x)
	require.NoError(t, err)
	closeLater(t, far)
	assert.Equal(t, kNeighbors(gputest.CPU(t), t, model, x, 2), kNeighbors(ctx, t, index, far, 2))
	assert.Positive(t, driver.Counts().Direct)
}

func TestQueriesThatDoNotFitBesideTheIndexGoThroughTheHost(t *testing.T) {
	driver := gputest.StandIn(t, standin.With(standin.Device{Memory: 1 << 19, Capability: 89}, standin.Ordinary.Devices[1]))
	ctx, queries := gputest.GPU(t), topics(t, 2, 300, 256)
	model := fit(gputest.CPU(t), t, neighbors.NearestNeighbors{}, topics(t, 1, 20, 256))
	index, err := model.Index(ctx)
	require.NoError(t, err)
	closeLater(t, index)
	far, err := data.ToDevice(accel.WithDevice(ctx, 1), queries)
	require.NoError(t, err)
	closeLater(t, far)
	assert.Equal(t, kNeighbors(gputest.CPU(t), t, model, queries, 2), kNeighbors(ctx, t, index, far, 2))
	assert.Zero(t, driver.Counts().Direct)
}

func TestACollectionTakesQueriesFromAnotherGPU(t *testing.T) {
	smallSegments(t)
	gputest.StandIn(t, standin.Ordinary)
	ctx, queries := gputest.GPU(t), topics(t, 2, 5, 8)
	c, err := neighbors.NewCollection[int](neighbors.NearestNeighbors{}, 8)
	require.NoError(t, err)
	closeLater(t, c)
	require.NoError(t, c.PutBatch(ctx, count(0, 200), topics(t, 1, 200, 8)))
	require.NoError(t, c.Wait(ctx))
	far, err := data.ToDevice(accel.WithDevice(ctx, 1), queries)
	require.NoError(t, err)
	closeLater(t, far)
	for _, filter := range []*neighbors.Filter[int]{nil, neighbors.FilterIDs(count(5, 6)...), neighbors.FilterIDs(count(0, 150)...)} {
		want, err := c.SearchBatch(gputest.CPU(t), queries, 3, filter)
		require.NoError(t, err)
		got, err := c.SearchBatch(ctx, far, 3, filter)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
