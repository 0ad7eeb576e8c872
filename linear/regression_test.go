package linear_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestRegressionErrorsNameTheCause(t *testing.T) {
	ctx := gputest.CPU(t)
	x, y := normalRows(1, 6, 2)
	wide, _ := normalRows(1, 6, 9)
	badX, badY := mat.DenseCopyOf(x), slices.Clone(y)
	badX.Set(4, 1, math.Inf(1))
	badY[3] = math.NaN()
	one, err := linear.Ridge{}.Fit(ctx, x, y)
	require.NoError(t, err)
	two, err := linear.Ridge{}.FitMulti(ctx, x, x)
	require.NoError(t, err)
	_, err = linear.Ridge{}.Fit(ctx, x, badY)
	expect.Invalid(t, err, "Ridge.Fit: y has NaN at row 3:")
	_, err = linear.Lasso{}.Fit(ctx, wide, badY)
	expect.Invalid(t, err, "Lasso.Fit: y has NaN at row 3:")
	_, err = linear.LassoCV{}.Fit(ctx, badX, y)
	expect.Invalid(t, err, "X has +Inf at row 4, column 1")
	_, err = linear.ElasticNet{}.FitMulti(ctx, x, badX)
	expect.Invalid(t, err, "FitMulti: y has +Inf at row 4, column 1")
	_, err = linear.LinearRegression{}.Fit(ctx, x, y[1:])
	expect.Invalid(t, err, "length of y is 5")
	_, err = linear.Ridge{}.FitMulti(ctx, x, nil)
	expect.Invalid(t, err, "y: the matrix is empty")
	_, err = linear.Ridge{}.Fit(ctx, nil, y)
	expect.Invalid(t, err, "Fit: the matrix is empty")
	_, err = linear.Ridge{Alpha: new(-1.0)}.Fit(ctx, x, y)
	expect.Invalid(t, err, "Alpha is -1")
	_, err = linear.ElasticNet{L1Ratio: new(2.0)}.Fit(ctx, x, y)
	expect.Invalid(t, err, "L1Ratio is 2")
	_, err = linear.Lasso{MaxIter: -1}.Fit(ctx, x, y)
	expect.Invalid(t, err, "MaxIter is -1")
	_, err = linear.RidgeCV{CV: 1}.Fit(ctx, x, y)
	expect.Invalid(t, err, "CV is 1,")
	_, err = linear.RidgeCV{CV: 7}.Fit(ctx, x, y)
	expect.Invalid(t, err, "CV is 7,")
	_, err = linear.RidgeCV{Alphas: []float64{1, 0}}.Fit(ctx, x, y)
	expect.Invalid(t, err, "Alphas[1] is 0")
	_, err = linear.LassoCV{Alphas: []float64{1}, NAlphas: 3}.Fit(ctx, x, y)
	expect.Invalid(t, err, "NAlphas is 3")
	_, err = linear.ElasticNetCV{L1Ratios: []float64{0}}.Fit(ctx, x, y)
	expect.Invalid(t, err, "L1Ratios[0] is 0")
	_, err = linear.LassoCV{CV: 3}.Fit(ctx, x, y, data.WithWeights([]float64{1, 1, 0, 0, 1, 1}))
	expect.Invalid(t, err, "rows 2 to 3 make a fold")
	_, err = two.Predict(ctx, x)
	expect.Invalid(t, err, "2 targets; use PredictMulti")
	_, err = two.PredictRow(y[:2])
	expect.Invalid(t, err, "2 targets; use PredictMultiRow")
	_, err = two.Score(ctx, x, y)
	expect.Invalid(t, err, "2 targets; use ScoreMulti")
	expect.Invalid(t, two.PredictMultiRow(make([]float64, 1), y[:2]), "length of dst is 1")
	_, err = one.PredictRow(y)
	expect.Invalid(t, err, "Ridge.PredictRow: the number of columns")
	_, err = one.Score(ctx, x, badY)
	expect.Invalid(t, err, "Ridge.Score: y has NaN")
	_, err = one.ScoreMulti(ctx, x, x)
	expect.Invalid(t, err, "number of columns in y is 2")
	_, err = linear.NewLassoModel(badX, nil)
	expect.Invalid(t, err, "NewLassoModel: coef has +Inf")
	_, err = linear.NewRidgeModel(x, y[1:])
	expect.Invalid(t, err, "NewRidgeModel: the number of intercepts is")
	for name, m := range map[string]*linear.LassoModel{"nil model": nil, "zero model": {}} {
		_, err = m.Predict(ctx, x)
		assert.ErrorIs(t, err, data.ErrNotFitted, name)
		_, err = m.PredictRow32(nil)
		assert.ErrorIs(t, err, data.ErrNotFitted, name)
		_, err = m.Score(ctx, x, y)
		assert.ErrorIs(t, err, data.ErrNotFitted, name)
		_, err = m.MarshalBinary()
		assert.ErrorIs(t, err, data.ErrNotFitted, name)
		assert.True(t, m.Coef().IsEmpty(), name)
		assert.Nil(t, m.Intercept(), name)
		assert.Nil(t, m.Settings().Alpha, name)
	}
}

