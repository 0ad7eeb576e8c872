package preprocessing_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

func tableOf(t testing.TB, columns ...data.NamedColumn) *data.Matrix {
	t.Helper()
	x, err := data.FromColumns(columns...)
	require.NoError(t, err)
	return x
}

// cellsAt returns the cell of each of the listed rows.
func cellsAt[T any](rows []int, cell func(row int) T) (cells []T) {
	for _, row := range rows {
		cells = append(cells, cell(row))
	}
	return cells
}

func firstRows(n int) (rows []int) {
	for row := range n {
		rows = append(rows, row)
	}
	return rows
}

// orders returns those rows of a table that has a column for each treatment.
func orders(t *testing.T, rows []int) *data.Matrix {
	start := time.Date(2024, time.March, 4, 0, 0, 0, 0, time.UTC)
	return tableOf(t,
		data.Column("OrderID", cellsAt(rows, func(i int) int { return 7000 + 13*i })),
		data.Column("token", cellsAt(rows, func(i int) string { return fmt.Sprint("secret-", i) })),
		data.Column("price", cellsAt(rows, func(i int) float64 { return []float64{2, 4, math.NaN(), 9}[i%4] })),
		data.Column("gift", cellsAt(rows, func(i int) bool { return i%4 == 0 })),
		data.Column("size", cellsAt(rows, func(i int) string { return []string{"S", "M", "", "L"}[i%4] })),
		data.Column("town", cellsAt(rows, func(i int) string { return fmt.Sprint("town", i%7*i%11) })),
		data.Column("store_id", cellsAt(rows, func(i int) int { return 500 - i%2 })),
		data.Column("placed", cellsAt(rows, func(i int) time.Time { return start.AddDate(0, 0, i%2*7+i%3) })),
		data.Column("country", cellsAt(rows, func(int) string { return "NO" })),
		data.Column("rate", cellsAt(rows, func(i int) float64 { return []float64{0.3, math.Nextafter(0.3, 1)}[i%2] })),
		data.Column("coupon", cellsAt(rows, func(i int) float64 { return []float64{1, math.NaN()}[i%2] })),
		data.Column("notes", cellsAt(rows, func(int) float64 { return math.NaN() })),
	)
}

func TestTableVectorizerReportsEachColumn(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		model, out, err := preprocessing.TableVectorizer{MaxCategories: 4}.FitTransform(ctx, orders(t, firstRows(60)))
		require.NoError(t, err)
		var report []string
		for _, r := range model.Report() {
			report = append(report, fmt.Sprint(r, " ", r.Outputs))
		}
		assert.Equal(t, []string{
			"OrderID: left out: an identifier []",
			"token: left out: an identifier []",
			"price: scaled; missing values get the mean, and an indicator [price missingindicator_price]",
			"gift: kept as 0 or 1 [gift]",
			"size: one-hot, 3 categories and missing [size_L size_M size_S size_nan]",
			"town: one-hot, 11 categories, of which the rarest 8 share a column [town_town0 town_town3 town_town6 town_infrequent_sklearn]",
			"store_id: one-hot, 2 categories [store_id_499 store_id_500]",
			"placed: day, weekday, elapsed time [placed_day placed_weekday_0 placed_weekday_1 placed_weekday_2 placed_elapsed]",
			"country: left out: a constant []",
			"rate: left out: a constant []",
			"coupon: an indicator of missing values, since the others are all the same [missingindicator_coupon]",
			"notes: left out: every value is missing []",
		}, report)
		// Row 0 is the first of six days that are 0, 1, 2, 7, 8 and 9 days from it.
		day := -4.5 / math.Sqrt(199.0/6-4.5*4.5)
		want := []float64{-3 / math.Sqrt(26.0/3), 0, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1, day, 1, 0, 0, day, 0}
		approx.Slices(t, want, mat.Row(nil, 0, out), approx.Tolerance{Abs: 1e-12})
	})
}

func TestTableVectorizerTakesWhatItsFitNeverSaw(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		fitted, err := preprocessing.TableVectorizer{MaxCategories: 4}.Fit(ctx, orders(t, firstRows(60)))
		require.NoError(t, err)
		file, err := fitted.MarshalBinary()
		require.NoError(t, err)
		assert.NotContains(t, string(file), "secret", "the file holds the text of a column that was left out")
		model := new(preprocessing.TableVectorizerModel)
		require.NoError(t, model.UnmarshalBinary(file))
		assert.Equal(t, fitted.Report(), model.Report())

		missing := []float64{math.NaN()}
		out, err := model.Transform(ctx, tableOf(t, data.Column("coupon", missing), data.Column("price", missing), data.Column("gift", missing),
			data.Column("size", []string{"XL"}), data.Column("town", []string{"Atlantis"}), data.Column("store_id", missing), data.Column("placed", []time.Time{{}})))
		require.NoError(t, err)
		approx.Slices(t, []float64{0, 1, 0.25, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1}, reference.Elements(out), approx.Tolerance{Abs: 1e-12})
	})
}

