package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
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
		if err != nil || !(math.Abs(got-want) <= 1e-13) {
			t.Errorf("%s: got %v and error %v, want %v", what, got, err, want)
		}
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
	if err != nil || !mat.Equal(counts, want) || !slices.Equal(labels, []int{-2, 1, 7, 9}) {
		t.Errorf("got %v for %v, and error %v", counts, labels, err)
	}
	scores, err := metrics.ClassScores(truth, predicted, weighted)
	if err != nil || scores[0] != (metrics.ClassScore{Label: -2, Precision: .2, Recall: 1. / 3, F1: .25, Support: 3}) || scores[3] != (metrics.ClassScore{Label: 9}) {
		t.Errorf("got %v and error %v", scores, err)
	}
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
	answers := func(workers int) string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
		samples, silhouetteErr := metrics.SilhouetteSamples(t.Context(), x, slices.Repeat(truth, 30), "")
		trust, trustErr := metrics.Trustworthiness(t.Context(), x, x.ColView(0), 7, data.InnerProduct)
		r2, err := metrics.R2Score(long[1:], long[:len(long)-1])
		if err = errors.Join(silhouetteErr, trustErr, err); err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(samples, trust, r2)
	}
	if one := answers(1); one != answers(2) || one != answers(8) {
		t.Error("the answers differ")
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, err := range []error{errorOf(metrics.SilhouetteScore(ctx, proba, truth, "")), errorOf(metrics.Trustworthiness(ctx, proba, proba, 2, ""))} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestScoresOverPairsAreDispatched(t *testing.T) {
	for name, score := range map[string]func(context.Context) error{
		"SilhouetteScore":   func(ctx context.Context) error { return errorOf(metrics.SilhouetteScore(ctx, proba, truth, "")) },
		"SilhouetteSamples": func(ctx context.Context) error { return errorOf(metrics.SilhouetteSamples(ctx, proba, truth, "")) },
		"Trustworthiness":   func(ctx context.Context) error { return errorOf(metrics.Trustworthiness(ctx, proba, proba, 2, "")) },
	} {
		var profile accel.Profile
		err := score(accel.WithProfile(accel.WithMode(t.Context(), accel.Auto), &profile))
		if rows := profile.Methods(); err != nil || len(rows) != 1 || rows[0].Method != name || rows[0].Fallbacks[accel.UnsupportedSetting] != 1 {
			t.Errorf("%s under Auto: %v, and the profile %+v", name, err, rows)
		}
		err = score(accel.WithMode(t.Context(), accel.RequireGPU))
		if refusal, ok := errors.AsType[*accel.UnavailableError](err); !ok || refusal.Reason != accel.UnsupportedSetting {
			t.Errorf("%s under RequireGPU: %v", name, err)
		}
	}
}

func TestProgressChangesNoBits(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	x, labels := scattered(300), slices.Repeat(truth, 30)
	var done []int
	reported, reportedErr := metrics.SilhouetteSamples(t.Context(), x, labels, "", data.WithProgress(func(p data.Progress) { done = append(done, p.Done) }))
	quiet, err := metrics.SilhouetteSamples(t.Context(), x, labels, "")
	if err = errors.Join(reportedErr, err); err != nil || !slices.Equal(reported, quiet) || !slices.Equal(done, []int{256, 300}) {
		t.Errorf("the reports are %v, and the error is %v", done, err)
	}
}

func TestBadInput(t *testing.T) {
	ctx, two, nan := t.Context(), []float64{1, 2}, []float64{1, math.NaN()}
	var noContext context.Context
	for want, err := range map[string]error{
		"R2Score: the matrix is empty":       errorOf(metrics.R2Score(nil, nil)),
		"at least two rows":                  errorOf(metrics.R2Score(two[:1], two[:1])),
		"rows in yPred is 1":                 errorOf(metrics.MeanSquaredError(two, two[:1])),
		"yPred has NaN at row 1":             errorOf(metrics.MeanAbsoluteError(two, nan)),
		"columns in yPred is 1":              errorOf(metrics.R2ScoreMulti(proba, proba.ColView(0))),
		"yTrue: the matrix is empty":         errorOf(metrics.R2ScoreMulti(nil, proba)),
		"number of weights":                  errorOf(metrics.AccuracyScore(truth, truth, data.WithWeights(two))),
		"progress":                           errorOf(metrics.AccuracyScore(truth, truth, data.WithProgress(func(data.Progress) {}))),
		"there are 4 labels":                 errorOf(metrics.F1Score(truth, predicted, metrics.Binary)),
		"scores label 1":                     errorOf(metrics.F1Score([]int{0, 2}, []int{0, 2}, "")),
		"average is \"samples\"":             errorOf(metrics.RecallScore(truth, truth, "samples")),
		"labels in yTrue is 1":               errorOf(metrics.ROCAUCScore([]int{1, 1}, two)),
		"score has NaN":                      errorOf(metrics.ROCAUCScore([]int{0, 1}, nan)),
		"each with some weight":              errorOf(metrics.ROCAUCScore([]int{0, 1}, two, data.WithWeights([]float64{0, 1}))),
		"label 5":                            errorOf(metrics.ROCAUCScoreOVR(isOne(truth), proba, []int{0, 1, 5}, "")),
		"columns of proba is 4":              errorOf(metrics.LogLoss(predicted, proba, nil)),
		"9, which is not in labels":          errorOf(metrics.LogLoss(predicted, proba, []int{-2, 1, 7})),
		"labels has 1 twice":                 errorOf(metrics.LogLoss(truth, proba, []int{1, 1, 7})),
		"proba has 2 at row 1":               errorOf(metrics.LogLoss([]int{0, 1}, mat.NewVecDense(2, two), nil)),
		"number of labels is 2":              errorOf(metrics.SilhouetteScore(ctx, proba, []int{0, 1}, "")),
		"Metric is \"inner_product\"":        errorOf(metrics.SilhouetteScore(ctx, proba, truth, data.InnerProduct)),
		"context":                            errorOf(metrics.SilhouetteScore(noContext, proba, truth, "")),
		"leave out WithWeights":              errorOf(metrics.SilhouetteScore(ctx, proba, truth, "", weighted)),
		"nNeighbors is 5":                    errorOf(metrics.Trustworthiness(ctx, proba, proba, 0, "")),
		"embedded has NaN at row 1":          errorOf(metrics.Trustworthiness(ctx, proba, mat.NewVecDense(10, slices.Repeat(nan, 5)), 1, "")),
		"AdjustedRandScore: the number of r": errorOf(metrics.AdjustedRandScore(truth, nil)),
	} {
		if !errors.Is(err, data.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
