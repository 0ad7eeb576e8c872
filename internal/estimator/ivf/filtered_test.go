package ivf_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
)

func TestFilteredQueriesGetTheRecallThatWasAsked(t *testing.T) {
	const topics, recall, k = 49, 0.9, 10
	ctx, size := atScale(t)
	if !gputest.Thorough(t) {
		size *= 2 // or no filter would leave enough rows to gain
	}
	rows, queries := recalltest.Embeddings(1, size, 32, 6, topics), recalltest.Embeddings(2, 1000, 32, 6, topics)
	ofOneTopic, random := recalltest.Embeddings(2, 1000, 32, 6, 1), rand.New(rand.NewPCG(1, 1))
	corpus := keep(ctx, t, rows, ivf.Settings{Recall: recall, K: k, Filters: true})
	for name, c := range map[string]struct {
		allows  func(row int) bool
		queries matrix.Host
	}{
		"half, at random":            {func(int) bool { return random.IntN(2) == 0 }, queries},
		"half of the topics":         {func(r int) bool { return r%topics%2 == 0 }, queries},
		"one side of a plane":        {func(r int) bool { return row(rows, r)[0] > 0 }, queries},
		"all but the queries' topic": {func(r int) bool { return r%topics != 0 }, ofOneTopic},
	} {
		var listed []int
		allowed := make(ops.RowSet, (size+63)/64)
		for r := range size {
			if c.allows(r) {
				listed, allowed[r/64] = append(listed, r), allowed[r/64]|1<<(r%64)
			}
		}
		among, err := rows.Take(ctx, listed)
		require.NoError(t, err)
		probe, ok := corpus.File().Probe(k, corpus.File().NewScope(allowed))
		require.True(t, ok, name)
		assert.Equal(t, name != "half, at random", probe.Scope.IsUneven, name)
		found, err := corpus.Probe(ctx, "test", wrap(c.queries), probe)
		require.NoError(t, err)
		exact := nearest(ctx, t, backend.NewCorpus(matrix.OnHost(among), ops.Euclidean), wrap(c.queries), k)
		assert.GreaterOrEqual(t, recalltest.Recall(exact, found), recall-0.01, name)
	}
}
