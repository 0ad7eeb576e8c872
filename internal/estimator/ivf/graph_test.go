package ivf_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
)

func listsOf(ctx context.Context, t *testing.T, x *data.Matrix, graph *backend.FoundGraph) (found ops.Neighbors) {
	_, err := backend.Run(ctx, backend.Local("Test", x, dispatch.Work{}), graph.Op(), func(g ops.KNNGraph) error {
		lists, _, err := g.Search(ops.KNNRequest{})
		if err == nil {
			found, err = lists.OnHost()
		}
		return err
	})
	require.NoError(t, err)
	return found
}

func TestGraphReachesItsRecallAndNumbersEachTopicTogether(t *testing.T) {
	const n, topics, k = 5000, 5, 10
	ctx, x := gputest.CPU(t), matrix.Wrap[data.Matrix](matrix.OnHost(recalltest.Embeddings(1, n, 24, 12, topics)))
	settings := ivf.Settings{Recall: 0.9, K: k}
	graph, _, err := ivf.Graph(ctx, "Test", x, settings)
	require.NoError(t, err)
	require.Nil(t, graph, "so few rows are searched exactly")

	recalltest.SmallGraphs(t)
	graph, numbers, err := ivf.Graph(ctx, "Test", x, settings)
	require.NoError(t, err)
	exact, err := backend.NewCorpus(matrix.Of(x), ops.Euclidean).NearestExactly(ctx, "Test", nil, k)
	require.NoError(t, err)
	assert.InDelta(t, 0.92, recalltest.Recall(exact, listsOf(ctx, t, x, graph)), 0.03)

	topicOf := slices.Repeat([]int{-1}, n)
	for row, vertex := range numbers {
		topicOf[vertex] = row % topics
	}
	assert.NotContains(t, topicOf, -1, "the numbers are no permutation")
	assert.Len(t, slices.Compact(topicOf), topics)
}

func TestGraphGivesExactNeighborsToRowsWithTooFewHits(t *testing.T) {
	const n, k = 300, 15
	recalltest.SmallBuilds(t)
	cpu, x := gputest.CPU(t), matrix.Wrap[data.Matrix](matrix.OnHost(recalltest.Embeddings(1, n, 20, 4, 8)))
	file, _, err := ivf.Build(cpu, "Test", x, ivf.Settings{Recall: 0.5, K: 1})
	require.NoError(t, err)
	corpus := backend.NewCorpus(matrix.Of(x), ops.Euclidean).WithFile(file)
	oneList := ops.Probe{K: k, Candidates: 2 * k, Budget: 1, Scope: file.NewScope(nil)}
	want, err := corpus.Probe(cpu, "Test", nil, oneList)
	require.NoError(t, err)
	exact, err := corpus.NearestExactly(cpu, "Test", nil, k)
	require.NoError(t, err)
	short := 0
	for first := 0; first < n*k; first += k {
		if want.Rows[first+k-1] < 0 {
			copy(want.Rows[first:][:k], exact.Rows[first:])
			copy(want.Keys[first:][:k], exact.Keys[first:])
			short++
		}
	}
	require.True(t, short > 0 && short < n, short)

	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		kept, _, err := corpus.Keep(ctx, "Test")
		require.NoError(t, err)
		graph, err := kept.FindGraph(ctx, "Test", oneList)
		require.NoError(t, err)
		require.NoError(t, kept.Close())
		assert.Equal(t, want, listsOf(ctx, t, x, graph))
		assert.Equal(t, want, listsOf(cpu, t, x, graph), "after a fallback to the CPU")
		require.NoError(t, graph.Close())
	})
}
