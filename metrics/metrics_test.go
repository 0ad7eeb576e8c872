package metrics_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/metrics"
)

var (
	truth     = []int{7, -2, 7, 1, 1, -2, 7, 7, 1, 7}
	predicted = []int{7, 1, 7, 1, 9, -2, 1, 7, 7, -2}
	weighted  = data.WithWeights([]float64{1, 2, .5, 3, 1, 1, 0, 2, 1, 4})
	proba     = mat.NewDense(10, 3, []float64{
		.1, .2, .7, .5, .2, .3, .3, .4, .3, .1, .7, .2, .4, .2, .4, .3, .3, .4, 0, 1, 0, .2, .1, .7, .3, .4, .3, .5, .2, .3,
	})
)

func isOne(labels []int) []int {
	binary := make([]int, len(labels))
	for i, label := range labels {
		if label == 1 {
			binary[i] = 1
		}
	}
	return binary
}

func scattered(rows int) *mat.Dense {
	values := make([]float64, 4*rows)
	for i := range values {
		values[i] = math.Sin(float64(i * i))
	}
	return mat.NewDense(rows, 4, values)
}

func expect(t *testing.T, what string, want float64) func(float64, error) {
	return func(got float64, err error) {
		t.Helper()
		require.NoError(t, err, what)
		approx.Equal(t, want, got, approx.Tolerance{Abs: 1e-13}, what)
	}
}

// The expected values in this test and the next two are scikit-learn's.
func TestAverages(t *testing.T) {
	for _, c := range []struct {
		name  string
		score func(yTrue, yPred []int, average metrics.Average, opts ...data.FitOption) (float64, error)
		want  [4]float64
	}{
		{"Precision", metrics.PrecisionScore, [4]float64{0.6, 0.4838709677419355, 0.3944444444444445, 0.6086021505376344}},
		{"Recall", metrics.RecallScore, [4]float64{0.6, 0.4838709677419355, 0.35, 0.4838709677419355}},
		{"F1", metrics.F1Score, [4]float64{0.6, 0.4838709677419355, 0.35833333333333334, 0.5241935483870968}},
	} {
		expect(t, c.name, c.want[0])(c.score(isOne(truth), isOne(predicted), "", weighted))
		expect(t, c.name+" of no positives", 0)(c.score([]int{0}, []int{0}, metrics.Binary))
		for i, average := range []metrics.Average{metrics.Micro, metrics.Macro, metrics.Weighted} {
			expect(t, c.name+" "+string(average), c.want[1+i])(c.score(truth, predicted, average, weighted))
		}
	}
}

func TestScores(t *testing.T) {
	ctx, x, first, second := t.Context(), scattered(200), mat.Col(nil, 0, proba), mat.Col(nil, 1, proba)
	expect(t, "mean absolute error", 0.27419354838709675)(metrics.MeanAbsoluteError(first, second, weighted))
	expect(t, "mean squared error", 0.11)(metrics.MeanSquaredError(first, second, weighted))
	expect(t, "R2", -3.0193916349809884)(metrics.R2Score(first, second, weighted))
	expect(t, "several targets", 0.305)(metrics.MeanAbsoluteErrorMulti(proba.Slice(0, 10, 0, 2), proba.Slice(0, 10, 1, 3)))
	expect(t, "ties", 0.6666666666666666)(metrics.ROCAUCScore(isOne(truth), second))
	expect(t, "weighted ties", 0.9000000000000001)(metrics.ROCAUCScore(isOne(truth), second, weighted))
	expect(t, "macro", 0.7925)(metrics.ROCAUCScoreOVR(truth, proba, nil, metrics.Macro, weighted))
	expect(t, "weighted", 0.7904032258064515)(metrics.ROCAUCScoreOVR(truth, proba, nil, metrics.Weighted, weighted))
	expect(t, "micro", 0.8228407908428721)(metrics.ROCAUCScoreOVR(truth, proba, nil, metrics.Micro, weighted))
	expect(t, "one column", 4.056834871466932)(metrics.LogLoss(isOne(truth), proba.ColView(1), nil))
	expect(t, "an absent label", 0.7512649762748712)(metrics.LogLoss(truth[:3], proba.Slice(0, 3, 0, 3), []int{-2, 1, 7}))
	expect(t, "labels in any order", 4.685546350387826)(metrics.LogLoss(truth, proba, []int{7, 1, -2}))
	expect(t, "euclidean", 0.835890625)(metrics.Trustworthiness(ctx, x, x.Slice(0, 200, 0, 2), 0, data.Euclidean))
	expect(t, "cosine", 0.8341458333333334)(metrics.Trustworthiness(ctx, x, x.Slice(0, 200, 0, 2), 0, data.Cosine))
	expect(t, "manhattan", 0.8932083333333334)(metrics.Trustworthiness(ctx, x, x.Slice(0, 200, 0, 2), 0, data.Manhattan))
	x.SetRow(0, make([]float64, 4))
	x.SetRow(1, make([]float64, 4))
	expect(t, "rows of zeros", -0.037306676016648596)(metrics.SilhouetteScore(ctx, x, slices.Repeat(truth, 20), data.Cosine))
}

