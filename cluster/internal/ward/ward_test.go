package ward_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/cluster/internal/ward"
	"github.com/gpuaccel/gpuaccel/fallback/hierarchy"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

type counted struct {
	ops.WardSearch
	searches, queries int
}

func (c *counted) Nearest(lists []ops.Candidates, live, queries []int32) error {
	c.searches, c.queries = c.searches+1, c.queries+len(queries)
	return c.WardSearch.Nearest(lists, live, queries)
}

// A search from each cluster after every round would take cubic time on most of these.
func TestSearchesAreFew(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	onDiagonal := func(length func(row int) int) func(row, col int) float64 {
		return func(row, col int) float64 { return map[int]float64{row: float64(length(row))}[col] }
	}
	for name, c := range map[string]struct {
		rows, cols              int
		value                   func(row, col int) float64
		searches, queriesPerRow int
	}{
		"normal":          {1000, 32, func(_, _ int) float64 { return random.NormFloat64() }, 40, 4},
		"growing gaps":    {5000, 1, func(row, _ int) float64 { return float64(row * row) }, 10, 2},
		"a grid":          {4900, 2, func(row, col int) float64 { return float64([]int{row / 70, row % 70}[col]) }, 25, 2},
		"copies":          {5000, 2, func(row, _ int) float64 { return float64(row % 5) }, 1, 1},
		"a simplex":       {200, 200, onDiagonal(func(int) int { return 1 }), 40, 6},
		"a hub":           {200, 200, onDiagonal(func(row int) int { return min(row, 1) }), 100, 2},
		"growing lengths": {400, 400, onDiagonal(func(row int) int { return 1000 + row }), 150, 22},
	} {
		values := make([]float64, c.rows*c.cols)
		for i := range values {
			values[i] = c.value(i/c.cols, i%c.cols)
		}
		search := new(counted)
		merges, err := ward.Merges(t.Context(), ops.Ward{Rows: matrix.HostOf(c.rows, c.cols, c.cols, values), Open: func(k *ops.Centroids, team *parallel.Team) ops.WardSearch {
			search.WardSearch = hierarchy.OpenWard(t.Context(), k, team)
			return search
		}}, func(int) {})
		require.NoError(t, err)
		assert.Len(t, merges, c.rows-1, name)
		assert.LessOrEqual(t, search.searches, c.searches, name)
		assert.LessOrEqual(t, search.queries, c.queriesPerRow*c.rows, name)
	}
}
