package ensemble_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

type (
	forestClassifier = ensemble.RandomForestClassifier
	forestRegressor  = ensemble.RandomForestRegressor
)

func forestOnItsRows(t *testing.T, settings forestRegressor, x mat.Matrix, y []float64, opts ...data.FitOption) (*ensemble.RandomForestRegressorModel, []float64) {
	model, err := settings.Fit(gputest.CPU(t), x, y, opts...)
	require.NoError(t, err)
	predicted, err := model.Predict(gputest.CPU(t), x)
	require.NoError(t, err)
	return model, predicted
}

func TestAFullTreeKeepsTargetsOfAnyOffsetAndScale(t *testing.T) {
	s := drawBoostingRows(1, 200, 5)
	for _, c := range []struct{ offset, scale, outlier float64 }{{1e12, 1, 0}, {0, 1e-200, 0}, {-1e100, 1e100, 0}, {0, 1, 1e9}, {7, 0, 0}} {
		y := slices.Clone(s.numbers)
		for row := range y {
			y[row] = c.offset + c.scale*y[row]
		}
		y[3] += c.outlier
		_, predicted := forestOnItsRows(t, forestRegressor{NEstimators: 1, NoBootstrap: true}, s.x, y)
		approx.Slices(t, y, predicted, approx.Tolerance{Abs: 1e-6 * c.scale}, "%+v", c)
	}
}

func TestOutOfBagPredictionsOfOneTreeAreItsPredictions(t *testing.T) {
	s := drawBoostingRows(1, 3000, 5)
	model, predicted := forestOnItsRows(t, forestRegressor{NEstimators: 1, OOBScore: true, CategoricalFeatures: []int{0, 1}}, s.x, s.numbers)
	left := 0
	for row, v := range model.OOBPrediction() {
		if !math.IsNaN(v) {
			left++
			require.Equal(t, predicted[row], v, "row %d", row)
		}
	}
	assert.InDelta(t, 3000/math.E, left, 70)
}

func TestTheOutOfBagScoreEstimatesThatOfNewRows(t *testing.T) {
	ctx, s, test := gputest.CPU(t), drawBoostingRows(1, 1500, 5), drawBoostingRows(2, 3000, 5)
	model, err := forestClassifier{NEstimators: 60, OOBScore: true, CategoricalFeatures: []int{0, 1}}.Fit(ctx, s.x, s.labels)
	require.NoError(t, err)
	score, err := model.Score(ctx, test.x, test.labels)
	require.NoError(t, err)
	assert.Greater(t, score, 0.75)
	assert.InDelta(t, score, model.OOBScore(), 0.03)
	approx.Equal(t, 1500, mat.Sum(model.OOBDecisionFunction()), approx.Tolerance{Rel: 1e-12})
}

func TestABootstrapDrawsRowsByTheirWeights(t *testing.T) {
	y, weights := []float64{0, 1e9, 1, 0, 1, 1e9}, []float64{5, 0, 2.5, 0.25, 2.25, 0}
	_, predicted := forestOnItsRows(t, forestRegressor{NEstimators: 10, MaxSamples: 10_000}, mat.NewDense(6, 1, nil), y, data.WithWeights(weights))
	assert.InDelta(t, 0.475, predicted[0], 0.005)
}

func TestAForestOfOneRowPredictsIt(t *testing.T) {
	_, predicted := forestOnItsRows(t, forestRegressor{SampleFraction: 0.1}, mat.NewDense(1, 2, []float64{math.NaN(), 1}), []float64{2.5})
	assert.Equal(t, []float64{2.5}, predicted)
}

// categoryScore fits to half of some rows of a category and a number, and scores the other half.
func categoryScore(t *testing.T, settings forestClassifier, rows, categories int, label func(effect, number float64) bool) float64 {
	random, x, y := rand.New(rand.NewPCG(1, 0)), mat.NewDense(rows, 2, nil), make([]int, rows)
	effects := random.Perm(categories)
	for row := range y {
		category, number := random.IntN(categories), random.NormFloat64()
		if x.SetRow(row, []float64{float64(category), number}); label(float64(effects[category])/float64(categories), number) {
			y[row] = 1
		}
	}
	settings.NEstimators, settings.FeatureFraction, settings.CategoricalFeatures = 10, 1, []int{0}
	model, err := settings.Fit(gputest.CPU(t), x.Slice(0, rows/2, 0, 2), y[:rows/2])
	require.NoError(t, err)
	score, err := model.Score(gputest.CPU(t), x.Slice(rows/2, rows, 0, 2), y[rows/2:])
	require.NoError(t, err)
	return score
}