func TestConfusionAndClassScores(t *testing.T) {
	counts, labels, err := metrics.ConfusionMatrix(truth, predicted, weighted)
	want := mat.NewDense(4, 4, []float64{1, 2, 0, 0, 0, 3, 1, 1, 4, 0, 3.5, 0, 0, 0, 0, 0})
	require.NoError(t, err)
	assert.Equal(t, want, counts)
	assert.Equal(t, []int{-2, 1, 7, 9}, labels)
	scores, err := metrics.ClassScores(truth, predicted, weighted)
	require.NoError(t, err)
	assert.Equal(t, metrics.ClassScore{Label: -2, Precision: .2, Recall: 1. / 3, F1: .25, Support: 3}, scores[0])
	assert.Equal(t, metrics.ClassScore{Label: 9}, scores[3])
}

func TestExtremes(t *testing.T) {
	expect(t, "tiny targets", 0.5)(metrics.R2Score([]float64{1e-200, 2e-200, 3e-200}, []float64{1e-200, 2e-200, 4e-200}))
	expect(t, "a constant whose mean rounds", 0)(metrics.R2Score([]float64{9, .1, .1, .1}, []float64{0, .1, .1, .2}, data.WithWeights([]float64{0, 1, 1, 1})))
	expect(t, "huge weights", 0.5)(metrics.AccuracyScore([]int{1, 2}, []int{1, 1}, data.WithWeights([]float64{1e308, 1e308})))
	expect(t, "tiny distances", 1)(metrics.SilhouetteScore(t.Context(), mat.NewVecDense(4, []float64{0, 0, 1e-200, 1e-200}), []int{0, 0, 1, 1}, ""))
	expect(t, "equal rows", 0)(metrics.SilhouetteScore(t.Context(), mat.NewVecDense(4, nil), []int{0, 0, 1, 1}, ""))
	const n = 400_000 // whose pair counts have products beyond 64 bits
	expect(t, "many rows", -1./(n-2))(metrics.AdjustedRandScore(slices.Repeat([]int{0, 1, 0, 1}, n/4), slices.Repeat([]int{0, 0, 1, 1}, n/4)))
}

func TestWorkersChangeNoBits(t *testing.T) {
	x, long := scattered(300), scattered(50_000).RawMatrix().Data
	answers := func(workers int) []float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
		samples, silhouetteErr := metrics.SilhouetteSamples(t.Context(), x, slices.Repeat(truth, 30), "")
		trust, trustErr := metrics.Trustworthiness(t.Context(), x, x.ColView(0), 7, data.InnerProduct)
		r2, err := metrics.R2Score(long[1:], long[:len(long)-1])
		require.NoError(t, errors.Join(silhouetteErr, trustErr, err))
		return append(samples, trust, r2)
	}
	one := answers(1)
	approx.Slices(t, one, answers(2), approx.Tolerance{})
	approx.Slices(t, one, answers(8), approx.Tolerance{})
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := metrics.SilhouetteScore(ctx, proba, truth, "")
	assert.ErrorIs(t, err, context.Canceled)
	_, err = metrics.Trustworthiness(ctx, proba, proba, 2, "")
	assert.ErrorIs(t, err, context.Canceled)
}

