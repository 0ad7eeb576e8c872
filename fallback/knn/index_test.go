package knn

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/internal/testing/testsearch"
)

// checkSearch compares both kinds of search with their definitions. Nil queries are the index's own rows.
func checkSearch(t require.TestingT, index ops.Index, queries *matrix.Storage, keys [][]float64, k int, limit float64) {
	nearest, err := index.Nearest(queries, k)
	require.NoError(t, err)
	want := testsearch.Find(keys, queries == nil, k, math.Inf(1))
	require.Equal(t, want.Rows, nearest.Rows, "the %d nearest", k)
	approx.Slices(t, want.Keys, nearest.Keys, approx.Tolerance{}, "keys of the %d nearest", k)

	within, err := index.Within(queries, limit)
	require.NoError(t, err)
	want = testsearch.Find(keys, queries == nil, math.MaxInt, limit)
	require.Equal(t, want.Ends, within.Ends, "within %v", limit)
	require.Equal(t, append([]int32{}, want.Rows...), within.Rows, "within %v", limit)
	approx.Slices(t, want.Keys, within.Keys, approx.Tolerance{}, "keys within %v", limit)
}

func TestSearchIsExactWithEveryTreeAndFilter(t *testing.T) {
	ctx := t.Context()
	gputest.Check(t, 100, func(t *rapid.T) {
		rows := testrows.Hostile(t, 200)
		if size := rapid.SampledFrom([]float64{1, 1, 1, 1e-120, 1e100}).Draw(t, "size"); size != 1 {
			for _, row := range rows {
				for col := range row {
					row[col] *= size
				}
			}
		}
		metric, isFloat32 := ops.Metric(rapid.IntRange(0, 3).Draw(t, "metric")), rapid.Bool().Draw(t, "float32")
		isFloat32 = isFloat32 && math.Abs(slices.Max(slices.Concat(rows...)))+math.Abs(slices.Min(slices.Concat(rows...))) < 1e38
		host, cols := matrix.Of(reference.InPrecision(t, rows, isFloat32)).OnHost(), len(rows[0])
		queryRows, queries, most := host, (*matrix.Storage)(nil), host.Rows-1
		if most == 0 || rapid.Bool().Draw(t, "new rows") {
			values := slices.Concat(testrows.Centers(t, rows, 30), make([]float64, cols))
			queryRows, most = matrix.HostOf(len(values)/cols, cols, cols, values), host.Rows
			queries = matrix.OnHost(queryRows)
		}
		if valid.Check("X", queryRows) != nil {
			return
		}
		keys, k := testsearch.Keys(host, queryRows, metric), rapid.IntRange(1, most).Draw(t, "k")
		limit := rapid.SampledFrom(keys[0]).Draw(t, "limit")
		p, err := Prepare(ctx, matrix.OnHost(host), metric)
		require.NoError(t, err)
		checkSearch(t, p.Index(ctx), queries, keys, k, limit)
		exact, err := distance.NewKeys(ctx, host, metric)
		require.NoError(t, err)
		for _, kernel := range simd.Filters() {
			p = &Prepared{host: host, metric: metric}
			p.balls, err = newBallTree(ctx, exact, kernel, rapid.SampledFrom([]int{1, 4, leastCrowd}).Draw(t, "least crowd"))
			require.NoError(t, err)
			checkSearch(t, p.Index(ctx), queries, keys, k, limit)
		}
		if flat := findSubspace(&exact, math.Inf(1)); flat != nil {
			p = &Prepared{host: host, metric: metric, subspace: flat}
			p.tree, err = flat.tree(ctx)
			require.NoError(t, err)
			checkSearch(t, p.Index(ctx), queries, keys, k, limit)
		}
	})
}

func gridRows(random *rand.Rand, n, cols int) matrix.Host {
	values := make([]float32, n*cols)
	for i := range values {
		values[i] = float32(math.Round(4 * random.NormFloat64()))
	}
	return matrix.HostOf(n, cols, cols, values)
}

func TestFewQueriesOfManyRows(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	random := rand.New(rand.NewPCG(1, 1))
	for _, cols := range []int{3, 40} {
		host, queryRows := gridRows(random, 40001, cols), gridRows(random, 3, cols)
		for metric := range ops.Metric(4) {
			p, err := Prepare(t.Context(), matrix.OnHost(host), metric)
			require.NoError(t, err)
			if cols == 40 {
				assert.GreaterOrEqual(t, (&index{Prepared: p}).partsFor(3, 70), 2, "parts")
			}
			keys := testsearch.Keys(host, queryRows, metric)
			checkSearch(t, p.Index(t.Context()), matrix.OnHost(queryRows), keys, 70, slices.Min(keys[0][:100]))
		}
	}
}

type countingCollector struct {
	nearest
	offers *int
}

func (c *countingCollector) Offer(row int32, key float64) {
	*c.offers++
	c.nearest.Offer(row, key)
}

func TestCopiesOfOneRowDoNotMakeATreeQuadratic(t *testing.T) {
	const n, k = 100000, 4
	values := make([]float32, 2*n)
	for i := 0; i < len(values); i += 6 {
		values[i] = 1
	}
	p, err := Prepare(t.Context(), matrix.OnHost(matrix.HostOf(n, 2, 2, values)), ops.Euclidean)
	require.NoError(t, err)
	own := countingCollector{offers: new(0)}
	walk := kdtree.Walk{Tree: p.tree, Collector: &own, Bound: own.begin(hits{make([]int32, k), make([]float64, k)}, ops.NoComponent)}
	walk.Run()
	assert.Equal(t, []int32{1, 2, 4, 5}, own.best.rows)
	assert.LessOrEqual(t, *own.offers, 100)
}