func TestRegressionQueriesAgree(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, y := normalRows(2, 30, 19)
		ys, _ := normalRows(3, 30, 5)
		ys.SetCol(4, y)
		s := linear.ElasticNet{Alpha: new(0.1)}
		one, err := s.Fit(ctx, x, y)
		require.NoError(t, err)
		many, err := s.FitMulti(ctx, x, ys)
		require.NoError(t, err)
		requireDigits(t, one.Coef().RawRowView(0), many.Coef().RawRowView(4), 1e-11, "a target among others")

		predicted, err := one.Predict(ctx, x)
		require.NoError(t, err)
		all, err := many.PredictMulti(ctx, x)
		require.NoError(t, err)
		out := make([]float64, 5)
		var squares, mean, variance float64
		for i, want := range predicted {
			got, err := one.PredictRow(x.RawRowView(i))
			require.NoError(t, err)
			approx.Equal(t, want, got, approx.Tolerance{}, "row %d", i)
			require.NoError(t, many.PredictMultiRow(out, x.RawRowView(i)))
			approx.Slices(t, all.RawRowView(i), out, approx.Tolerance{}, "row %d", i)
			squares, mean, variance = squares+(y[i]-want)*(y[i]-want)/30, mean+y[i]/30, variance+y[i]*y[i]/30
		}
		score, err := one.Score(ctx, x, y)
		require.NoError(t, err)
		approx.Equal(t, 1-squares/(variance-mean*mean), score, approx.Tolerance{Rel: 1e-12}, "score")

		constructed, err := linear.NewElasticNetModel(one.Coef(), one.Intercept())
		require.NoError(t, err)
		got, err := constructed.Predict(ctx, x)
		require.NoError(t, err)
		requireDigits(t, predicted, got, 1e-11, "a model from coefficients")

		row32 := make([]float32, 19)
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			_, _ = one.PredictRow(y[:19])
			_, _ = one.PredictRow32(row32)
			_ = many.PredictMultiRow32(out, row32)
		}), "allocations for a row")
	})
}

func TestUnfinishedCoordinateDescentReportsItsDualGap(t *testing.T) {
	for _, cols := range []int{20, 90} {
		x, y := normalRows(4, 25, cols)
		objective := func(maxIter int) (*linear.LassoModel, float64) {
			model, err := linear.Lasso{Alpha: new(0.01), MaxIter: maxIter}.Fit(gputest.CPU(t), x, y)
			require.NoError(t, err)
			general, err := asRegressionModel(model, nil)
			require.NoError(t, err)
			predicted, err := model.PredictMulti(gputest.CPU(t), x)
			require.NoError(t, err)
			return model, elasticNetObjective(general, predicted, mat.NewVecDense(25, y), nil)
		}
		short, reached := objective(2)
		whole, least := objective(0)
		assert.False(t, short.Converged(), "%d columns", cols)
		assert.Equal(t, 2, short.NIter(), "%d columns", cols)
		assert.GreaterOrEqual(t, short.DualGap(), reached-least, "%d columns: the duality gap bounds the excess over the minimum", cols)
		assert.True(t, whole.Converged(), "%d columns", cols)
		assert.Less(t, whole.DualGap(), 1e-12, "%d columns", cols)
		cv, err := linear.LassoCV{MaxIter: 2}.Fit(gputest.CPU(t), x, y)
		require.NoError(t, err)
		assert.False(t, cv.Converged(), "%d columns: cross-validation in two sweeps", cols)
	}
}

