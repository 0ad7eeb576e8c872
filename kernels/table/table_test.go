package table_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator/tabular"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/memres"
)

var nan = math.NaN()

// The columns of draw's rows.
const (
	normal = iota
	code
	instant
	nearZero
	empty
	unread
	cols
)

func draw(t *testing.T) [][]float64 {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([][]float64, 5000)
	if gputest.Large(t) {
		rows = make([][]float64, 300_000)
	}
	for i := range rows {
		tiny := float64(random.IntN(4001)-2000) * math.SmallestNonzeroFloat64
		if i%4 == 0 {
			tiny = math.Copysign(0, tiny)
		}
		rows[i] = []float64{1e6 + random.NormFloat64(), float64(random.IntN(7) * 2), (random.Float64() - 0.7) * 2e11, tiny, nan, math.Inf(1)}
		rows[i][random.IntN(empty+1)] = nan
	}
	return rows
}

// present returns an operand's values that are not missing, sorted.
func present(rows [][]float64, col int) (values []float64) {
	for _, row := range rows {
		if !math.IsNaN(row[col]) {
			values = append(values, row[col])
		}
	}
	slices.Sort(values)
	return values
}

// everywhere runs a check on the CPU, and on the GPU with the rows uploaded, resident, streamed and split.
func everywhere[T matrix.Float](t *testing.T, rows [][]T, check func(t *testing.T, table ops.Table) error) {
	host, err := data.FromRows(rows)
	require.NoError(t, err)
	run := func(ctx context.Context, t *testing.T, x *data.Matrix) {
		_, err := backend.Run(ctx, backend.Local("test", x, dispatch.Work{}), backend.Table(), func(table ops.Table) error { return check(t, table) })
		require.NoError(t, err)
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) { run(ctx, t, host) })
	t.Run("resident", func(t *testing.T) {
		x, err := data.ToDevice(gputest.GPU(t), host)
		require.NoError(t, err)
		defer x.Close()
		run(gputest.GPU(t), t, x)
	})
	t.Run("split", func(t *testing.T) { run(accel.WithDevices(gputest.GPU(t), 0, 0), t, host) })
	if size := matrix.Of(host).Shape().Bytes(); size > 200_000 {
		t.Run("streamed", func(t *testing.T) {
			wide := make([][]T, len(rows)) // so that a budget below the rows' size still has room for the results
			for i, row := range rows {
				wide[i] = slices.Concat(row, make([]T, 15*len(row)))
			}
			x, err := data.FromRows(wide)
			require.NoError(t, err)
			run(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 14*size)), t, x)
		})
	}
}

func TestStatisticsSkipMissingValuesAndRowsOfNoWeight(t *testing.T) {
	rows := draw(t)
	given := make([]float64, len(rows))
	for i := range given {
		given[i] = float64(i % 3)
	}
	weights, err := ops.NewWeights(given, len(rows))
	require.NoError(t, err)
	everywhere(t, rows, func(t *testing.T, table ops.Table) error {
		found, err := tabular.Describe(table, tabular.Columns(unread), weights)
		if err != nil {
			return err
		}
		for col := range nearZero {
			var repeated []float64
			for i, row := range rows {
				repeated = append(repeated, present(slices.Repeat([][]float64{row}, i%3), col)...)
			}
			var mean, variance float64
			for _, v := range repeated {
				mean += (v - repeated[0]) / float64(len(repeated))
			}
			for _, v := range repeated {
				variance += (v - repeated[0] - mean) * (v - repeated[0] - mean) / float64(len(repeated))
			}
			got := found[col]
			approx.Slices(t, []float64{repeated[0] + mean, variance}, []float64{got.Mean, got.Variance}, approx.Tolerance{Rel: 1e-11})
			assert.Equal(t, got.Mean, got.Mean+got.Residual, "the residual is below the mean's last place")
			got.Mean, got.Variance, got.Residual = 0, 0, 0
			assert.Equal(t, tabular.Statistics{
				Count: len(present(rows, col)), Weight: float64(len(repeated)), Min: slices.Min(repeated), Max: slices.Max(repeated), Whole: col == code,
			}, got)
		}
		assert.Zero(t, found[empty].Count)
		assert.True(t, math.IsNaN(found[empty].Mean))
		return nil
	})
}

