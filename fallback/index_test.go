package fallback

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/internal/testing/testsearch"
)

type failer interface{ Fatalf(string, ...any) }

// checkSearch holds both kinds of search to the definitions. Nil queries are the index's own rows.
func checkSearch(t failer, index ops.Index, queries *matrix.Storage, keys [][]float64, k int, limit float64) {
	nearest, err := index.Nearest(queries, k)
	want := testsearch.Find(keys, queries == nil, k, math.Inf(1))
	if err != nil || !slices.Equal(nearest.Rows, want.Rows) || !slices.Equal(nearest.Keys, want.Keys) {
		t.Fatalf("the %d nearest are %v, with error %v; want %v", k, nearest, err, want)
	}
	within, err := index.Within(queries, limit)
	want = testsearch.Find(keys, queries == nil, math.MaxInt, limit)
	if err != nil || !slices.Equal(within.Ends, want.Ends) || !slices.Equal(within.Rows, want.Rows) || !slices.Equal(within.Keys, want.Keys) {
		t.Fatalf("within %v are %v, with error %v; want %v", limit, within, err, want)
	}
}

func TestSearchIsExactWithTheTreeAndEveryFilter(t *testing.T) {
	ctx := t.Context()
	gputest.Check(t, 300, func(t *rapid.T) {
		rows := testrows.Hostile(t, 200)
		if size := rapid.SampledFrom([]float64{1, 1, 1, 1e-120, 1e100}).Draw(t, "size"); size != 1 {
			for _, row := range rows {
				for col := range row {
					row[col] *= size
				}
			}
		}
		metric, single := ops.Metric(rapid.IntRange(0, 3).Draw(t, "metric")), rapid.Bool().Draw(t, "single")
		single = single && math.Abs(slices.Max(slices.Concat(rows...)))+math.Abs(slices.Min(slices.Concat(rows...))) < 1e38
		host, cols := matrix.Of(reference.InPrecision(t, rows, single)).OnHost(), len(rows[0])
		asked, queries, most := host, (*matrix.Storage)(nil), host.Rows-1
		if most == 0 || rapid.Bool().Draw(t, "new rows") {
			values := slices.Concat(testrows.Centers(t, rows, 30), make([]float64, cols))
			asked, most = matrix.HostOf(len(values)/cols, cols, cols, values), host.Rows
			queries = matrix.OnHost(asked)
		}
		if valid.Check("X", asked) != nil {
			return
		}
		keys, k := testsearch.Keys(host, asked, metric), rapid.IntRange(1, most).Draw(t, "k")
		limit := rapid.SampledFrom(keys[0]).Draw(t, "limit")
		p, err := Prepare(ctx, host, metric)
		if err != nil {
			t.Fatal(err)
		}
		checkSearch(t, p.Index(ctx), queries, keys, k, limit)
		for _, kernel := range simd.Filters() {
			p = &Prepared{host: host, metric: metric}
			if p.panels, err = newPanels(ctx, host, metric, kernel); err != nil {
				t.Fatal(err)
			}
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
		host, asked := gridRows(random, 40001, cols), gridRows(random, 3, cols)
		for metric := range ops.Metric(4) {
			p, err := Prepare(t.Context(), host, metric)
			if err != nil {
				t.Fatal(err)
			}
			if parts := (&index{Prepared: p}).partsFor(3, 70); cols == 40 && parts < 2 {
				t.Errorf("the rows are in %d parts", parts)
			}
			keys := testsearch.Keys(host, asked, metric)
			checkSearch(t, p.Index(t.Context()), matrix.OnHost(asked), keys, 70, slices.Min(keys[0][:100]))
		}
	}
}

type countingSeeker struct {
	nearest
	offers *int
}

func (c *countingSeeker) Offer(row int32, key float64) {
	*c.offers++
	c.nearest.Offer(row, key)
}

func TestCopiesOfOneRowDoNotMakeATreeQuadratic(t *testing.T) {
	const n, k = 100000, 4
	values := make([]float32, 2*n)
	for i := 0; i < len(values); i += 6 {
		values[i] = 1
	}
	p, err := Prepare(t.Context(), matrix.HostOf(n, 2, 2, values), ops.Euclidean)
	if err != nil {
		t.Fatal(err)
	}
	own := countingSeeker{offers: new(0)}
	walk := kdtree.Walk{Tree: p.tree, Seeker: &own, Reach: own.begin(found{make([]int32, k), make([]float64, k)}, ops.NoComponent)}
	walk.Run()
	if want := []int32{1, 2, 4, 5}; !slices.Equal(own.best.rows, want) || *own.offers > 100 {
		t.Errorf("found %v in %d offers, want %v", own.best.rows, *own.offers, want)
	}
}
