package fallback

import (
	"math/rand/v2"
	"slices"
	"testing"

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
	asked := host.Slice(n-3, 3)
	for _, kernel := range simd.Filters() {
		for _, metric := range []ops.Metric{ops.Euclidean, ops.Cosine, ops.InnerProduct, ops.Manhattan} {
			panels, err := newPanels(t.Context(), host, metric, kernel)
			if err != nil {
				t.Fatal(err)
			}
			p, keys := &Prepared{host: host, metric: metric, panels: panels}, testsearch.Keys(host, asked, metric)
			checkSearch(t, p.Index(t.Context()), matrix.OnHost(asked), keys, k, slices.Sorted(slices.Values(keys[0]))[n-300])

			scan, own := p.scanner(), new(nearest)
			q, before := scan.add(own, own.begin(found{make([]int32, k), make([]float64, k)}, ops.NoComponent)), scan.measured
			q.directed = ops.Prepare(q.values, &asked, 0, metric)
			if scan.run(t.Context(), nil, 0, n); metric == ops.Euclidean && scan.measured-before > n/8 {
				t.Errorf("%d of %d rows were measured", scan.measured-before, n)
			}
		}
	}
}