func TestTableVectorizerIgnoresTheOrderOfRows(t *testing.T) {
	ctx, shuffled := gputest.CPU(t), rand.New(rand.NewPCG(1, 2)).Perm(60)
	results := func(rows []int) ([]preprocessing.ColumnReport, []float64) {
		y := cellsAt(rows, func(i int) float64 { return math.Sin(float64(i)) })
		model, err := preprocessing.TableVectorizer{MaxCategories: 4}.Fit(ctx, orders(t, rows), data.WithTarget(y))
		require.NoError(t, err)
		out, err := model.Transform(ctx, orders(t, firstRows(70)))
		require.NoError(t, err)
		return model.Report(), reference.Elements(out)
	}
	wantReport, want := results(firstRows(60))
	gotReport, got := results(shuffled)
	assert.Equal(t, "town: target-encoded, 11 categories", wantReport[5].String())
	assert.Equal(t, wantReport, gotReport)
	approx.Slices(t, want, got, approx.Tolerance{Abs: 1e-12})
}

func TestTableVectorizerKeepsMeasurementsThatLookLikeIdentifiers(t *testing.T) {
	rows := firstRows(50)
	consecutive, sparse := cellsAt(rows, func(i int) float64 { return float64(1 + i) }), cellsAt(rows, func(i int) float64 { return float64(1e6 + 977*i) })
	isKept := func(column data.NamedColumn) bool {
		model, err := preprocessing.TableVectorizer{}.Fit(gputest.CPU(t), tableOf(t, column, data.Column("other", sparse)))
		require.NoError(t, err)
		return len(model.Report()[0].Outputs) > 0
	}
	for _, name := range []string{"year", "x", "S", "week_number", "amount_paid", "ACID", "price_index", "num_visitors", "人口"} {
		assert.True(t, isKept(data.Column(name, consecutive)), name)
	}
	for _, name := range []string{"id", "ID", "PassengerId", "customer key", "id_order", "Unnamed: 0", "rownames", "index", "S.No", "RowNumber", "#"} {
		assert.False(t, isKept(data.Column(name, consecutive)), name)
	}
	assert.False(t, isKept(data.Column("userID", sparse)), "a sparse key")
	assert.True(t, isKept(data.Column("index", sparse)), "values too far apart to number rows")
	assert.True(t, isKept(data.Column("id", cellsAt(rows, func(i int) float64 { return float64(i) + 0.5 }))), "fractions")
	assert.True(t, isKept(data.Column("id", cellsAt(rows, func(i int) time.Time { return time.Unix(int64(i), 0) }))), "times")
	assert.True(t, isKept(data.Column("remark", cellsAt(rows, func(i int) string { return map[bool]string{true: fmt.Sprint(i)}[i < 15] }))), "text in few rows")

	_, err := preprocessing.TableVectorizer{}.Fit(gputest.CPU(t), tableOf(t, data.Column("id", consecutive)))
	assert.ErrorIs(t, err, data.ErrInvalidInput)
	assert.ErrorContains(t, err, `"id", was left out: an identifier`)
}

func TestTableVectorizerTreatsAVectorAsOneField(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		nan := math.NaN()
		x, err := data.FromRows([][]float64{{1, 5, 10, 7, 7}, {nan, nan, nan, 7, 7}, {3, 5, 30, 7, 7}})
		require.NoError(t, err)
		x = matrix.WithSchema(x, &schema.Schema{Fields: []schema.Field{{Name: "v", Kind: schema.Number, Width: 3}, {Name: "flat", Kind: schema.Number, Width: 2}}})
		model, out, err := preprocessing.TableVectorizer{}.FitTransform(ctx, x)
		require.NoError(t, err)
		assert.Equal(t, "[v: scaled, but for 1 of its 3 elements that do not vary; missing values get the mean, and an indicator flat: left out: a constant]",
			fmt.Sprint(model.Report()))
		assert.Equal(t, []string{"v_0", "v_2", "missingindicator_v"}, model.FeatureNamesOut())
		approx.Slices(t, []float64{-1, -1, 0, 0, 0, 1, 1, 1, 0}, reference.Elements(out), approx.Tolerance{Abs: 1e-15})
	})
}

// A category with few rows all but gives away their targets, unless it is cross-fitted.
func TestTableVectorizerDoesNotLeakTheTarget(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		random, rows := rand.New(rand.NewPCG(5, 6)), firstRows(1500)
		x := tableOf(t, data.Column("user", cellsAt(rows, func(i int) string { return fmt.Sprint(i / 3) })))
		y := cellsAt(rows, func(int) float64 { return 1e6 * random.NormFloat64() })
		model, crossFitted, err := preprocessing.TableVectorizer{}.FitTransform(ctx, x, data.WithTarget(y))
		require.NoError(t, err)
		leaky, err := model.Transform(ctx, x)
		require.NoError(t, err)
		assert.Greater(t, stat.Correlation(reference.Elements(leaky), y, nil), 0.5)
		assert.Less(t, math.Abs(stat.Correlation(reference.Elements(crossFitted), y, nil)), 0.12)
		assert.Less(t, slices.Max(reference.Elements(crossFitted)), 5.0, "the encoding is not in the target's standard deviations")

		manyClasses, err := preprocessing.TableVectorizer{}.Fit(ctx, x, data.WithTarget(rows))
		require.NoError(t, err)
		assert.Len(t, manyClasses.FeatureNamesOut(), 40)
	})
}
