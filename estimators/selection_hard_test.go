package estimators_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/metrics"
)

func oneColumn(t testing.TB, values ...float64) *data.Matrix {
	x, err := data.FromSlice(len(values), 1, values)
	require.NoError(t, err)
	return x
}

func TestRanksSurviveSaturatedProbabilities(t *testing.T) {
	logistic := estimators.Any(estimators.LogisticRegression{})
	line, ends := oneColumn(t, -2, -2.1, -1, -1.1, 1, 1.1, 2, 2.1), []int{0, 0, 0, 0, 1, 1, 1, 1}
	for name, settings := range map[string]estimators.Candidate[[]int]{
		"alone":      logistic,
		"pipeline":   estimators.Any(estimators.PipeSupervised(estimators.StandardScaler{}, logistic)),
		"calibrated": estimators.Any(estimators.CalibratedClassifierCV{Estimator: logistic, CV: estimators.KFold{NSplits: 2}}),
	} {
		gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
			model := fitSupervised(ctx, t, settings, line, ends)
			for _, far := range []float64{-80, 50, -8e4, 8e4} {
				for _, scorer := range []string{"roc_auc", "average_precision"} {
					got, err := classifierScorers[scorer](ctx, model, oneColumn(t, far, far+10, far+20, far+30), []int{0, 0, 1, 1}, nil)
					require.NoError(t, err)
					assert.Equal(t, 1.0, got, "%s: %s at %v", name, scorer, far)
				}
			}
		})
	}

	// Every row's probability of class 2 rounds to 1, and of the others to 0. Exactly, class 2 is likeliest in the last two rows,
	// and class 0 in the first two.
	ctx := gputest.CPU(t)
	model := fitSupervised(ctx, t, logistic, line, []int{0, 0, 0, 1, 1, 2, 2, 2})
	for _, scorer := range []string{"roc_auc", "roc_auc_ovr_weighted", "average_precision"} {
		got, err := classifierScorers[scorer](ctx, model, oneColumn(t, 5e4, 6e4, 7e4, 8e4), []int{0, 0, 2, 2}, nil)
		require.NoError(t, err)
		assert.Equal(t, 1.0, got, scorer)
	}
}

// withRareClass gives the last class only row 7.
func withRareClass(t testing.TB, classes int) (*data.Matrix, []int) {
	x, y := overlapping(t, 40, classes-1)
	y[7] = classes - 1
	return x, y
}

func TestARareClassEndsNoSearch(t *testing.T) {
	ctx := gputest.CPU(t)
	x, y := withRareClass(t, 3)
	for _, settings := range []estimators.Candidate[[]int]{
		estimators.Any(estimators.LogisticRegression{ClassWeight: map[int]float64{2: 10}}),
		estimators.Any(estimators.PipeSupervised(estimators.StandardScaler{}, estimators.KNeighborsClassifier{})),
		estimators.Any(estimators.CalibratedClassifierCV{Estimator: referenceClassifiers["logistic"]}),
		estimators.Any(estimators.CalibratedClassifierCV{Estimator: referenceClassifiers["logistic"], Method: estimators.IsotonicCalibration, NoEnsemble: true}),
	} {
		for name, scorer := range classifierScorers {
			if !takesTwoClasses(name) {
				scores, err := estimators.CrossValScore(ctx, settings, x, y, nil, scorer)
				require.NoError(t, err, "%v by %s", settings, name)
				assert.False(t, floats.HasNaN(scores), "%v by %s: %v", settings, name, scores)
			}
		}
		proba, err := estimators.CrossValPredictProba(ctx, settings, x, y, nil)
		require.NoError(t, err)
		assert.Zero(t, proba.At(7, 2), "the fit that predicts the rare row never saw its class")
		for row := range y {
			approx.Equal(t, 1, floats.Sum(proba.RawRowView(row)), approx.Tolerance{Abs: 1e-14})
		}
		// The folds are of one size, so the mean of their losses is the loss of all the rows.
		want, err := metrics.LogLoss(y, proba, nil)
		require.NoError(t, err)
		scores, err := estimators.CrossValidate(ctx, settings, x, y, nil, []string{"neg_log_loss"})
		require.NoError(t, err)
		approx.Equal(t, -want, scores.Mean("neg_log_loss"), approx.Tolerance{Rel: 1e-12})
	}
	_, err := estimators.CrossValScore(ctx, estimators.LogisticRegression{ClassWeight: map[int]float64{9: 10}}, x, y, nil, nil)
	assert.ErrorContains(t, err, "ClassWeight", "a mistyped label")
}

func TestASplitMayTrainOnOneClass(t *testing.T) {
	ctx, logistic := gputest.CPU(t), estimators.LogisticRegression{}
	x, y := withRareClass(t, 2)
	scores, err := estimators.CrossValidate(ctx, logistic, x, y, nil, []string{"accuracy", "neg_log_loss", "roc_auc", "f1"})
	require.NoError(t, err)
	approx.Equal(t, 39.0/40, scores.Mean("accuracy"), approx.Tolerance{Abs: 1e-15})
	approx.Equal(t, -52*math.Ln2/8, slices.Min(scores["neg_log_loss"]), approx.Tolerance{Abs: 1e-12})
	assert.Equal(t, 0.5, scores.Mean("roc_auc"), "only one split tests both classes, and its rows all tie")
	assert.Equal(t, 4, floats.Count(math.IsNaN, scores["roc_auc"]))

	predicted, err := estimators.CrossValPredict(ctx, logistic, x, y, nil)
	require.NoError(t, err)
	assert.Equal(t, make([]int, 40), predicted)
	calibrated := fitSupervised(ctx, t, estimators.CalibratedClassifierCV{Estimator: estimators.Any(logistic)}, x, y)
	assert.Len(t, calibrated.Estimators(), 4)

	// Neighbours can be fitted to one class, but are compared with the other family on the same splits.
	families := []estimators.Candidate[[]int]{referenceClassifiers["neighbors"], referenceClassifiers["logistic"]}
	result, err := estimators.GridSearch(ctx, families, x, y, nil, estimators.Accuracy)
	require.NoError(t, err)
	assert.Equal(t, []float64{1, 1}, result.MeanScores)
	assert.Equal(t, 1, floats.Count(math.IsNaN, result.Scores[0]))

	_, err = estimators.CrossValidate(ctx, logistic, x, make([]int, 40), nil, nil)
	assert.ErrorContains(t, err, "at least 2 classes", "y itself has one class")
	_, err = estimators.CrossValScore(ctx, logistic, x, y, nil, estimators.ROCAUC)
	assert.ErrorIs(t, err, metrics.ErrUndefined, "no split has a score")
}

func TestAScorerOfYourOwnMayLeaveASplitUndefined(t *testing.T) {
	x, y := withRareClass(t, 3)
	logLoss := func(ctx context.Context, model *estimators.LogisticRegressionModel, x *data.Matrix, y []int, _ []float64) (float64, error) {
		proba, err := model.PredictProba(ctx, x)
		if err != nil {
			return 0, err
		}
		loss, err := metrics.LogLoss(y, proba, model.Classes())
		return -loss, err
	}
	result, err := estimators.GridSearch(gputest.CPU(t), []estimators.LogisticRegression{{C: 1e-6}, {}}, x, y, nil, logLoss)
	require.NoError(t, err)
	assert.Equal(t, 1, floats.Count(math.IsNaN, result.Scores[1]))
	assert.Greater(t, result.MeanScores[1], result.MeanScores[0])
	assert.Equal(t, 1, result.BestIndex)
}
