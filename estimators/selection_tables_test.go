package estimators_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// customers is a table whose class follows its plan. Its town is noise of many values, and so tempts a target encoder to leak.
// Only row 0 has the offer "trial", and is of class 2.
func customers(t *testing.T, rows int) (x *data.Matrix, y []int) {
	random := rand.New(rand.NewPCG(8, 8))
	plans, towns, offers, ages := make([]string, rows), make([]string, rows), slices.Repeat([]string{"none"}, rows), make([]float64, rows)
	for row := range rows {
		y = append(y, random.IntN(2))
		plans[row], towns[row], ages[row] = []string{"basic", "plus"}[y[row]], fmt.Sprint("town", random.IntN(rows/3)), 40+9*random.NormFloat64()
	}
	y[0], offers[0], ages[1] = 2, "trial", math.NaN()
	x, err := data.FromColumns(data.Column("age", ages), data.Column("plan", plans), data.Column("town", towns), data.Column("offer", offers))
	require.NoError(t, err)
	return x, y
}

func TestSelectionOnATable(t *testing.T) {
	x, y := customers(t, 90)
	names := []string{"stays", "leaves", "rare"}
	pipeline := estimators.Any(estimators.PipeSupervised(estimators.TableVectorizer{MaxCategories: 5}, estimators.LogisticRegression{}))
	candidates := []estimators.Candidate[[]int]{estimators.Any(estimators.CalibratedClassifierCV{Estimator: pipeline, CV: estimators.KFold{NSplits: 2}}), pipeline}
	splits := split(t, estimators.KFold{NSplits: 2}, len(y))
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		result, err := estimators.Compare(ctx, candidates, x, y, splits, []string{"accuracy", "neg_log_loss", "roc_auc"}, estimators.WithClassNames(names))
		require.NoError(t, err)
		for _, scores := range result.Scores {
			approx.Slices(t, []float64{44.0 / 45, 1}, scores["accuracy"], approx.Tolerance{Abs: 1e-15}, "only the rare row is wrong")
		}
		assert.Equal(t, names, result.BestModel.(*estimators.CalibratedClassifierCVModel).ClassNames())

		all, err := estimators.PermutationImportance(ctx, result.BestModel, x, y, estimators.Accuracy, estimators.Permutations{NRepeats: 1})
		require.NoError(t, err)
		require.Len(t, all, 4)
		assert.Equal(t, "plan", all[1].Name)
		assert.Greater(t, all[1].Mean, 0.3)
		assert.Less(t, all[2].Mean, 0.05, all[2].Name)
	})
}

func TestATableIsUploadedOnce(t *testing.T) {
	const rows, wide = 600, 60
	random, columns := rand.New(rand.NewPCG(1, 1)), make([]float64, rows*wide)
	for i := range columns {
		columns[i] = random.NormFloat64()
	}
	plain, err := data.FromSlice(rows, wide, columns)
	require.NoError(t, err)
	names, y := make([]string, wide), make([]float64, rows)
	for col := range names {
		names[col] = fmt.Sprint("c", col)
	}
	columns[5] = math.NaN()
	pipeline, profile := estimators.PipeSupervised(estimators.SimpleImputer{}, estimators.Ridge{}), new(accel.Profile)
	_, err = estimators.CrossValidate(accel.WithProfile(gputest.GPU(t), profile), pipeline, named(plain, names...), y, split(t, estimators.KFold{NSplits: 2}, rows), nil)
	require.NoError(t, err)
	up, _ := traffic(profile)
	assert.GreaterOrEqual(t, up, int64(8*rows*wide))
	assert.Less(t, up, int64(8*rows*wide*3/2))
}

// The first member never sees the offer vary, and so ignores it. The others need it.
func TestACalibratedModelNeedsWhatAnyMemberDoes(t *testing.T) {
	x, y := customers(t, 60)
	y[0] = 1
	ctx, path := gputest.CPU(t), filepath.Join(t.TempDir(), "model")
	pipeline := estimators.Any(estimators.PipeSupervised(estimators.TableVectorizer{}, estimators.LogisticRegression{}))
	model := fitSupervised(ctx, t, estimators.CalibratedClassifierCV{Estimator: pipeline}, x, y)
	require.NoError(t, estimators.Save(path, model))
	loaded := load[*estimators.CalibratedClassifierCVModel](t, path)
	assert.ElementsMatch(t, []string{"none", "trial"}, loaded.Schema()[3].Categories)

	want, wantErr := model.PredictProba(ctx, x)
	got, err := loaded.PredictProba(ctx, x)
	require.NoError(t, errors.Join(wantErr, err))
	approx.Slices(t, reference.Elements(want), reference.Elements(got), approx.Tolerance{})
	without, err := data.FromColumns(data.Column("age", []float64{30}), data.Column("plan", []string{"plus"}), data.Column("town", []string{"town1"}))
	require.NoError(t, err)
	_, err = loaded.Estimators()[0].Predict(ctx, without)
	require.NoError(t, err)
	_, err = loaded.Predict(ctx, without)
	assert.ErrorContains(t, err, "offer")
}