func TestRegressorsSurviveSaving(t *testing.T) {
	ctx := gputest.CPU(t)
	x, y := normalRows(5, 20, 3)
	ols, err := linear.LinearRegression{Positive: true}.FitMulti(ctx, x, x)
	require.NoError(t, err)
	assertRoundTrip(t, ols)
	ridge, err := linear.Ridge{Alpha: new(0.0), NoIntercept: true}.Fit(ctx, x, y)
	require.NoError(t, err)
	assertRoundTrip(t, ridge)
	constructedLasso, err := linear.NewLassoModel(x, y)
	require.NoError(t, err)
	assertRoundTrip(t, constructedLasso)
	constructedOLS, err := linear.NewLinearRegressionModel(x, y)
	require.NoError(t, err)
	assertRoundTrip(t, constructedOLS)
	elasticNet, err := linear.ElasticNet{L1Ratio: new(0.0)}.Fit(ctx, x, y)
	require.NoError(t, err)
	assertRoundTrip(t, elasticNet)
	ridgeCV, err := linear.RidgeCV{}.Fit(ctx, x, y)
	require.NoError(t, err)
	assertRoundTrip(t, ridgeCV)
	lassoCV, err := linear.LassoCV{NAlphas: 3}.Fit(ctx, x, y)
	require.NoError(t, err)
	assertRoundTrip(t, lassoCV)
	elasticNetCV, err := linear.ElasticNetCV{Alphas: []float64{1, 2}, L1Ratios: []float64{0, 1}}.Fit(ctx, x, y)
	require.NoError(t, err)
	assertRoundTrip(t, elasticNetCV)

	for _, damage := range []func(*savedParts){
		func(s *savedParts) { s.origin = s.origin[1:] },
		func(s *savedParts) { s.bias = nil },
		func(s *savedParts) { s.coef[1] = math.NaN() },
		func(s *savedParts) { delete(s.params, "alpha") },
		func(s *savedParts) { s.params["cv"] = 5 },
		nil,
	} {
		s := savedParts{map[string]any{"alpha": 1, "fit_intercept": true}, []float64{1, 2}, []float64{0, 0}, []float64{3}}
		if damage != nil {
			damage(&s)
		}
		file, err := modelfile.Encode(modelfile.Contents{Estimator: "Ridge", Params: s.params, Attributes: struct{}{}, Arrays: []modelfile.Array{
			modelfile.Bind("coef", &s.coef, new(1), new(2)), modelfile.Bind("origin", &s.origin), modelfile.Bind("bias", &s.bias),
		}})
		require.NoError(t, err)
		if err := new(linear.RidgeModel).UnmarshalBinary(file); damage == nil {
			assert.NoError(t, err)
		} else {
			assert.ErrorIs(t, err, modelfile.ErrDamaged, "%+v", s)
		}
	}
}

type savedParts struct {
	params             map[string]any
	coef, origin, bias []float64
}

func assertRoundTrip[M any, P interface {
	*M
	MarshalBinary() ([]byte, error)
	UnmarshalBinary([]byte) error
}](t *testing.T, model P) {
	t.Helper()
	file, err := model.MarshalBinary()
	require.NoError(t, err)
	loaded := P(new(M))
	require.NoError(t, loaded.UnmarshalBinary(file), "%T", model)
	assert.Equal(t, model, loaded)
	assert.Error(t, loaded.UnmarshalBinary(file), "loading into a fitted %T", model)
}

func TestRegressionIsTheSameForAnyWorkersAndMemory(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	x, y := normalRows(6, 1500, 24)
	x.SetCol(5, mat.Col(nil, 4, x))
	var first *linear.RidgeCVModel
	s := linear.RidgeCV{Alphas: []float64{1e-9}, CV: 2}
	for _, workers := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(workers)
		model, err := s.Fit(gputest.CPU(t), x, y)
		require.NoError(t, err)
		first = cmp.Or(first, model)
		assert.Equal(t, first, model, "%d workers", workers)
	}
	ctx := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Async(), 250<<10))
	streamed, err := s.Fit(ctx, x, y)
	require.NoError(t, err)
	requireDigits(t, first.MSEPath().RawRowView(0), streamed.MSEPath().RawRowView(0), 1e-6, "streamed errors")
	requireDigits(t, first.Coef().RawRowView(0), streamed.Coef().RawRowView(0), 1e-9, "streamed coefficients")
}

func TestRegressionFaults(t *testing.T) {
	for name, c := range map[string]struct {
		estimator string
		row       func(i, a, b float64) []float64
	}{
		"one pass":  {"Ridge", func(i, a, _ float64) []float64 { return []float64{a, i} }},
		"refined":   {"LinearRegression", func(i, a, b float64) []float64 { return []float64{a, a + b/2048, i} }},
		"dependent": {"LinearRegression", func(i, a, _ float64) []float64 { return []float64{a, a, i} }},
		"wide":      {"Lasso", func(i, a, b float64) []float64 { return []float64{0, 0, 0, a, b, 3 * i} }},
		"folds":     {"RidgeCV", func(i, a, _ float64) []float64 { return []float64{a, i} }},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "one pass" && !gputest.Thorough(t) {
				t.Skip("too slow on the stand-in; set GPUACCEL_TEST_LONG")
			}
			x, y := tabulate(t, 4, false, c.row)
			faults.Run(t, 0, func(ctx context.Context) (any, error) {
				model, err := regressionParams{CV: 2}.fit(ctx, c.estimator, x, y)
				if err != nil {
					return nil, err
				}
				return fmt.Sprintf("%.6g", model.Coef().RawRowView(0)), nil
			})
		})
	}
}

func BenchmarkRegressionFit(b *testing.B) {
	x, y := normalRows(7, 2048, 256)
	for _, estimator := range []string{"Ridge", "Lasso", "RidgeCV", "LassoCV"} {
		b.Run(estimator, func(b *testing.B) {
			for b.Loop() {
				_, err := regressionParams{Alpha: new(1e-3)}.fit(gputest.CPU(b), estimator, x, mat.NewVecDense(len(y), y))
				require.NoError(b, err)
			}
		})
	}
}
