package estimators_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/metrics"
)

func testedRows(splits []estimators.Split) (tested [][]int) {
	for _, split := range splits {
		tested = append(tested, split.Test)
	}
	return tested
}

// The right answers are scikit-learn's.
func TestFoldsInOrder(t *testing.T) {
	assert.Equal(t, [][]int{{0, 1, 2}, {3, 4, 5}, {6, 7}}, testedRows(split(t, estimators.KFold{NSplits: 3}, 8)))
	stratified, err := estimators.KFold{NSplits: 3}.Stratified([]int{7, 7, 2, 7, 2, 2, 2, 9, 7, 2, 9, 9, 9})
	require.NoError(t, err)
	assert.Equal(t, [][]int{{0, 1, 2, 7, 10}, {3, 4, 5, 11}, {6, 8, 9, 12}}, testedRows(stratified))
	held, err := estimators.TrainTestSplit{NoShuffle: true}.Split(9)
	require.NoError(t, err)
	assert.Equal(t, []int{6, 7, 8}, held.Test)
}

// docs/compatibility.md promises these, so that an upgrade moves no row from a test set to a training set.
func TestShuffledSplitsAreTheSameInEveryRelease(t *testing.T) {
	folds, holdOut := estimators.KFold{NSplits: 2, Shuffle: true, RandomState: 7}, estimators.TrainTestSplit{RandomState: 7}
	y := []int{0, 1, 0, 1, 0, 1, 0, 1}
	assert.Equal(t, []int{1, 3, 4, 7}, split(t, folds, 8)[0].Test)
	stratified, err := folds.Stratified(y)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2, 6, 7}, stratified[0].Test)
	held, err := holdOut.Split(8)
	require.NoError(t, err)
	assert.Equal(t, []int{2, 6}, held.Test)
	held, err = holdOut.Stratified(y)
	require.NoError(t, err)
	assert.Equal(t, []int{3, 4}, held.Test)
}

func TestSplitsPartitionTheRowsInProportion(t *testing.T) {
	gputest.Check(t, 200, func(t *rapid.T) {
		y, seed := rapid.SliceOfN(rapid.IntRange(-1, 3), 5, 60).Draw(t, "y"), rapid.Uint64().Draw(t, "seed")
		folds, err := estimators.KFold{Shuffle: true, RandomState: seed}.Stratified(y)
		require.NoError(t, err)
		held, err := estimators.TrainTestSplit{TestSize: 0.2, RandomState: seed}.Stratified(y)
		require.NoError(t, err)
		isAll := func(rows []int) bool {
			return len(rows) == len(y) && len(slices.Compact(slices.Sorted(slices.Values(rows)))) == len(y)
		}
		require.True(t, isAll(slices.Concat(testedRows(folds)...)), "the folds test %v", testedRows(folds))
		for i, split := range append(folds, held) {
			excess, share := map[int]float64{}, 0.2
			if i == len(folds) {
				share = float64(len(split.Test)) / float64(len(y))
			}
			for row, class := range y {
				if excess[class] -= share; slices.Contains(split.Test, row) {
					excess[class]++
				}
			}
			require.True(t, isAll(slices.Concat(split.Train, split.Test)), "%+v is not a partition", split)
			for class, rows := range excess {
				require.True(t, math.Abs(rows) < 1+1e-9, "%+v has %v rows too many of class %d", split, rows, class)
			}
		}
	})
}

func TestGridSearchScoresEachCandidateOnEachSplit(t *testing.T) {
	x, _, y := threeGroups(t, 60, 4)
	weights, splits := slices.Repeat([]float64{1, 4, 2}, 20), split(t, estimators.KFold{NSplits: 3, Shuffle: true}, 60)
	candidates := []estimators.Ridge{{Alpha: new(1e4)}, {Alpha: new(0.01)}, {Alpha: new(300.0)}}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		var last estimators.Progress
		result, err := estimators.GridSearch(ctx, candidates, x, y, splits, nil,
			estimators.WithWeights(weights), estimators.WithProgress(func(p estimators.Progress) { last = p }))
		require.NoError(t, err)
		part := func(rows []int) (*data.Matrix, []float64, estimators.FitOption) {
			x, xErr := estimators.TakeRows(ctx, x, rows)
			y, yErr := estimators.Take(y, rows)
			weights, weightsErr := estimators.Take(weights, rows)
			require.NoError(t, errors.Join(xErr, yErr, weightsErr))
			return x, y, estimators.WithWeights(weights)
		}
		for i, candidate := range candidates {
			var want []float64
			for _, split := range splits {
				x, y, weights := part(split.Train)
				model := fitSupervised(ctx, t, candidate, x, y, weights)
				x, y, weights = part(split.Test)
				score, err := model.Score(ctx, x, y, weights)
				require.NoError(t, err)
				want = append(want, score)
			}
			assert.NoError(t, roundOff.Check(result.Scores[i], want))
			scores, err := estimators.CrossValScore(ctx, candidate, x, y, splits, nil, estimators.WithWeights(weights))
			require.NoError(t, err)
			assert.NoError(t, roundOff.Check(scores, want))
		}
		assert.Equal(t, 1, result.BestIndex)
		assert.Equal(t, []int{9, 9}, []int{last.Done, last.Total}, "the last progress report")
		best := fitSupervised(ctx, t, candidates[1], x, y, estimators.WithWeights(weights))
		assert.NoError(t, roundOff.Check(result.BestModel.Coef().RawRowView(0), best.Coef().RawRowView(0)))
	})
}

