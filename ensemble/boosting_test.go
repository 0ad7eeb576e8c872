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

func boostAndPredict(t *testing.T, settings boostedRegressor, x mat.Matrix, y []float64, test mat.Matrix) []float64 {
	model, err := settings.Fit(gputest.CPU(t), x, y)
	require.NoError(t, err)
	predicted, err := model.Predict(gputest.CPU(t), test)
	require.NoError(t, err)
	return predicted
}

func TestBoostingTakesTargetsOfAnyOffsetAndScale(t *testing.T) {
	s := drawBoostingRows(1, 500, 4)
	for row, v := range s.numbers {
		s.numbers[row] = math.Ceil(v*1024) / 1024 // which an offset of 1e12 does not round
	}
	for loss, maps := range map[ensemble.Loss][][2]float64{
		ensemble.SquaredErrorLoss:  {{1, 1e12}, {1e-30, 0}, {1e100, 0}, {1e-140, 0}},
		ensemble.AbsoluteErrorLoss: {{1, 1e12}, {0x1p-100, 0}, {0x1p330, 0}},
		ensemble.GammaLoss:         {{1e-30, 0}, {1e100, 0}},
		ensemble.PoissonLoss:       {{1e-30, 0}, {1e100, 0}},
	} {
		settings := boostedRegressor{Loss: loss, MaxIter: 5, EarlyStopping: new(true), NIterNoChange: 2}
		want := boostAndPredict(t, settings, s.x, s.numbers, s.x)
		for _, m := range maps {
			y := slices.Clone(s.numbers)
			floats.Scale(m[0], y)
			floats.AddConst(m[1], y)
			got := boostAndPredict(t, settings, s.x, y, s.x)
			floats.AddConst(-m[1], got)
			floats.Scale(1/m[0], got)
			approx.Slices(t, want, got, approx.Tolerance{Abs: 1e-5 + 1e-15*m[1]}, "%s of %v y + %v", loss, m[0], m[1])
		}
	}
}

func TestBoostingPredictsAConstantTargetExactly(t *testing.T) {
	for _, rows := range []int{1, 90} {
		s, y := drawBoostingRows(1, rows, 4), slices.Repeat([]float64{0.1}, rows)
		for _, loss := range []ensemble.Loss{ensemble.SquaredErrorLoss, ensemble.AbsoluteErrorLoss} {
			assert.Equal(t, y, boostAndPredict(t, boostedRegressor{Loss: loss, MinSamplesLeaf: 1, EarlyStopping: new(true)}, s.x, y, s.x))
		}
	}
}

func TestBoostingIsMonotoneUnderEveryLoss(t *testing.T) {
	s, test := drawBoostingRows(2, 800, 4), drawBoostingRows(3, 300, 4)
	named, err := data.NameColumns(s.x, "a", "b", "c", "d")
	require.NoError(t, err)
	higher := mat.DenseCopyOf(test.x)
	higher.Apply(func(_, col int, v float64) float64 { return v + []float64{0, 0, 0.2, -0.3}[col] }, higher)
	for _, loss := range []ensemble.Loss{ensemble.SquaredErrorLoss, ensemble.AbsoluteErrorLoss, ensemble.QuantileLoss, ensemble.GammaLoss} {
		settings := boostedRegressor{Loss: loss, Quantile: 0.8, MaxIter: 15, MinSamplesLeaf: 3, MonotonicByName: map[string]int{"c": 1, "d": -1}}
		rise := boostAndPredict(t, settings, named, s.numbers, higher)
		floats.Sub(rise, boostAndPredict(t, settings, named, s.numbers, test.x))
		assert.GreaterOrEqual(t, slices.Min(rise), 0.0, loss)
		assert.Positive(t, slices.Max(rise), loss)
	}
}

func TestBoostingTakesUnseenCategoriesForMissing(t *testing.T) {
	s := drawBoostingRows(4, 600, 4)
	for _, bins := range []int{255, 20} { // with 20, the second column is target-encoded
		settings := boostedRegressor{MaxIter: 10, MaxBins: bins, CategoricalFeatures: []int{0, 1}}
		got := boostAndPredict(t, settings, s.x, s.numbers, mat.NewDense(5, 4, []float64{
			math.NaN(), math.NaN(), 0, 0, 6, 40, 0, 0, -1, 1e9, 0, 0, 0.5, 2.5, 0, 0, 1, 1, 0, 0,
		}))
		assert.Equal(t, slices.Repeat(got[:1], 4), got[:4])
		assert.NotEqual(t, got[0], got[4])
	}
}

