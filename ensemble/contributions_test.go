package ensemble_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

type explained interface {
	Contributions(context.Context, mat.Matrix) (*mat.Dense, error)
	ContributionsRow(dst, x []float64) error
	NContributions() int
}

// steadyAllocations takes the best of several calls, since under the race detector a pool forgets at random.
func steadyAllocations(call func()) float64 {
	least := math.Inf(1)
	for range 20 {
		least = min(least, testing.AllocsPerRun(1, call))
	}
	return least
}

func TestContributionsAddUpToEachModelsRawScore(t *testing.T) {
	const rows, cols = 900, 3
	numbers, cities, classes, binary, counts := normalCloud(rows, 2), make([]string, rows), make([]int, rows), make([]int, rows), make([]float64, rows)
	for row := range rows {
		city := row % 300 // more than there are bins, so that several classes give the column several inputs
		cities[row], classes[row] = string(rune('A'+city%20))+string(rune('a'+city/20)), (city+int(math.Abs(numbers.At(row, 0))))%3
		binary[row], counts[row] = classes[row]%2, float64(classes[row]*city)
		if numbers.Set(row, 1, 4); row%9 == 0 {
			numbers.Set(row, 0, math.NaN())
		}
	}
	ctx, x := gputest.CPU(t), visits(t, numbers, cities...)
	check := func(m explained, raw func(row int) []float64) {
		t.Helper()
		all, err := m.Contributions(ctx, x)
		require.NoError(t, err)
		for row := range rows {
			var sums []float64
			for output := range slices.Chunk(all.RawRowView(row), cols+1) {
				require.Zero(t, output[1], "the constant column")
				sums = append(sums, floats.Sum(output))
			}
			approx.Slices(t, raw(row), sums, approx.Tolerance{Abs: 1e-11})
		}
		dst, first := make([]float64, m.NContributions()), mat.Row(nil, 0, x)
		assert.Zero(t, steadyAllocations(func() { err = m.ContributionsRow(dst, first) }))
		require.NoError(t, err)
		assert.Equal(t, all.RawRowView(0), dst)
		assert.ErrorIs(t, m.ContributionsRow(dst[1:], first), data.ErrInvalidInput)
	}
	for _, y := range [][]int{classes, binary} {
		boosted, err := ensemble.HistGradientBoostingClassifier{MaxIter: 4}.Fit(ctx, x, y)
		require.NoError(t, err)
		scores, err := boosted.DecisionFunction(ctx, x)
		require.NoError(t, err)
		check(boosted, scores.RawRowView)

		forest, err := ensemble.RandomForestClassifier{NEstimators: 3}.Fit(ctx, x, y)
		require.NoError(t, err)
		shares, err := forest.PredictProba(ctx, x)
		require.NoError(t, err)
		check(forest, func(row int) []float64 { return shares.RawRowView(row)[2-slices.Max(y):] })
	}

	poisson, err := ensemble.HistGradientBoostingRegressor{Loss: ensemble.PoissonLoss, MaxIter: 4}.Fit(ctx, x, counts)
	require.NoError(t, err)
	means, err := poisson.Predict(ctx, x)
	require.NoError(t, err)
	check(poisson, func(row int) []float64 { return []float64{math.Log(means[row])} })

	forest, err := ensemble.RandomForestRegressor{NEstimators: 3}.Fit(ctx, x, counts)
	require.NoError(t, err)
	means, err = forest.Predict(ctx, x)
	require.NoError(t, err)
	check(forest, func(row int) []float64 { return means[row : row+1] })
}
