package knn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testsearch"
)

// changedRows draws standard normal rows, and changes each.
func changedRows(n, cols int, change func(i int, row []float64)) matrix.Host {
	random, h := rand.New(rand.NewPCG(1, 1)), matrix.NewHost(matrix.Shape{Rows: n, Cols: cols})
	for i := range n {
		row := h.Float64s[i*cols:][:cols]
		for col := range row {
			row[col] = random.NormFloat64()
		}
		change(i, row)
	}
	return h
}

func multiply(row []float64, factor float64) {
	for col := range row {
		row[col] *= factor
	}
}

func ballsOf(t testing.TB, host matrix.Host, metric ops.Metric) *Prepared {
	keys, err := distance.NewKeys(t.Context(), host, metric)
	require.NoError(t, err)
	p := &Prepared{host: host, metric: metric}
	p.balls, err = newBallTree(t.Context(), keys, simd.Filters()[0], leastCrowd)
	require.NoError(t, err)
	return p
}

// meanMeasured returns how many exact keys a scan evaluates for each query.
func meanMeasured(t *testing.T, p *Prepared, queries matrix.Host, k int) int {
	scan, own := p.scanner(), new(nearest)
	before := scan.measured
	for i := range queries.Rows {
		q := scan.add(own, own.begin(hits{make([]int32, k), make([]float64, k)}, ops.NoComponent))
		q.Directed = ops.Prepare(q.Values, &queries, i, p.metric)
		scan.run(t.Context(), scope{end: p.balls.places()})
	}
	return (scan.measured - before) / queries.Rows
}

func TestNoKindOfDataDefeatsTheFilter(t *testing.T) {
	const n, cols, k = 12011, 40, 5
	for name, change := range map[string]func(i int, row []float64){
		"normal":       func(int, []float64) {},
		"sorted":       func(i int, row []float64) { row[0] = float64(i) / 400 },
		"large units":  func(i int, row []float64) { row[0] = 1e5 * float64(i%5) },
		"tight groups": func(i int, row []float64) { row[i%9] += 1e4 },
		"signed zeros": func(i int, row []float64) { multiply(row, float64(i%2)) },
		"tight middle": func(i int, row []float64) { multiply(row, []float64{1, 1e-6}[i%2]) },
	} {
		t.Run(name, func(t *testing.T) {
			host := changedRows(n, cols, change)
			queries := host.Slice(n-12, 12)
			for _, metric := range gputest.QuickCases(1, ops.Euclidean, ops.Cosine, ops.Manhattan, ops.InnerProduct) {
				p, keys := ballsOf(t, host, metric), testsearch.Keys(host, queries, metric)
				checkSearch(t, p.Index(t.Context()), matrix.OnHost(queries), keys, k, slices.Sorted(slices.Values(keys[0]))[300])
				if metric == ops.Euclidean || metric == ops.Cosine {
					assert.Less(t, meanMeasured(t, p, queries, k), 200, "rows measured under %s", metric.Name())
				}
			}
		})
	}
}

func TestFarQueriesTellTheRowsOfACellApart(t *testing.T) {
	const n, cols = 5000, 40
	p := ballsOf(t, changedRows(n, cols, func(_ int, row []float64) { row[0] = 7 }), ops.Euclidean)
	assert.Len(t, p.balls.nodes, 1, "normal rows need no tree")
	assert.Less(t, meanMeasured(t, p, changedRows(5, cols, func(_ int, row []float64) { multiply(row, 1e4) }), 1), 100, "in any direction")
	assert.Less(t, meanMeasured(t, p, changedRows(5, cols, func(_ int, row []float64) { row[0] = 1e6 }), 1), 100, "along a constant column")
}

func TestTiesAmongIntegersAreRuledOutByRowNumber(t *testing.T) {
	const levels, k = 100, 300 // more than the rows that share a level with a query, so that all the rest tie
	twoHot := func(i int, row []float64) {
		clear(row)
		row[i%levels], row[levels+i/levels] = 1, 1
	}
	host := changedRows(levels*levels, 2*levels, twoHot)
	queries := changedRows(4, 2*levels, func(i int, row []float64) { twoHot(3001*i, row) })
	assert.Less(t, meanMeasured(t, ballsOf(t, host, ops.Euclidean), queries, k), host.Rows/4)

	for _, fraction := range []*float64{new(0.0), &queries.Float64s[7], &host.Float64s[len(host.Float64s)-2]} {
		*fraction += 0.01
		keys := testsearch.Keys(host, queries, ops.Euclidean)
		checkSearch(t, ballsOf(t, host, ops.Euclidean).Index(t.Context()), matrix.OnHost(queries), keys, k, 2)
	}
}

