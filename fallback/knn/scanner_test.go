package knn

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/testsearch"
)

func TestSortedRowsDoNotDefeatTheFilter(t *testing.T) {
	const n, cols, k = 20011, 20, 5
	host := gridRows(rand.New(rand.NewPCG(1, 1)), n, cols)
	for row := range n {
		host.Float32s[row*cols] = float32(row) / 4
	}
	queryRows := host.Slice(n-3, 3)
	for _, kernel := range simd.Filters() {
		for _, metric := range []ops.Metric{ops.Euclidean, ops.Cosine, ops.InnerProduct, ops.Manhattan} {
			panels, err := distance.NewPanels(t.Context(), host, metric, kernel)
			require.NoError(t, err)
			p, keys := &Prepared{host: host, metric: metric, panels: panels}, testsearch.Keys(host, queryRows, metric)
			checkSearch(t, p.Index(t.Context()), matrix.OnHost(queryRows), keys, k, slices.Sorted(slices.Values(keys[0]))[n-300])

			scan, own := p.scanner(), new(nearest)
			q, before := scan.add(own, own.begin(hits{make([]int32, k), make([]float64, k)}, ops.NoComponent)), scan.measured
			q.Directed = ops.Prepare(q.Values, &queryRows, 0, metric)
			if scan.run(t.Context(), nil, 0, n); metric == ops.Euclidean {
				assert.LessOrEqual(t, scan.measured-before, n/8, "rows measured")
			}
		}
	}
}
