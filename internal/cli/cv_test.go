package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// visits is the columns of visits.csv. Its days are out of order, and each has two rows.
type visits struct {
	x                     *mat.Dense
	kinds, patients       []int
	costs, weights, times []float64
}

func writeVisits(t *testing.T) (v visits) {
	const rows = 48
	random, text := rand.New(rand.NewPCG(2, 2)), "a,b,kind,cost,w,patient,day\n"
	v.x = mat.NewDense(rows, 2, nil)
	for row := range rows {
		kind, patient, day := random.IntN(3), random.IntN(9), 1+row*7%24
		a, b, weight := float64(kind)+random.NormFloat64(), random.NormFloat64(), float64(1+row%3)
		cost := a - b + random.NormFloat64()
		v.x.SetRow(row, []float64{a, b})
		v.kinds, v.patients = append(v.kinds, kind), append(v.patients, patient)
		v.costs, v.weights, v.times = append(v.costs, cost), append(v.weights, weight), append(v.times, float64(day))
		text += fmt.Sprintf("%v,%v,%c,%v,%v,p%d,2026-03-%02d\n", a, b, 'x'+kind, cost, weight, patient, day)
	}
	writeText(t, "visits.csv", text)
	return v
}

type cvSummary struct {
	Mean, Std float64
	Scores    []*float64
}

func parseCV(t *testing.T, stdout string) (summaries map[string]cvSummary) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(stdout), &summaries))
	return summaries
}

// expectLibrary holds a line's scores to the library's, whose losses are negated.
func expectLibrary(t *testing.T, line string, want estimators.Scores) {
	t.Helper()
	got, tolerance := parseCV(t, succeed(t, line+" --json")), approx.Tolerance{Abs: 1e-9}
	require.Len(t, got, len(want), line)
	for name, scores := range want {
		short, isLoss := strings.CutPrefix(name, "neg_")
		sign := map[bool]float64{true: -1, false: 1}[isLoss]
		require.Len(t, got[short].Scores, len(scores), line)
		for split, score := range scores {
			approx.Equal(t, sign*score, *got[short].Scores[split], tolerance, line)
		}
		approx.Slices(t, []float64{sign * want.Mean(name), want.Std(name)}, []float64{got[short].Mean, got[short].Std}, tolerance, line)
	}
}

func TestCVGivesTheLibrarysScores(t *testing.T) {
	workspace(t)
	v, ctx := writeVisits(t), gputest.CPU(t)
	must := func(splits []estimators.Split, err error) []estimators.Split {
		require.NoError(t, err)
		return splits
	}
	for flags, splits := range map[string][]estimators.Split{
		"":                          must(estimators.KFold{}.Split(48)),
		"--folds 3 --shuffle":       must(estimators.KFold{NSplits: 3, Shuffle: true}.Split(48)),
		"--seed 4":                  must(estimators.KFold{Shuffle: true, RandomState: 4}.Split(48)),
		"--groups patient":          must(estimators.GroupKFold{}.Split(v.patients)),
		"--groups patient --seed 4": must(estimators.GroupKFold{Shuffle: true, RandomState: 4}.Split(v.patients)),
		"--time-order --gap 2":      must(estimators.TimeSeriesSplit{Gap: 2}.Split(48)),
		"--time day --folds 3":      must(estimators.TimeSeriesSplit{NSplits: 3}.ByTime(v.times)),
	} {
		settings := estimators.PipeSupervised(estimators.StandardScaler{}, estimators.Ridge{Alpha: new(9.0)})
		want, err := estimators.CrossValidate(ctx, settings, v.x, v.costs, splits, []string{"r2", "neg_mean_absolute_error"}, estimators.WithWeights(v.weights))
		require.NoError(t, err)
		expectLibrary(t, "cv StandardScaler,Ridge visits.csv --target cost --weights w --select a,b --set alpha=9 --backend cpu --metric r2,mean_absolute_error "+flags, want)
	}
	for flags, splits := range map[string][]estimators.Split{
		"--drop patient":   must(estimators.KFold{NSplits: 2}.Stratified(v.kinds)),
		"--groups patient": must(estimators.GroupKFold{NSplits: 2}.Stratified(v.kinds, v.patients)),
	} {
		usual := []string{"accuracy", "precision_macro", "recall_macro", "f1_macro", "neg_log_loss", "roc_auc"}
		want, err := estimators.CrossValidate(ctx, estimators.LogisticRegression{}, v.x, v.kinds, splits, usual)
		require.NoError(t, err)
		expectLibrary(t, "cv LogisticRegression visits.csv --target kind --drop cost,w,day --folds 2 --backend cpu "+flags, want)
	}
}

