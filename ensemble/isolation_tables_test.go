package ensemble_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
)

// visits has two columns of numbers, which are zero for a typical row, and one of categories.
func visits(t *testing.T, numbers mat.Matrix, cities ...string) *data.Matrix {
	if numbers == nil {
		numbers = mat.NewDense(len(cities), 2, nil)
	}
	x, err := data.FromColumns(data.Column("a", mat.Col(nil, 0, numbers)), data.Column("b", mat.Col(nil, 1, numbers)), data.Column("city", cities))
	require.NoError(t, err)
	return x
}

// citiesOf lists each city as often as its count, which follows it.
func citiesOf(pairs ...any) (cities []string) {
	for pair := range slices.Chunk(pairs, 2) {
		cities = append(cities, slices.Repeat([]string{pair[0].(string)}, pair[1].(int))...)
	}
	return cities
}

func TestRarerCategoriesScoreLower(t *testing.T) {
	for name, cities := range map[string][]string{
		"mixed":          citiesOf("common", 2000, "other", 1700, "fewer", 280, "rare", 20),
		"nearly uniform": citiesOf("common", 3999, "rare", 1),
	} {
		m := isolate(t, ensemble.IsolationForest{NEstimators: 300}, visits(t, normalCloud(len(cities), 2), cities...))
		scores := outlierScores(t, m, visits(t, nil, "common", "rare", "unseen", "", "fewer"))
		assert.Greater(t, scores[0], -0.5, name)
		assert.Less(t, scores[4], scores[0]-0.05, name)
		assert.Less(t, scores[1], -0.6, name)
		assert.LessOrEqual(t, scores[2], scores[1], name)
		assert.Equal(t, scores[2], scores[3], "%s: an unseen category and a missing one", name)
	}
}

func TestAMissingValueIsUnusualOnlyIfTheFitHadNone(t *testing.T) {
	x, gap := normalCloud(2000, 2), mat.NewDense(1, 2, []float64{math.NaN(), 0})
	never := outlierScores(t, isolate(t, ensemble.IsolationForest{}, x), gap)[0]
	x.Set(0, 0, math.NaN())
	weights := append([]float64{0}, slices.Repeat([]float64{1}, 1999)...)
	assert.Less(t, outlierScores(t, isolate(t, ensemble.IsolationForest{}, x, data.WithWeights(weights)), gap)[0], -0.6, "missing in a row of no weight")
	assert.Greater(t, outlierScores(t, isolate(t, ensemble.IsolationForest{}, x), gap)[0], -0.5, "missing once")
	for row := 0; row < 2000; row += 3 {
		x.Set(row, 0, math.NaN())
	}
	assert.Less(t, never, -0.6)
	assert.Greater(t, outlierScores(t, isolate(t, ensemble.IsolationForest{}, x), gap)[0], -0.5)

	m := isolate(t, ensemble.IsolationForest{}, visits(t, normalCloud(900, 2), citiesOf("north", 300, "", 300, "south", 300)...))
	scores := outlierScores(t, m, visits(t, nil, "", "unseen"))
	assert.Greater(t, scores[0], -0.5)
	assert.Equal(t, scores[0], scores[1])
}

func TestAColumnOfIdentifiersHidesNoOutlier(t *testing.T) {
	ids := make([]string, 20_000)
	for i := range ids {
		ids[i] = fmt.Sprint("id", i)
	}
	m := isolate(t, ensemble.IsolationForest{}, visits(t, normalCloud(len(ids), 2), ids...))
	scores := outlierScores(t, m, visits(t, mat.NewDense(4, 2, []float64{0, 0, 0, 0, 4, -4, 4, -4}), "id7", "new", "id7", "new"))
	assert.Greater(t, min(scores[0], scores[1]), -0.5)
	assert.Less(t, max(scores[2], scores[3]), -0.6)
}

func TestIsolationTreesAreTheSameEverywhere(t *testing.T) {
	cities := citiesOf("north", 200, "", 30, "rare", 2, "south", 168)
	numbers, weights, settings := normalCloud(400, 2), make([]float64, 400), ensemble.IsolationForest{NEstimators: 5, MaxSamples: 50, Contamination: 0.2}
	for row := range weights {
		weights[row] = float64(row%5) / 3
	}
	x := visits(t, numbers, cities...)
	want := isolate(t, settings, x, data.WithWeights(weights))
	same := func(got *ensemble.IsolationForestModel) {
		assert.Equal(t, want.Offset(), got.Offset())
		assert.Equal(t, outlierScores(t, want, x), outlierScores(t, got, x))
	}
	for _, devices := range [][]int{{0}, {0, 0}} {
		got, err := settings.Fit(accel.WithDevices(gputest.GPU(t), devices...), x, data.WithWeights(weights))
		require.NoError(t, err)
		same(got)
	}
	cuts, parts, models := []int{0, 0, 150, 400}, make([]mat.Matrix, 3), make([]*ensemble.IsolationForestModel, 3)
	for rank := 1; rank < 3; rank++ {
		var rows []int
		for row := cuts[rank]; row < cuts[rank+1]; row++ {
			rows = append(rows, row)
		}
		var err error
		parts[rank], err = backend.Take(t.Context(), x, rows)
		require.NoError(t, err)
	}
	for rank, err := range testranks.New(t, 3).Run(func(c data.Communicator) (err error) {
		rank := c.Rank()
		models[rank], err = settings.Fit(gputest.CPU(t), parts[rank], data.WithWeights(weights[cuts[rank]:cuts[rank+1]]), data.WithCommunicator(c))
		return err
	}) {
		require.NoError(t, err)
		same(models[rank])
	}
}
