package estimators_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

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
	if got := testedRows(must(estimators.KFold{NSplits: 3}.Split(8))(t)); !reflect.DeepEqual(got, [][]int{{0, 1, 2}, {3, 4, 5}, {6, 7}}) {
		t.Errorf("plain: got %v", got)
	}
	y := []int{7, 7, 2, 7, 2, 2, 2, 9, 7, 2, 9, 9, 9}
	if got := testedRows(must(estimators.KFold{NSplits: 3}.Stratified(y))(t)); !reflect.DeepEqual(got, [][]int{{0, 1, 2, 7, 10}, {3, 4, 5, 11}, {6, 8, 9, 12}}) {
		t.Errorf("stratified: got %v", got)
	}
	if got := must(estimators.TrainTestSplit{NoShuffle: true}.Split(9))(t); !slices.Equal(got.Test, []int{6, 7, 8}) {
		t.Errorf("held out %v", got.Test)
	}
}

// docs/compatibility.md promises these, so that an upgrade moves no row from a test set to a training set.
func TestShuffledSplitsAreTheSameInEveryRelease(t *testing.T) {
	folds, holdOut := estimators.KFold{NSplits: 2, Shuffle: true, RandomState: 7}, estimators.TrainTestSplit{RandomState: 7}
	y := []int{0, 1, 0, 1, 0, 1, 0, 1}
	got := testedRows([]estimators.Split{must(folds.Split(8))(t)[0], must(folds.Stratified(y))(t)[0], must(holdOut.Split(8))(t), must(holdOut.Stratified(y))(t)})
	if !reflect.DeepEqual(got, [][]int{{1, 3, 4, 7}, {1, 2, 6, 7}, {2, 6}, {3, 4}}) {
		t.Errorf("got %v", got)
	}
}

func TestSplitsPartitionTheRowsInProportion(t *testing.T) {
	gputest.Check(t, 200, func(t *rapid.T) {
		y, seed := rapid.SliceOfN(rapid.IntRange(-1, 3), 5, 60).Draw(t, "y"), rapid.Uint64().Draw(t, "seed")
		folds, foldsErr := estimators.KFold{Shuffle: true, RandomState: seed}.Stratified(y)
		held, heldErr := estimators.TrainTestSplit{TestSize: 0.2, RandomState: seed}.Stratified(y)
		if err := errors.Join(foldsErr, heldErr); err != nil {
			t.Fatal(err)
		}
		isAll := func(rows []int) bool {
			return len(rows) == len(y) && len(slices.Compact(slices.Sorted(slices.Values(rows)))) == len(y)
		}
		if !isAll(slices.Concat(testedRows(folds)...)) {
			t.Fatalf("the folds test %v", testedRows(folds))
		}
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
			for class, rows := range excess {
				if !(math.Abs(rows) < 1+1e-9) || !isAll(slices.Concat(split.Train, split.Test)) {
					t.Fatalf("%+v has %v rows too many of class %d", split, rows, class)
				}
			}
		}
	})
}

func TestGridSearchScoresEachCandidateOnEachSplit(t *testing.T) {
	x, _, y := threeGroups(t, 60, 4)
	weights, splits := slices.Repeat([]float64{1, 4, 2}, 20), must(estimators.KFold{NSplits: 3, Shuffle: true}.Split(60))(t)
	candidates := []estimators.Ridge{{Alpha: new(1e4)}, {Alpha: new(0.01)}, {Alpha: new(300.0)}}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		var last estimators.Progress
		result := must(estimators.GridSearch(ctx, candidates, x, y, splits, nil,
			estimators.WithWeights(weights), estimators.WithProgress(func(p estimators.Progress) { last = p })))(t)
		part := func(rows []int) (*data.Matrix, []float64, estimators.FitOption) {
			return must(estimators.TakeRows(ctx, x, rows))(t), must(estimators.Take(y, rows))(t), estimators.WithWeights(must(estimators.Take(weights, rows))(t))
		}
		for i, candidate := range candidates {
			var want []float64
			for _, split := range splits {
				x, y, weights := part(split.Train)
				model := must(candidate.Fit(ctx, x, y, weights))(t)
				x, y, weights = part(split.Test)
				want = append(want, must(model.Score(ctx, x, y, weights))(t))
			}
			closeTo(t, result.Scores[i], want)
			closeTo(t, must(estimators.CrossValScore(ctx, candidate, x, y, splits, nil, estimators.WithWeights(weights)))(t), want)
		}
		if result.BestIndex != 1 || last.Done != 9 || last.Total != 9 {
			t.Errorf("chose %d, and ended at %+v", result.BestIndex, last)
		}
		closeTo(t, result.BestModel.Coef().RawRowView(0), must(candidates[1].Fit(ctx, x, y, estimators.WithWeights(weights)))(t).Coef().RawRowView(0))
	})
}

