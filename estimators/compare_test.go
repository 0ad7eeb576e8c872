package estimators_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

type anyClassifier = estimators.Predictor[[]int]

var classifierScorers = map[string]estimators.Scorer[[]int, anyClassifier]{
	"accuracy": estimators.Accuracy[anyClassifier], "balanced_accuracy": estimators.BalancedAccuracy[anyClassifier],
	"precision": estimators.Precision[anyClassifier], "recall": estimators.Recall[anyClassifier], "f1": estimators.F1[anyClassifier],
	"precision_macro": estimators.PrecisionMacro[anyClassifier], "precision_weighted": estimators.PrecisionWeighted[anyClassifier],
	"recall_macro": estimators.RecallMacro[anyClassifier], "recall_weighted": estimators.RecallWeighted[anyClassifier],
	"f1_macro": estimators.F1Macro[anyClassifier], "f1_weighted": estimators.F1Weighted[anyClassifier],
	"neg_log_loss": estimators.NegLogLoss[anyClassifier], "neg_brier_score": estimators.NegBrierScore[anyClassifier],
	"roc_auc": estimators.ROCAUC[anyClassifier], "roc_auc_ovr_weighted": estimators.ROCAUCWeighted[anyClassifier],
	"average_precision": estimators.AveragePrecision[anyClassifier],
}

func takesTwoClasses(scorer string) bool {
	return slices.Contains([]string{"precision", "recall", "f1"}, scorer)
}

// overlapping has two columns, of which the first is the class plus as much noise.
func overlapping(t testing.TB, rows, classes int) (x *data.Matrix, y []int) {
	random, values := rand.New(rand.NewPCG(5, 5)), []float64(nil)
	for range rows {
		class := random.IntN(classes)
		y, values = append(y, class), append(values, float64(class)+0.7*random.NormFloat64(), random.NormFloat64())
	}
	x, err := data.FromSlice(rows, 2, values)
	require.NoError(t, err)
	return x, y
}

func named(x *data.Matrix, names ...string) *data.Matrix {
	return matrix.WithSchema(x, schema.OfNumbers(names))
}

func TestEachScorerIsTheMetricOfItsName(t *testing.T) {
	ctx, settings := gputest.CPU(t), estimators.Any(estimators.LogisticRegression{})
	for name, scorer := range classifierScorers {
		x, y := overlapping(t, 62, 3)
		if takesTwoClasses(name) {
			x, y = overlapping(t, 62, 2)
		}
		want, err := estimators.CrossValidate(ctx, settings, x, y, nil, []string{name})
		require.NoError(t, err)
		got, err := estimators.CrossValScore(ctx, settings, x, y, nil, scorer)
		require.NoError(t, err)
		approx.Slices(t, want[name], got, approx.Tolerance{}, name)
	}
	x, _, y := threeGroups(t, 30, 3)
	for name, scorer := range map[string]estimators.Scorer[[]float64, *estimators.RidgeModel]{
		"r2": estimators.R2[*estimators.RidgeModel], "neg_mean_squared_error": estimators.NegMeanSquaredError[*estimators.RidgeModel],
		"neg_root_mean_squared_error": estimators.NegRootMeanSquaredError[*estimators.RidgeModel],
		"neg_mean_absolute_error":     estimators.NegMeanAbsoluteError[*estimators.RidgeModel],
	} {
		want, err := estimators.CrossValidate(ctx, estimators.Ridge{}, x, y, nil, []string{name})
		require.NoError(t, err)
		got, err := estimators.CrossValScore(ctx, estimators.Ridge{}, x, y, nil, scorer)
		require.NoError(t, err)
		approx.Slices(t, want[name], got, approx.Tolerance{}, name)
	}
}

func TestCompareFamilies(t *testing.T) {
	plain, y := overlapping(t, 45, 3)
	x, names, scoring := named(plain, "signal", "noise"), []string{"a", "b", "c"}, []string{"neg_log_loss", "roc_auc"}
	neighbours := estimators.PipeSupervised(estimators.StandardScaler{}, estimators.KNeighborsClassifier{NNeighbors: 1})
	candidates := []estimators.Candidate[[]int]{estimators.Any(neighbours), estimators.Any(estimators.LogisticRegression{})}
	splits, fits := split(t, estimators.KFold{NSplits: 2}, len(y)), 0
	alone, err := estimators.CrossValidate(gputest.CPU(t), neighbours, plain, y, splits, scoring)
	require.NoError(t, err)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		result, err := estimators.Compare(ctx, candidates, x, y, splits, scoring,
			estimators.WithClassNames(names), estimators.WithProgress(func(p estimators.Progress) { fits = p.Done }))
		require.NoError(t, err)
		assert.Equal(t, 4, fits, "the scorers share their fits")
		for _, name := range scoring {
			approx.Slices(t, alone[name], result.Scores[0][name], approx.Tolerance{Abs: 1e-12}, name)
		}
		areas := alone["roc_auc"]
		approx.Equal(t, (areas[0]+areas[1])/2, alone.Mean("roc_auc"), approx.Tolerance{Abs: 1e-15})
		approx.Equal(t, math.Abs(areas[0]-areas[1])/2, alone.Std("roc_auc"), approx.Tolerance{Abs: 1e-15})
		require.Equal(t, 1, result.BestIndex)
		best := result.BestModel.(*estimators.LogisticRegressionModel)
		assert.Equal(t, names, best.ClassNames())
		assert.Equal(t, []string{"signal", "noise"}, best.FeatureNamesIn())
	})
	assert.Contains(t, fmt.Sprint(candidates[1]), "LogisticRegression{")
}