func TestGridSearchWithoutTargets(t *testing.T) {
	x, _, _ := threeGroups(t, 90, 3)
	silhouette := func(ctx context.Context, model *estimators.KMeansModel, x *data.Matrix, _ []int, _ []float64) (float64, error) {
		labels, err := model.Predict(ctx, x)
		if err != nil {
			return 0, err
		}
		return metrics.SilhouetteScore(ctx, x, labels, data.Euclidean)
	}
	ctx, candidates := gputest.CPU(t), []estimators.KMeans{{NClusters: 2}, {NClusters: 3}, {NClusters: 6}}
	result, err := estimators.GridSearchUnsupervised(ctx, candidates, x, nil, silhouette)
	require.NoError(t, err)
	assert.Equal(t, 1, result.BestIndex, "by silhouette")
	result, err = estimators.GridSearchUnsupervised(ctx, candidates, x, nil, nil)
	require.NoError(t, err)
	assert.Equal(t, 2, result.BestIndex, "by inertia")
}

func TestSearchErrors(t *testing.T) {
	x, _, y := threeGroups(t, 20, 3)
	ctx, ridge := gputest.CPU(t), estimators.Ridge{}
	nan := func(context.Context, *estimators.RidgeModel, *data.Matrix, []float64, []float64) (float64, error) {
		return math.NaN(), nil
	}
	_, err := estimators.GridSearch(ctx, []estimators.Ridge{}, x, y, nil, nil)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "no candidates")
	_, err = estimators.CrossValScore(ctx, ridge, x, y[1:], nil, nil)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "short y")
	_, err = estimators.CrossValScore(ctx, ridge, x, y, nil, nil, estimators.WithWeights([]float64{1}))
	assert.ErrorIs(t, err, data.ErrInvalidInput, "short weights")
	_, err = estimators.CrossValScore(ctx, ridge, x, y, []estimators.Split{{Train: []int{0, 20}, Test: []int{1}}}, nil)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "row past the end")
	_, err = estimators.CrossValScore(ctx, ridge, x, y, []estimators.Split{{Train: []int{0}}}, nil)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "nothing to test")
	_, err = estimators.CrossValScore(ctx, ridge, x, y, nil, nan)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "NaN score")
	_, err = estimators.GridSearchUnsupervised(ctx, []estimators.Normalizer{{}}, x, nil, nil)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "no Score")
	_, err = estimators.KFold{NSplits: 1}.Split(9)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "one fold")
	_, err = estimators.KFold{RandomState: 1}.Split(9)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "a seed for folds in order")
	_, err = estimators.TrainTestSplit{NoShuffle: true, RandomState: 1}.Split(9)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "a seed with no shuffle")
	_, err = estimators.KFold{}.Split(-1)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "negative rows")
	_, err = estimators.TrainTestSplit{TestSize: 0.99}.Split(9)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "all held out")
	_, err = estimators.TrainTestSplit{TestSize: math.NaN()}.Split(9)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "NaN held out")
	_, err = estimators.TakeRows(ctx, x, []int{-1})
	assert.ErrorIs(t, err, data.ErrInvalidInput, "negative row")

	values, err := data.ToSlice[float64](ctx, x)
	require.NoError(t, err)
	values[17*3+1] = math.NaN()
	_, err = estimators.CrossValScore(ctx, ridge, x, y, nil, nil)
	var bad *data.ValueError
	require.ErrorAs(t, err, &bad)
	assert.Equal(t, []int{17, 1}, []int{bad.Row, bad.Col}, "the NaN's place in X, and not in a fold")
}