func TestCVRunsOnEachBackend(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		backend := t.Name()[strings.LastIndex(t.Name(), "/")+1:]
		workspace(t)
		// Each half is on a line of its own, so the other's errors are all 2 for y and 4 for z.
		writeText(t, "lines.csv", "x,y,z\n0,0,0\n1,1,1\n2,4,6\n3,5,7\n")
		var stdout, stderr strings.Builder
		line := "cv LinearRegression lines.csv --target y,z --folds 2 --metric mean_absolute_error --json --backend " + backend
		require.Zero(t, run(ctx, strings.Fields(line), &stdout, &stderr), stderr.String())
		approx.Equal(t, 3, parseCV(t, stdout.String())["mean_absolute_error"].Mean, approx.Tolerance{Abs: 1e-9})
	})
}

func TestCVPrintsMeansAndSpreads(t *testing.T) {
	workspace(t)
	// The folds' centres are (8, 7) and (0, 1), so each fold's rows are at squared distances of 113 and 89 from the other's.
	expectText(t, succeed(t, "cv KMeans points.npy --set n_clusters=1 --folds 2 --metric inertia --backend cpu"),
		"Cross-validated KMeans on 4 rows, in 2 folds metric mean std inertia 202 0")
}

func TestCVGoesOnPastARareClass(t *testing.T) {
	workspace(t)
	writeText(t, "three.csv", "x,y\n0,a\n1,a\n2,a\n3,a\n7,b\n8,b\n9,b\n10,b\n20,rare\n")
	got := parseCV(t, succeed(t, `cv LogisticRegression three.csv --target y --folds 3 --set class_weight={"rare":2} --json --backend cpu`))
	assert.Greater(t, got["log_loss"].Mean, 52*math.Ln2/9, "the rare row alone costs this")
	assert.Less(t, got["log_loss"].Mean, 52*math.Ln2/9+1)
	assert.Len(t, got["roc_auc"].Scores, 3)

	writeText(t, "two.csv", "x,y\n0,a\n1,a\n2,a\n3,a\n4,a\n20,rare\n")
	stdout, stderr := expectStatus(t, 0, "cv LogisticRegression two.csv --target y --folds 3 --json --backend cpu")
	got = parseCV(t, stdout)
	approx.Equal(t, 5.0/6, got["accuracy"].Mean, approx.Tolerance{Abs: 1e-15})
	assert.Equal(t, cvSummary{0.5, 0, []*float64{nil, nil, new(0.5)}}, got["roc_auc"])
	expectText(t, stderr, "roc_auc is of only 1 of the 3 splits")
}

func TestScoreRanksRowsWhoseProbabilitiesRound(t *testing.T) {
	workspace(t)
	writeText(t, "train.csv", "x,y\n-2,0\n-1,0\n1,1\n2,1\n")
	writeText(t, "far.csv", "x,y\n-80,0\n-70,0\n-60,1\n-50,1\n")
	succeed(t, "fit LogisticRegression train.csv --target y --out m")
	expectScores(t, "score m far.csv --metric roc_auc,average_precision", map[string]float64{"roc_auc": 1, "average_precision": 1})
}

