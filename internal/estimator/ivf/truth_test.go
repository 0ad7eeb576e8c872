package ivf_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
)

func toBits(h matrix.Host) {
	for i, v := range h.Float32s {
		h.Float32s[i] = float32(1 - math.Float32bits(v)>>31)
	}
}

// Many rows tie in these. Queries that are copies get more than was asked, so only a shortfall fails.
func TestTheRecallHoldsAmongTies(t *testing.T) {
	gputest.RequireThorough(t)
	ctx, size := atScale(t)
	for name, c := range map[string]struct {
		metric ops.Metric
		edit   func(matrix.Host)
	}{
		"a third of the rows and queries are copies of twenty": {ops.Euclidean, func(h matrix.Host) {
			copied := recalltest.Embeddings(3, 20, h.Cols, 5, 19)
			for i := 0; i < h.Rows; i += 3 {
				copy(row(h, i), row(copied, i%20))
			}
		}},
		"a row of bits has the same product with itself as with any superset": {ops.InnerProduct, toBits},
		"a query's copies may be in a list that it does not probe": {ops.InnerProduct, func(h matrix.Host) {
			for i, v := range h.Float32s {
				h.Float32s[i] = float32(math.Copysign(1, float64(v)))
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			rows, queries := recalltest.Embeddings(1, size/2, 20, 5, 19), recalltest.Embeddings(2, 2000, 20, 5, 19)
			c.edit(rows)
			c.edit(queries)
			corpus := keep(ctx, t, rows, ivf.Settings{Recall: 0.96, K: 5, Metric: c.metric})
			exact := nearest(ctx, t, backend.NewCorpus(matrix.OnHost(rows), c.metric), wrap(queries), 5)
			recall := recalltest.Recall(exact, nearest(ctx, t, corpus, wrap(queries), 5))
			t.Logf("measured %.4f, and new queries got %.4f", corpus.File().MeasuredRecall(5), recall)
			assert.GreaterOrEqual(t, recall, max(0.96, corpus.File().MeasuredRecall(5))-0.01)
		})
	}
}

func TestCopiesAreToldFromTiesOnADeviceToo(t *testing.T) {
	recalltest.SmallBuilds(t)
	rows, settings := recalltest.Embeddings(1, 400, 24, 3, 7), ivf.Settings{Recall: 0.7, K: 5, Metric: ops.InnerProduct}
	toBits(rows)
	gpu := gputest.GPU(t)
	onDevice, err := data.ToDevice(gpu, wrap(rows))
	require.NoError(t, err)
	file, _, err := ivf.Build(gpu, "test", onDevice, settings)
	require.NoError(t, err)
	require.NoError(t, onDevice.Close())
	assert.Equal(t, keep(gputest.CPU(t), t, rows, settings).File(), file)
}