func TestQuantilesAreThoseOfTheSortedValues(t *testing.T) {
	rows, fractions := draw(t), []float64{0, 0.25, 0.374, 0.5, 0.999, 1}
	everywhere(t, rows, func(t *testing.T, table ops.Table) error {
		found, err := tabular.Quantiles(table, tabular.Columns(unread), fractions...)
		if err != nil {
			return err
		}
		for col := range empty {
			sorted := present(rows, col)
			for i, fraction := range fractions {
				rank, share := math.Modf(fraction * float64(len(sorted)-1))
				below, above := sorted[int(rank)], sorted[int(math.Ceil(rank+share))]
				approx.Equal(t, below+share*(above-below), found[col][i], approx.Tolerance{Rel: 1e-15}, "column %d at %v", col, fraction)
			}
		}
		assert.True(t, math.IsNaN(found[empty][0]))
		return nil
	})
}

func TestDistinctCountsUpToItsLimit(t *testing.T) {
	rows := draw(t)
	intervals := []ops.Interval{{Operand: ops.Operand{Col: code}, Low: 2, High: 6}}
	for _, o := range tabular.Columns(unread) {
		intervals = append(intervals, o.Everything())
	}
	for _, limit := range []int{3, 6, 7, 4001} {
		everywhere(t, rows, func(t *testing.T, table ops.Table) error {
			found, err := table.Distinct(intervals, limit)
			for i := 0; err == nil && i < len(intervals); i++ {
				counts := map[float64]int{}
				for _, v := range present(rows, intervals[i].Col) {
					if intervals[i].Low <= v && v <= intervals[i].High {
						counts[v]++
					}
				}
				assert.Equal(t, ops.CountsOf(counts, limit), found[i], "interval %d, limit %d", i, limit)
			}
			return err
		})
	}
}

func TestDistinctCountsColumnsOfManyValues(t *testing.T) {
	random, rows, counts := rand.New(rand.NewPCG(3, 4)), make([][]float64, 24_000), map[float64]int{}
	for i := range rows {
		rows[i] = []float64{float64(random.IntN(20_000)-10_000) / 7}
		counts[rows[i][0]]++
	}
	everywhere(t, rows, func(t *testing.T, table ops.Table) error {
		found, err := table.Distinct([]ops.Interval{ops.Operand{}.Everything()}, len(rows))
		if err == nil {
			assert.Equal(t, ops.CountsOf(counts, len(rows)), found[0])
		}
		return err
	})
}

func TestTallyAddsTermsByGroupAndSlot(t *testing.T) {
	rows := draw(t)
	terms, keys, want := ops.Terms{Groups: 3, Width: 2}, ops.Keys{0, 2, 6}, make([]int64, 3*5*2)
	for i, row := range rows {
		terms.Group, terms.Values = append(terms.Group, int32(i%3)), append(terms.Values, 1, int64(-i)<<20)
		slot := slices.Index(keys, row[code])
		if math.IsNaN(row[code]) {
			slot = 3
		} else if slot < 0 {
			slot = 4
		}
		want[(i%3*5+slot)*2]++
		want[(i%3*5+slot)*2+1] += int64(-i) << 20
	}
	everywhere(t, rows, func(t *testing.T, table ops.Table) error {
		found, err := table.Tally([]ops.Binning{{Interval: ops.Operand{Col: code}.Everything(), Keys: keys}}, terms)
		if err == nil {
			assert.Equal(t, [][]int64{want}, found)
		}
		return err
	})
}

// mapped returns the bits of Map's result, with one spelling of NaN.
func mapped(t *testing.T, table ops.Table, features []ops.Feature, groups []int32) ([]uint64, error) {
	result, err := table.Map(features, groups)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	values, err := data.ToSlice[float64](t.Context(), matrix.Wrap[data.Matrix](result))
	return bitsOf(values), err
}