func TestCopiesAreLinkedInOrder(t *testing.T) {
	minusZero := math.Copysign(0, -1)
	host := matrix.HostOf(6, 2, 2, []float64{1, 0, 0, 0, 2, 0, 1, minusZero, minusZero, 0, 1, 0})
	for metric, want := range map[ops.Metric]struct{ distinct, next []int32 }{
		ops.Euclidean: {[]int32{0, 1, 2}, []int32{3, 4, kdtree.NoRow, 5, kdtree.NoRow, kdtree.NoRow}},
		ops.Cosine:    {[]int32{0, 1}, []int32{2, 4, 3, 5, kdtree.NoRow, kdtree.NoRow}},
	} {
		distinct, next, err := findCopies(t.Context(), &distance.Keys{Host: host, Metric: metric})
		require.NoError(t, err)
		assert.Equal(t, want.distinct, distinct)
		assert.Equal(t, copies(want.next), next)
	}
}

func TestOnlyFlatRowsOfManyColumnsGetAKDTree(t *testing.T) {
	const n, cols = 6000, 50
	plane := func(_ int, row []float64) {
		for col, a, b := 0, row[0], row[1]; col < cols; col++ {
			row[col] = 100 + a*math.Sin(float64(col)) + b*math.Cos(float64(2*col)) + 1e-5*row[col]
		}
	}
	for name, c := range map[string]struct {
		change func(int, []float64)
		flat   bool
	}{
		"plane":        {plane, true},
		"normal":       {func(int, []float64) {}, false},
		"tight groups": {func(i int, row []float64) { row[i%3] += 1e4 }, false},
		"many copies":  {func(i int, row []float64) { plane(i, row); multiply(row, float64(i%2)) }, false},
	} {
		host := changedRows(n, cols, c.change)
		queries := changedRows(8, cols, func(i int, row []float64) {
			if i%2 == 0 { // the others are far from the rows
				c.change(i, row)
			}
		})
		for _, metric := range []ops.Metric{ops.Euclidean, ops.Cosine} {
			p, err := Prepare(t.Context(), matrix.OnHost(host), metric)
			require.NoError(t, err)
			assert.Equal(t, c.flat, p.Tree() != nil, "%s under %s", name, metric.Name())
			keys := testsearch.Keys(host, queries, metric)
			checkSearch(t, p.Index(t.Context()), matrix.OnHost(queries), keys, 7, slices.Min(keys[0][100:200]))

			row := ops.Neighbors{K: 7, Rows: make([]int32, 7), Keys: make([]float64, 7)}
			NearestRow(p, queries.Float64s[:cols], row)
			assert.Equal(t, testsearch.Find(keys[:1], false, 7, math.Inf(1)).Rows, row.Rows)
		}
	}
}

func TestZeroRowsAmongFlatRowsAreAtRightAnglesToAll(t *testing.T) {
	const n, cols, k = 5000, 50, 3
	host := changedRows(n, cols, func(i int, row []float64) {
		for col, a, b := 0, row[0], row[1]; col < cols; col++ {
			row[col] = 3 + a*math.Sin(float64(col)) + b*math.Cos(float64(2*col))
		}
		if i%100 == 1 {
			clear(row)
		}
	})
	p, err := Prepare(t.Context(), matrix.OnHost(host), ops.Cosine)
	require.NoError(t, err)
	require.NotNil(t, p.subspace)
	got, err := p.Index(t.Context()).Nearest(nil, k)
	require.NoError(t, err)
	want := testsearch.Find(testsearch.Keys(host, host.Slice(0, 4), ops.Cosine), true, k, math.Inf(1))
	assert.Equal(t, want.Rows, got.Rows[:4*k])
	assert.Equal(t, []float64{1, 1, 1}, got.Keys[k:2*k])
}