func TestBoostingStopsWhenHeldOutRowsStopImproving(t *testing.T) {
	s := drawBoostingRows(5, 10_001, 4)
	settings := boostedClassifier{LearningRate: 1, MaxLeafNodes: 8, NIterNoChange: 2}
	model, err := settings.Fit(gputest.CPU(t), s.x, s.labels)
	require.NoError(t, err)
	scores, n := model.ValidationScore(), model.NIter()
	require.Len(t, scores, n+1)
	assert.Less(t, n, 100)
	assert.Equal(t, 3*n, model.NTrees())
	assert.Equal(t, n-2, floats.MaxIdx(scores))
	assert.Less(t, scores[n], model.TrainScore()[n])
	approx.Equal(t, model.TrainScore()[0], scores[0], approx.Tolerance{Abs: 1e-3}, "both sets have the same shares of the classes")

	settings.MaxIter = 1
	model, err = settings.Fit(gputest.CPU(t), s.x.Slice(0, 10_000, 0, 4), s.labels[:10_000])
	require.NoError(t, err)
	assert.Nil(t, model.TrainScore(), "10,000 rows are too few for early stopping by default")
}

func TestBoostingDrawsColumnsByItsSeed(t *testing.T) {
	s := drawBoostingRows(6, 300, 4)
	with := func(seed uint64, fraction float64) []float64 {
		return boostAndPredict(t, boostedRegressor{MaxIter: 3, FeatureFraction: fraction, RandomState: seed}, s.x, s.numbers, s.x)
	}
	assert.Equal(t, with(1, 0.5), with(1, 0.5))
	assert.NotEqual(t, with(1, 0.5), with(2, 0.5))
	assert.Equal(t, with(1, 1), with(2, 0.76), "a fraction of the columns is rounded up")
}

func TestBoostingStopsWhenCancelled(t *testing.T) {
	s, last := drawBoostingRows(7, 100, 4), 0
	ctx, cancel := context.WithCancel(gputest.CPU(t))
	defer cancel()
	_, err := s.fit(ctx, boostedRegressor{}, data.WithProgress(func(p data.Progress) {
		if last = p.Done; last == 3 {
			cancel()
		}
	}))
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 3, last)
}

func TestBoostingNamesWhatIsWrong(t *testing.T) {
	for want, settings := range map[string]any{
		"MaxLeafNodes":                           boostedRegressor{MaxLeafNodes: 1},
		"Quantile":                               boostedRegressor{Loss: ensemble.QuantileLoss},
		"a whole number of rows":                 boostedRegressor{ValidationFraction: new(1.5)},
		"fewer than the rows":                    boostedRegressor{ValidationFraction: new(60.0), EarlyStopping: new(true)},
		"CategoricalFeatures":                    boostedRegressor{CategoricalFeatures: []int{4}},
		"the columns of X have no names":         boostedRegressor{CategoricalByName: []string{"zip"}},
		"must be a whole number":                 boostedRegressor{CategoricalFeatures: []int{3}},
		"InteractionCst":                         boostedRegressor{InteractionCst: [][]int{{0, -1}}},
		"each of the 4 columns":                  boostedRegressor{MonotonicCst: []int{1}},
		"must be -1, 0 or 1":                     boostedRegressor{MonotonicCst: []int{0, 0, 2, 0}},
		"has categories":                         boostedRegressor{MonotonicCst: []int{1, 0, 0, 0}, CategoricalFeatures: []int{0}},
		"empty when MonotonicCst is set":         boostedRegressor{MonotonicCst: []int{1, 0, 0, 0}, MonotonicByName: map[string]int{"a": 1}},
		"not negative, and y[7] is -1":           boostedRegressor{Loss: ensemble.PoissonLoss},
		"above zero, and y[3] is 0":              boostedRegressor{Loss: ensemble.GammaLoss},
		"diverge":                                boostedRegressor{LearningRate: 1e6},
		"monotonic constraints need two classes": boostedClassifier{MonotonicCst: []int{1, 0, 0, 0}},
		"at least 2 classes":                     boostedClassifier{ClassWeight: map[int]float64{0: 0, 5: 0}},
		"empty when Balanced is set":             boostedClassifier{Balanced: true, ClassWeight: map[int]float64{0: 2}},
	} {
		s := drawBoostingRows(8, 60, 4)
		s.numbers[3], s.numbers[7] = 0, -1
		_, err := s.fit(gputest.CPU(t), settings)
		require.ErrorIs(t, err, data.ErrInvalidInput, want)
		assert.ErrorContains(t, err, want)
	}
}