func bitsOf(values []float64) (bits []uint64) {
	for _, v := range values {
		if math.IsNaN(v) {
			v = nan
		}
		bits = append(bits, math.Float64bits(v))
	}
	return bits
}

func TestEachKindOfFeatureSmall(t *testing.T) {
	at := func(col int) ops.Operand { return ops.Operand{Col: col} }
	features := []ops.Feature{
		ops.Copy(at(0)),
		{Kind: ops.Scaled, Operand: at(0), Width: 1, Fill: 2, Origin: 1, Scale: 0.5, Offset: 10, Low: 9, High: 11},
		{Kind: ops.IsMissing, Operand: at(0), Width: 1},
		{Kind: ops.OneHot, Operand: at(0), Keys: ops.Keys{}, Table: []float64{-1, -1}},
		{Kind: ops.OneHot, Operand: at(0), Width: 2, Keys: ops.Keys{-7, 0}, Table: []float64{1, -1, 0, 1}},
		{Kind: ops.Lookup, Operand: at(1), Width: 2, Keys: ops.Keys{3}, Table: []float64{1, 2, 0, 0, nan, 4, 5, 6, 0, 0, 7, 8}},
		{Kind: ops.Product, Width: 1}, {Kind: ops.Product, Width: 1, Factors: []int{1, 1, 2}},
	}
	want := []float64{
		-7, 9, 0, 0, 1, 1, 2, 1, 18,
		nan, 10.5, 1, 1, 0, 5, 6, 1, -9,
		0, 9.5, 0, 0, 0, nan, 4, 1, 8,
		5, 11, 0, 0, 1, 7, 8, 1, 25,
	}
	everywhere(t, [][]float32{{-7, 3, 2}, {float32(nan), 3, -1}, {0, 4, 0.5}, {5, 5, 1}}, func(t *testing.T, table ops.Table) error {
		got, err := mapped(t, table, features, []int32{0, 1, 0, 1})
		assert.Equal(t, bitsOf(want), got)
		return err
	})
}

func TestAMarkerIsMissingInEveryPassSmall(t *testing.T) {
	const marker = -99.9 // which float32 rounds
	t.Run("float64", func(t *testing.T) {
		everywhere(t, [][]float64{{3}, {marker}, {nan}, {0}, {marker}}, skipsMarker(marker))
	})
	t.Run("float32", func(t *testing.T) {
		everywhere(t, [][]float32{{3}, {marker}, {float32(nan)}, {0}, {marker}}, skipsMarker(marker))
	})
}

func skipsMarker(marker float64) func(*testing.T, ops.Table) error {
	o := ops.Operand{Marked: true, Marker: marker}
	return func(t *testing.T, table ops.Table) error {
		summaries, err := table.Summarize([]ops.Operand{o}, nil, nil)
		require.NoError(t, err)
		assert.Equal(t, []ops.Summary{{Count: 2, Weight: 2, Sum: 3, Squares: 9, Max: 3}}, summaries)
		found, err := table.Distinct([]ops.Interval{o.Everything()}, 5)
		require.NoError(t, err)
		assert.Equal(t, []float64{0, 3}, found[0].Values)
		histograms, err := table.Tally([]ops.Binning{{Interval: o.Everything(), Keys: ops.Keys{3}}}, ops.Terms{})
		require.NoError(t, err)
		assert.Equal(t, [][]int64{{1, 3, 1}}, histograms)
		filled := ops.Copy(o)
		filled.Fill = 7
		got, err := mapped(t, table, []ops.Feature{filled, {Kind: ops.IsMissing, Operand: o, Width: 1}}, nil)
		assert.Equal(t, bitsOf([]float64{3, 0, 7, 1, 7, 1, 0, 0, 7, 1}), got)
		return err
	}
}