func TestCVNamesPlacesInTheFile(t *testing.T) {
	workspace(t)
	writeText(t, "gaps.csv", "x,y,g,t\n1,NA,a,1\n2,2,a,2\n3,3,,\n4,4,b,4\n5,5,b,5\nNA,6,c,6\n7,7,c,7\n")
	const cv = "cv Ridge gaps.csv --target y --folds 2 --select x --backend cpu "
	refuse(t, exitFailure, cv, "--drop-missing")
	refuse(t, exitFailure, cv+"--drop-missing", `line 7, column "x"`)
	refuse(t, exitFailure, cv+"--drop-missing --time-order", `line 7, column "x"`)
	refuse(t, exitFailure, "cv Ridge gaps.csv --target t --select x", "line 4")

	writeText(t, "gaps.csv", "x,y,g,t\n1,1,a,1\n2,2,a,2\n3,3,,\n4,4,b,4\n5,5,b,5\n6,6,c,6\n7,7,c,7\n")
	for _, by := range []string{"--groups g", "--time t"} {
		refuse(t, exitFailure, cv+by, "line 4")
		stdout, stderr := expectStatus(t, 0, cv+by+" --drop-missing")
		expectText(t, stdout, "on 6 rows")
		expectText(t, stderr, "skipped 1 of the 7 rows")
	}
}

func TestCVRefusals(t *testing.T) {
	workspace(t)
	writeVisits(t)
	const cv = "cv Ridge visits.csv --target cost --select a,b --backend cpu "
	for flags, cause := range map[string]string{
		"--folds 0":                   "--folds is 0",
		"--folds 49":                  "--folds is 49",
		"--groups patient --folds 10": "number of groups, 9",
		"--time day --time-order":     "not both",
		"--time day --seed 0":         "take no --shuffle",
		"--gap 1":                     "--gap is for",
		"--time-order --gap 40":       "--gap is 40",
		"--groups cost":               "cannot serve both",
		"--groups patent":             `did you mean "patient"?`,
		"--metric accuracy":           "has no metric",
	} {
		refuse(t, exitUsage, cv+flags, cause)
	}
	refuse(t, exitFailure, cv+"--time patient", "one column of dates")
	refuse(t, exitFailure, cv+"--folds 48 --metric r2", "no split has a score")
	refuse(t, exitFailure, "cv LogisticRegression visits.csv --target kind --select a --metric f1 --backend cpu", "there are 3 labels")
	refuse(t, exitFailure, "cv Ridge visits.csv --target cost", "give TableVectorizer,Ridge")
	refuse(t, exitUsage, "cv Ridge visits.csv", "needs --target")
	refuse(t, exitUsage, "cv StandardScaler visits.csv", "cannot be cross-validated")
}

func TestTheCommandAppliesACalibratedModel(t *testing.T) {
	workspace(t)
	v, ctx := writeVisits(t), gputest.CPU(t)
	writeRows(t, "row.npy", [][]float64{v.x.RawRowView(0)})
	calibrated := estimators.CalibratedClassifierCV{Estimator: estimators.Any(estimators.LogisticRegression{}), Method: estimators.IsotonicCalibration}
	for _, settings := range []estimators.Candidate[[]int]{estimators.Any(calibrated), estimators.Any(estimators.PipeSupervised(estimators.StandardScaler{}, calibrated))} {
		model, err := settings.Fit(ctx, v.x, v.kinds, estimators.WithClassNames([]string{"x", "y", "z"}))
		require.NoError(t, err)
		require.NoError(t, estimators.Save("m", model.(estimators.Model)))
		want, err := model.(probaPredictor).PredictProba(ctx, v.x)
		require.NoError(t, err)
		succeed(t, "predict-proba m row.npy --out p.npy --backend cpu")
		expectFile(t, "p.npy", 3, want.RawRowView(0)...)
		expectText(t, succeed(t, "inspect m"), "CalibratedClassifierCV", "method isotonic", "classes x, y, z")
	}
}