func TestProgressChangesNoBits(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	x, labels := scattered(300), slices.Repeat(truth, 30)
	var done []int
	reported, reportedErr := metrics.SilhouetteSamples(t.Context(), x, labels, "", data.WithProgress(func(p data.Progress) { done = append(done, p.Done) }))
	quiet, err := metrics.SilhouetteSamples(t.Context(), x, labels, "")
	require.NoError(t, errors.Join(reportedErr, err))
	approx.Slices(t, quiet, reported, approx.Tolerance{})
	assert.Equal(t, []int{256, 300}, done)
}

func TestBadInput(t *testing.T) {
	ctx, two, nan := t.Context(), []float64{1, 2}, []float64{1, math.NaN()}
	var noContext context.Context
	refused := func(want string) func(float64, error) {
		return func(_ float64, err error) {
			t.Helper()
			assert.ErrorIs(t, err, data.ErrInvalidInput, want)
			assert.ErrorContains(t, err, want)
		}
	}
	refused("R2Score: the matrix is empty")(metrics.R2Score(nil, nil))
	refused("at least two rows")(metrics.R2Score(two[:1], two[:1]))
	refused("rows in yPred is 1")(metrics.MeanSquaredError(two, two[:1]))
	refused("yPred has NaN at row 1")(metrics.MeanAbsoluteError(two, nan))
	refused("columns in yPred is 1")(metrics.R2ScoreMulti(proba, proba.ColView(0)))
	refused("yTrue: the matrix is empty")(metrics.R2ScoreMulti(nil, proba))
	refused("number of weights")(metrics.AccuracyScore(truth, truth, data.WithWeights(two)))
	refused("progress")(metrics.AccuracyScore(truth, truth, data.WithProgress(func(data.Progress) {})))
	refused("there are 4 labels")(metrics.F1Score(truth, predicted, metrics.Binary))
	refused("scores label 1")(metrics.F1Score([]int{0, 2}, []int{0, 2}, ""))
	refused("average is \"samples\"")(metrics.RecallScore(truth, truth, "samples"))
	refused("labels in yTrue is 1")(metrics.ROCAUCScore([]int{1, 1}, two))
	refused("score has NaN")(metrics.ROCAUCScore([]int{0, 1}, nan))
	refused("each with some weight")(metrics.ROCAUCScore([]int{0, 1}, two, data.WithWeights([]float64{0, 1})))
	refused("label 5")(metrics.ROCAUCScoreOVR(isOne(truth), proba, []int{0, 1, 5}, ""))
	refused("columns of proba is 4")(metrics.LogLoss(predicted, proba, nil))
	refused("9, which is not in labels")(metrics.LogLoss(predicted, proba, []int{-2, 1, 7}))
	refused("labels has 1 twice")(metrics.LogLoss(truth, proba, []int{1, 1, 7}))
	refused("proba has 2 at row 1")(metrics.LogLoss([]int{0, 1}, mat.NewVecDense(2, two), nil))
	refused("number of labels is 2")(metrics.SilhouetteScore(ctx, proba, []int{0, 1}, ""))
	refused("Metric is \"inner_product\"")(metrics.SilhouetteScore(ctx, proba, truth, data.InnerProduct))
	refused("context")(metrics.SilhouetteScore(noContext, proba, truth, ""))
	refused("leave out WithWeights")(metrics.SilhouetteScore(ctx, proba, truth, "", weighted))
	refused("nNeighbors is 5")(metrics.Trustworthiness(ctx, proba, proba, 0, ""))
	refused("embedded has NaN at row 1")(metrics.Trustworthiness(ctx, proba, mat.NewVecDense(10, slices.Repeat(nan, 5)), 1, ""))
	refused("AdjustedRandScore: the number of r")(metrics.AdjustedRandScore(truth, nil))
}