func TestTimesAreTakenApartAsTheCalendarDoes(t *testing.T) {
	rows := draw(t)
	for i, day := range []string{"2000-02-29", "1900-03-01", "1969-12-31", "2024-12-31", "0000-01-01", "2100-03-01"} {
		midnight, err := time.Parse(time.DateOnly, day)
		require.NoError(t, err)
		rows[2*i][instant], rows[2*i+1][instant] = float64(midnight.Unix()), float64(midnight.Unix())-0.25
	}
	var features []ops.Feature
	for part := ops.Year; part <= ops.Minute; part++ {
		features = append(features, ops.Copy(ops.Operand{Col: instant, Part: part}))
	}
	var want []float64
	for _, row := range rows {
		u := time.Unix(int64(math.Floor(row[instant])), 0).UTC()
		for _, part := range []int{u.Year(), int(u.Month()), u.Day(), (int(u.Weekday()) + 6) % 7, u.Hour(), u.Minute()} {
			want = append(want, float64(part)+0*row[instant])
		}
	}
	everywhere(t, rows, func(t *testing.T, table ops.Table) error {
		got, err := mapped(t, table, features, nil)
		assert.True(t, err != nil || slices.Equal(bitsOf(want), got))
		return err
	})
}

func TestTheFirstBadRowIsNamedSmall(t *testing.T) {
	rows := make([][]float32, 200)
	for i := range rows {
		rows[i] = []float32{1, 1, 1e30}
	}
	rows[150][0], rows[180][0], rows[130][1], rows[190][1] = float32(math.Inf(-1)), float32(math.Inf(1)), 2, 3
	everywhere(t, rows, func(t *testing.T, table ops.Table) error {
		infinity := &data.ValueError{Input: "X", Row: 150, Value: math.Inf(-1)}
		_, err := table.Summarize(tabular.Columns(2), nil, nil)
		assert.EqualError(t, err, infinity.Error())
		_, err = table.Map([]ops.Feature{ops.Copy(ops.Operand{})}, nil)
		assert.EqualError(t, err, infinity.Error())

		dropped := ops.Feature{Kind: ops.OneHot, Operand: ops.Operand{Col: 1}, Keys: ops.Keys{1}, Table: []float64{-1, ops.Refused, ops.Refused}}
		_, err = table.Map([]ops.Feature{ops.Copy(ops.Operand{}), dropped}, nil)
		assert.EqualError(t, err, (&data.ValueError{Input: "X", Row: 130, Col: 1, Value: 2}).Error())
		_, err = table.Map([]ops.Feature{{Kind: ops.Product, Width: 1, Factors: []int{2, 2}}}, nil)
		assert.ErrorIs(t, err, valid.ErrOverflow)
		return nil
	})
}

func TestAResultLargerThanTheMachineIsRefused(t *testing.T) {
	if hostmemory.Total() == 0 {
		t.Skip("the machine's memory is unknown")
	}
	const size = 1 << 22 // and so 64 TiB
	x, err := data.FromSlice(size, 1, make([]float32, size))
	require.NoError(t, err)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		_, err := backend.Transform(ctx, backend.Local("test", x, dispatch.Work{}), backend.Table(), func(table ops.Table) (*matrix.Storage, error) {
			return table.Map([]ops.Feature{{Kind: ops.OneHot, Width: size, Table: []float64{-1, -1}}}, nil)
		})
		assert.ErrorContains(t, err, "of 4194304 x 4194304 would take 65536.0 GiB")
	})
}

func TestConcatKeepsPartsWhereTheyAreSmall(t *testing.T) {
	ctx := gputest.GPU(t)
	left, _ := data.FromRows([][]float32{{1, 2}, {3, float32(nan)}})
	right, _ := data.FromRows([][]float64{{0.1}, {6}})
	upload := func(x *data.Matrix) *data.Matrix {
		uploaded, err := data.ToDevice(ctx, x)
		require.NoError(t, err)
		t.Cleanup(func() { _ = uploaded.Close() })
		return uploaded
	}
	for i, parts := range [][]*data.Matrix{{left, right}, {upload(left), right}, {upload(left), upload(right)}} {
		joined, err := backend.Concat(ctx, parts)
		require.NoError(t, err)
		values, err := data.ToSlice[float64](ctx, joined)
		require.NoError(t, err)
		assert.Equal(t, bitsOf([]float64{1, 2, 0.1, 3, nan, 6}), bitsOf(values))
		assert.Equal(t, i == 2, joined.OnDevice())
		require.NoError(t, joined.Close())
	}
}
