package linear_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/linear"
)

// iterateOnFewColumns sends small sparse rows the way of large ones, until the test ends.
func iterateOnFewColumns(t *testing.T) {
	before := ranks.FewSparseColumns
	ranks.FewSparseColumns = 8
	t.Cleanup(func() { ranks.FewSparseColumns = before })
}

type regressionFit func(context.Context, mat.Matrix, []float64, ...data.FitOption) (*regressionModel, error)

func regressorOf[M anyRegressor](fit func(context.Context, mat.Matrix, []float64, ...data.FitOption) (M, error)) regressionFit {
	return func(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (*regressionModel, error) {
		return asRegressionModel(fit(ctx, x, y, opts...))
	}
}

// Where the minimum is not unique, only the predictions are compared.
var sparseRegressors = map[string]struct {
	fit          regressionFit
	unique, slow bool
}{
	"least squares":   {fit: regressorOf(linear.LinearRegression{}.Fit), unique: true},
	"not negative":    {fit: regressorOf(linear.LinearRegression{Positive: true}.Fit), slow: true},
	"ridge":           {fit: regressorOf(linear.Ridge{}.Fit), unique: true},
	"weak ridge":      {fit: regressorOf(linear.Ridge{Alpha: new(1e-4)}.Fit), unique: true, slow: true},
	"no intercept":    {fit: regressorOf(linear.Ridge{NoIntercept: true}.Fit), unique: true, slow: true},
	"ridge by folds":  {fit: regressorOf(linear.RidgeCV{CV: 2}.Fit), unique: true, slow: true},
	"leave one out":   {fit: regressorOf(linear.RidgeCV{LeaveOneOut: true}.Fit), unique: true},
	"lasso":           {fit: regressorOf(linear.Lasso{Alpha: new(0.003)}.Fit)},
	"elastic net":     {fit: regressorOf(linear.ElasticNet{Alpha: new(0.002), NoIntercept: true}.Fit), unique: true, slow: true},
	"lasso by folds":  {fit: regressorOf(linear.LassoCV{Alphas: []float64{0.05, 0.02}, CV: 3}.Fit), slow: true},
	"net along paths": {fit: regressorOf(linear.ElasticNetCV{NAlphas: 4, L1Ratios: []float64{0.3, 0.8}, CV: 2, Tol: new(1e-14)}.Fit), unique: true, slow: true},
}

// summary returns the numbers of a model that the problem determines.
func (w *regressionModel) summary(t *testing.T, s sparseSet, unique bool) map[string][]float64 {
	t.Helper()
	require.True(t, w.converged, "not converged after %d steps", w.iterations)
	predicted, err := w.Predict(gputest.CPU(t), s.x)
	require.NoError(t, err)
	floats.Mul(predicted, s.weights())
	if !unique {
		return map[string][]float64{"predictions": predicted}
	}
	return map[string][]float64{"predictions": predicted, "coef": reference.Elements(w.Coef()), "errors": append(reference.Elements(w.msePath), 1)}
}

func TestRegressorsGiveSparseRowsTheDenseAnswer(t *testing.T) {
	sets := map[string]sparseSet{
		"one-hot": clicks(400, 2, 3, 10, 80), "wide one-hot": clicks(60, 2, 3, 200, 300), "text": documents(400, 150, 10, 3), "wide text": documents(50, 3000, 20, 3),
		"amounts": clicks(400, 2, 3, 10, 80).withAmounts(t),
	}
	for setName, s := range sets {
		for name, c := range sparseRegressors {
			t.Run(setName+"/"+name, func(t *testing.T) {
				weights := data.WithWeights(s.weights())
				dense, err := c.fit(gputest.CPU(t), s.dense(t), s.y, weights)
				require.NoError(t, err)
				want := dense.summary(t, s, c.unique)
				check := func(ctx context.Context, t *testing.T) {
					if onStandIn(t) && (c.slow || setName != "one-hot") {
						t.Skip("slow on the stand-in")
					}
					model, err := c.fit(ctx, s.x, s.y, weights)
					require.NoError(t, err)
					for part, got := range model.summary(t, s, c.unique) {
						approx.Slices(t, want[part], got, approx.Tolerance{Abs: 1e-6 * max(slices.Max(want[part]), -slices.Min(want[part]))}, part)
					}
				}
				t.Run("direct", func(t *testing.T) { gputest.EachBackend(t, check) })
				iterateOnFewColumns(t)
				t.Run("iterative", func(t *testing.T) { gputest.EachBackend(t, check) })
			})
		}
	}
}

func TestRidgeFitsManyTargetsOfSparseRows(t *testing.T) {
	s := documents(200, 100, 8, 3)
	y, _ := normalRows(1, 200, 19)
	want, err := linear.RidgeCV{CV: 2}.FitMulti(gputest.CPU(t), s.dense(t), y)
	require.NoError(t, err)
	iterateOnFewColumns(t)
	got, err := linear.RidgeCV{CV: 2}.FitMulti(gputest.CPU(t), s.x, y)
	require.NoError(t, err)
	assert.True(t, got.Converged())
	approx.Slices(t, reference.Elements(want.Coef()), reference.Elements(got.Coef()), approx.Tolerance{Abs: 1e-10})
	approx.Slices(t, reference.Elements(want.MSEPath()), reference.Elements(got.MSEPath()), approx.Tolerance{Rel: 1e-8})
}

func TestAMillionColumnsCostLittleMoreThanTheCoefficients(t *testing.T) {
	const cols = 1 << 20
	ctx, s := gputest.CPU(t), documents(3000, cols, 12, 3)
	row := wrapCSR(matrix.Of(s.x).OnHostCSR().Slice(7, 1))
	for _, name := range []string{"ridge", "lasso"} {
		var model *regressionModel
		var err error
		assert.Less(t, expect.Allocated(func() { model, err = sparseRegressors[name].fit(ctx, s.x, s.y) }), uint64(8*8*cols), name)
		require.NoError(t, err)
		all, err := model.Predict(ctx, s.x)
		require.NoError(t, err)
		var one []float64
		assert.Less(t, expect.Allocated(func() { one, err = model.Predict(ctx, row) }), uint64(cols/8), name)
		require.NoError(t, err)
		assert.Equal(t, all[7:8], one)
	}
	assert.Less(t, expect.Allocated(func() { fitLogistic(ctx, t, linear.LogisticRegression{}, s.x, s.classes) }), uint64(3*4*8*cols))
}

func TestSparseFitsNameTheCallersColumn(t *testing.T) {
	fit := func(value float64) error {
		x := matrix.CSROf(5000, []int{0, 1, 2, 3}, []int32{10, 4000, 10}, []float64{1, value, 2})
		_, err := linear.LinearRegression{}.Fit(gputest.CPU(t), wrapCSR(x), []float64{1, 2, 3})
		return err
	}
	expect.Invalid(t, fit(1e-200), "column 4000")
	var bad *data.ValueError
	require.ErrorAs(t, fit(1e300), &bad)
	assert.Equal(t, [2]int{1, 4000}, [2]int{bad.Row, bad.Col})
}

func TestSparseRowsOfZerosFitTheMean(t *testing.T) {
	y := []float64{1, 2, 3, 6, 1, 2, 3, 6}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, cols := range []int{3, 5000} {
			x := wrapCSR(matrix.CSROf(cols, make([]int, len(y)+1), []int32{}, []float32{}))
			for _, name := range []string{"least squares", "ridge by folds", "lasso"} {
				model, err := sparseRegressors[name].fit(ctx, x, y)
				require.NoError(t, err, name)
				approx.Slices(t, append(make([]float64, cols), 3), append(reference.Elements(model.Coef()), model.Intercept()...), approx.Tolerance{Abs: 1e-14}, name)
			}
			model := fitLogistic(ctx, t, linear.LogisticRegression{}, x, []int{0, 0, 0, 1, 0, 0, 0, 1})
			approx.Slices(t, []float64{0.75, 0.25}, probabilities(ctx, t, model, x)[:2], approx.Tolerance{Abs: 1e-12})
		}
	})
}

func TestLeavingOneOutOfLargeSparseRowsSaysWhatToDo(t *testing.T) {
	s := documents(9000, 1<<20, 5, 2)
	_, err := linear.RidgeCV{LeaveOneOut: true}.Fit(gputest.CPU(t), s.x, s.y)
	expect.Invalid(t, err, "set CV to a number of folds")
}