func TestGridSearchWithoutTargets(t *testing.T) {
	x, _, _ := threeGroups(t, 90, 3)
	silhouette := func(ctx context.Context, model *estimators.KMeansModel, x *data.Matrix, _ []int, _ []float64) (float64, error) {
		return metrics.SilhouetteScore(ctx, x, must(model.Predict(ctx, x))(t), data.Euclidean)
	}
	ctx, candidates := gputest.CPU(t), []estimators.KMeans{{NClusters: 2}, {NClusters: 3}, {NClusters: 6}}
	if best := must(estimators.GridSearchUnsupervised(ctx, candidates, x, nil, silhouette))(t).BestIndex; best != 1 {
		t.Errorf("the silhouette chose %d", best)
	}
	if best := must(estimators.GridSearchUnsupervised(ctx, candidates, x, nil, nil))(t).BestIndex; best != 2 {
		t.Errorf("the inertia chose %d", best)
	}
}

func TestSearchErrors(t *testing.T) {
	x, _, y := threeGroups(t, 20, 3)
	ctx, ridge := gputest.CPU(t), estimators.Ridge{}
	nan := func(context.Context, *estimators.RidgeModel, *data.Matrix, []float64, []float64) (float64, error) {
		return math.NaN(), nil
	}
	for name, err := range map[string]error{
		"no candidates":    errorOf(estimators.GridSearch(ctx, []estimators.Ridge{}, x, y, nil, nil)),
		"short y":          errorOf(estimators.CrossValScore(ctx, ridge, x, y[1:], nil, nil)),
		"short weights":    errorOf(estimators.CrossValScore(ctx, ridge, x, y, nil, nil, estimators.WithWeights([]float64{1}))),
		"row past the end": errorOf(estimators.CrossValScore(ctx, ridge, x, y, []estimators.Split{{Train: []int{0, 20}, Test: []int{1}}}, nil)),
		"nothing to test":  errorOf(estimators.CrossValScore(ctx, ridge, x, y, []estimators.Split{{Train: []int{0}}}, nil)),
		"NaN score":        errorOf(estimators.CrossValScore(ctx, ridge, x, y, nil, nan)),
		"no Score":         errorOf(estimators.GridSearchUnsupervised(ctx, []estimators.Normalizer{{}}, x, nil, nil)),
		"one fold":         errorOf(estimators.KFold{NSplits: 1}.Split(9)),
		"an idle seed":     errorOf(estimators.KFold{RandomState: 1}.Split(9)),
		"another":          errorOf(estimators.TrainTestSplit{NoShuffle: true, RandomState: 1}.Split(9)),
		"negative rows":    errorOf(estimators.KFold{}.Split(-1)),
		"all held out":     errorOf(estimators.TrainTestSplit{TestSize: 0.99}.Split(9)),
		"NaN held out":     errorOf(estimators.TrainTestSplit{TestSize: math.NaN()}.Split(9)),
		"negative row":     errorOf(estimators.TakeRows(ctx, x, []int{-1})),
	} {
		if !errors.Is(err, data.ErrInvalidInput) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	must(data.ToSlice[float64](ctx, x))(t)[17*3+1] = math.NaN()
	_, err := estimators.CrossValScore(ctx, ridge, x, y, nil, nil)
	if bad, ok := errors.AsType[*data.ValueError](err); !ok || bad.Row != 17 || bad.Col != 1 {
		t.Errorf("NaN at row 17: got %v", err)
	}
}