func TestAForestSplitsCategoriesIntoSubsets(t *testing.T) {
	half := func(effect, _ float64) bool { return effect < 0.5 }
	assert.Equal(t, 1.0, categoryScore(t, forestClassifier{MaxDepth: 1}, 400, 12, half), "in a small node")
	assert.Greater(t, categoryScore(t, forestClassifier{}, 40_000, 2000, half), 0.99, "of thousands")
	// No one order of the categories serves both sides of the number.
	assert.Greater(t, categoryScore(t, forestClassifier{MaxDepth: 3}, 20_000, 40, func(effect, number float64) bool {
		return number > 0 && effect < 0.5 || number <= 0 && int(effect*40+0.5)%8 == 0
	}), 0.97, "that depend on the node")
}

func TestAForestStopsWhenCancelled(t *testing.T) {
	s := drawBoostingRows(1, 100, 5)
	ctx, cancel := context.WithCancel(gputest.CPU(t))
	defer cancel()
	reports := 0
	_, err := forestRegressor{NEstimators: 100_000}.Fit(ctx, s.x, s.numbers, data.WithProgress(func(p data.Progress) {
		if reports++; p.Done >= 3 {
			cancel()
		}
	}))
	require.ErrorIs(t, err, context.Canceled)
	assert.Less(t, reports, 1000)
}

func TestAForestNamesWhatIsWrong(t *testing.T) {
	s := drawBoostingRows(1, 30, 5)
	for want, settings := range map[string]forestClassifier{
		"OOBScore":            {OOBScore: true, NoBootstrap: true},
		"fewer than 2 rows":   {OOBScore: true, MaxSamples: 5000},
		"MaxSamples":          {MaxSamples: 3, NoBootstrap: true},
		"SampleFraction":      {SampleFraction: 1e12},
		"FeatureRule":         {MaxFeatures: 1, FeatureRule: ensemble.Log2Features},
		"MinSamplesLeaf":      {MinSamplesLeaf: 2, MinLeafFraction: 0.1},
		"NEstimators":         {NEstimators: math.MaxInt},
		"ClassWeight":         {Balanced: true, ClassWeight: map[int]float64{0: 1}},
		"at least 2 classes":  {ClassWeight: map[int]float64{0: 0, 5: 0, 10: 1}},
		"CategoricalFeatures": {CategoricalFeatures: []int{5}},
	} {
		_, err := settings.Fit(gputest.CPU(t), s.x, s.labels)
		assert.ErrorIs(t, err, data.ErrInvalidInput, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestAForestRefusesClassesThatCannotFitInMemory(t *testing.T) {
	if hostmemory.Total() == 0 {
		t.Skip("the size of the memory is unknown")
	}
	const rows = 100_000
	_, err := forestClassifier{NEstimators: 10_000}.Fit(gputest.CPU(t), mat.NewDense(rows, 1, nil), rand.Perm(rows))
	assert.ErrorContains(t, err, "100000 classes")
}

func TestAForestIsRefusedByTheSizeOfItsTrees(t *testing.T) {
	if total := hostmemory.Total(); total == 0 || total > 2<<40 {
		t.Skip("the forest may fit in the memory")
	}
	const rows, trees = 100_000, 1 << 20
	x, y := mat.NewDense(rows, 3, nil), make([]float64, rows)
	for row := range y {
		x.SetRow(row, []float64{float64(row % 50), float64(row / 50 % 50), float64(row / 2500)})
		y[row] = float64(row)
	}
	settings := forestRegressor{NEstimators: trees, NoBootstrap: true}
	_, err := settings.Fit(gputest.CPU(t), x, y)
	require.ErrorIs(t, err, data.ErrInvalidInput)
	assert.ErrorContains(t, err, "1048576 trees of about 199999 nodes")

	// The same limits give small trees when the targets are constant, so that fit goes on.
	ctx, cancel := context.WithCancel(gputest.CPU(t))
	defer cancel()
	_, err = settings.Fit(ctx, x, make([]float64, rows), data.WithProgress(func(p data.Progress) {
		if p.Done > 0 {
			cancel()
		}
	}))
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAForestTakesLimitsOfAnySize(t *testing.T) {
	s := drawBoostingRows(1, 30, 5)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		model, err := forestRegressor{
			NEstimators: 2, MaxDepth: math.MaxInt, MaxLeafNodes: math.MaxInt, MaxFeatures: math.MaxInt, MinSamplesLeaf: math.MaxInt,
			MinSamplesSplit: math.MaxInt, MinImpurityDecrease: math.MaxFloat64, CCPAlpha: math.MaxFloat64,
		}.Fit(ctx, s.x, s.numbers)
		require.NoError(t, err)
		assert.Equal(t, make([]float64, 5), model.FeatureImportances())
	})
}
