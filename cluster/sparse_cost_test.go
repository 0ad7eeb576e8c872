package cluster_test

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
)

func TestSparseStepsAndQueriesDoNotCopyTheModel(t *testing.T) {
	const clusters, cols = 4, 1 << 19
	ctx, x := gputest.CPU(t), corpus{rows: 400, cols: cols, words: 20, seed: 5}.sparse()
	var model *cluster.MiniBatchKMeansModel
	fitSteps := func(passes int) int {
		settings := cluster.MiniBatchKMeans{NClusters: clusters, BatchSize: 20, MaxIter: passes, MaxNoImprovement: new(math.MaxInt)}
		return int(expect.Allocated(func() { model = fitBatches(ctx, t, settings, x) }))
	}
	few, many := fitSteps(2), fitSteps(12)
	require.Equal(t, 240, model.NSteps())
	require.Less(t, (many-few)/200, 8*cols/4, "bytes for a step")

	query := func() {
		labels, err := model.Predict(ctx, rowsFrom(x, 7, 1))
		require.NoError(t, err)
		require.Equal(t, model.Labels()[7:8], labels)
	}
	query()
	require.Less(t, int(expect.Allocated(query)), 1<<15, "bytes for a query")
}

func TestSparseStepsReuseTheirMemory(t *testing.T) {
	ctx, x := gputest.CPU(t), corpus{rows: 3000, cols: 1 << 15, words: 60, seed: 7}.sparse()
	input := matrix.Of(x).Shape().Bytes()

	iterate := func(count int) int {
		return int(expect.Allocated(func() {
			require.Equal(t, count, fit(ctx, t, cluster.KMeans{NClusters: 8, MaxIter: count, Tol: new(0.0)}, x).NIter())
		}))
	}
	require.Less(t, (iterate(12)-iterate(4))/8, input/4, "bytes for an iteration")

	draw := func(passes int) int {
		settings := cluster.MiniBatchKMeans{NClusters: 8, BatchSize: 500, MaxIter: passes, MaxNoImprovement: new(math.MaxInt)}
		return int(expect.Allocated(func() { fitBatches(ctx, t, settings, x) }))
	}
	require.Less(t, (draw(15)-draw(5))/10, input/4, "bytes for a pass of mini-batches")
}

func TestRanksOfSparseRowsSendLessThanTheModel(t *testing.T) {
	const clusters, cols = 5, 1 << 16
	ctx, x := gputest.CPU(t), corpus{rows: 90, cols: cols, words: 10, seed: 6, trait: "signed"}.sparse()
	settings, starts := cluster.KMeans{NClusters: clusters, MaxIter: 2}, []int{0, 1, 50, 90}
	want, world := fit(ctx, t, settings, x), testranks.New(t, 3)
	models := make([]*cluster.KMeansModel, 3)
	require.NoError(t, errors.Join(world.Run(func(c data.Communicator) (err error) {
		rank := c.Rank()
		models[rank], err = settings.Fit(ctx, rowsFrom(x, starts[rank], starts[rank+1]-starts[rank]), data.WithCommunicator(c))
		return err
	})...))
	for rank, model := range models {
		require.Equal(t, summary(want)[0], summary(model)[0])
		require.Equal(t, want.Labels()[starts[rank]:starts[rank+1]], model.Labels())
		sent := 0
		for _, collective := range world.Traffic[rank] {
			sent += collective.Bytes
		}
		require.Less(t, sent, 8*clusters*cols)
	}
}