// spy is settings that record what their fits were given.
type spy struct {
	saw func(*data.Matrix, data.FitOptions)
}

func (s spy) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*estimators.KMeansModel, error) {
	s.saw(x.(*data.Matrix), data.Options(opts...))
	return estimators.KMeans{NClusters: 1}.Fit(ctx, x)
}

func TestEveryFitGetsTheSchemaAndItsOwnRowsOptions(t *testing.T) {
	values, fits := []float64{1, 2, 3, 4, 5, 6}, 0
	x, err := data.FromSlice(6, 1, values)
	require.NoError(t, err)
	_, err = estimators.GridSearchUnsupervised(gputest.CPU(t), []spy{{func(x *data.Matrix, options data.FitOptions) {
		fits++
		assert.Equal(t, "v", x.Schema()[0].Name)
		assert.Equal(t, []string{"a"}, options.ClassNames)
		assert.Equal(t, mat.Col(nil, 0, x), options.Weights)
		assert.Equal(t, mat.Col(nil, 0, x), options.Target)
	}}}, named(x, "v"), nil, nil, data.WithWeights(values), data.WithTarget(values), data.WithClassNames([]string{"a"}))
	require.NoError(t, err)
	assert.Equal(t, 6, fits)
}

func TestRandomisedSearch(t *testing.T) {
	draw := func(random *rand.Rand) estimators.Ridge {
		return estimators.Ridge{Alpha: new(estimators.LogUniform(random, 1e-2, 1e6))}
	}
	candidates, decades := estimators.RandomCandidates(800, 7, draw), make([]int, 8)
	assert.Equal(t, candidates[:9], estimators.RandomCandidates(9, 7, draw))
	assert.NotEqual(t, candidates[:9], estimators.RandomCandidates(9, 8, draw))
	for _, c := range candidates {
		decades[int(math.Log10(*c.Alpha)+2)]++
	}
	assert.Greater(t, slices.Min(decades), 70)

	x, _, y := threeGroups(t, 40, 3)
	result, err := estimators.GridSearch(gputest.CPU(t), candidates[:9], x, y, nil, estimators.NegMeanAbsoluteError)
	require.NoError(t, err)
	assert.Less(t, *result.BestModel.Settings().Alpha, 10.0)
	_, err = estimators.GridSearch(gputest.CPU(t), estimators.RandomCandidates(-1, 0, draw), x, y, nil, estimators.R2)
	assert.ErrorIs(t, err, data.ErrInvalidInput)
}

func TestSelectionErrors(t *testing.T) {
	x, y := overlapping(t, 30, 3)
	ctx, logistic := gputest.CPU(t), estimators.LogisticRegression{}
	var noContext context.Context
	refused := func(want string) func(any, error) {
		return func(_ any, err error) {
			t.Helper()
			assert.ErrorIs(t, err, data.ErrInvalidInput, want)
			assert.ErrorContains(t, err, want)
		}
	}
	refused("neg_log_loss")(estimators.CrossValidate(ctx, logistic, x, y, nil, []string{"log_loss"}))
	refused("a scorer for classification")(estimators.CrossValidate(ctx, logistic, x, y, nil, []string{"r2"}))
	refused("there are 3 labels")(estimators.CrossValScore(ctx, logistic, x, y, nil, estimators.F1))
	refused("context")(estimators.CrossValidate(noContext, logistic, x, y, nil, nil))
	refused("some are nil")(estimators.Compare(ctx, make([]estimators.Candidate[[]int], 1), x, y, nil, nil))
	refused("length of the target")(estimators.CrossValidate(ctx, logistic, x, y, nil, nil, data.WithTarget(y[1:])))
	series, err := estimators.TimeSeriesSplit{}.Split(len(y))
	require.NoError(t, err)
	refused("test row 0 0 times")(estimators.CrossValPredict(ctx, logistic, x, y, series))
	model := fitSupervised(ctx, t, logistic, x, y)
	refused("length of y")(estimators.ROCAUC(ctx, model, x, y[1:], nil))
	refused("empty")(estimators.Accuracy(ctx, model, nil, nil, nil))
	refused("has no PredictProba")(estimators.NegLogLoss(ctx, fit(ctx, t, estimators.KMeans{NClusters: 2}, x), x, y, nil))
	refused("has no Predict")(estimators.R2(ctx, model, x, make([]float64, len(y)), nil))
	_, err = estimators.ROCAUC(ctx, new(estimators.LogisticRegressionModel), x, y, nil)
	assert.ErrorIs(t, err, data.ErrNotFitted)
}
