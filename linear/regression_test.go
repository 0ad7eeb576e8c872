package linear_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/memres"
)

func errorOf[T any](_ T, err error) error { return err }

// succeeded returns a function that unwraps the result of a call.
func succeeded[T any](result T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

func TestRegressionErrorsNameTheCause(t *testing.T) {
	ctx := gputest.CPU(t)
	x, y := normalRows(1, 6, 2)
	wide, _ := normalRows(1, 6, 9)
	badX, badY := mat.DenseCopyOf(x), slices.Clone(y)
	badX.Set(4, 1, math.Inf(1))
	badY[3] = math.NaN()
	one, two := succeeded(linear.Ridge{}.Fit(ctx, x, y))(t), succeeded(linear.Ridge{}.FitMulti(ctx, x, x))(t)
	for want, err := range map[string]error{
		"Ridge.Fit: y has NaN at row 3:":             errorOf(linear.Ridge{}.Fit(ctx, x, badY)),
		"Lasso.Fit: y has NaN at row 3:":             errorOf(linear.Lasso{}.Fit(ctx, wide, badY)),
		"X has +Inf at row 4, column 1":              errorOf(linear.LassoCV{}.Fit(ctx, badX, y)),
		"FitMulti: y has +Inf at row 4, column 1":    errorOf(linear.ElasticNet{}.FitMulti(ctx, x, badX)),
		"length of y is 5":                           errorOf(linear.LinearRegression{}.Fit(ctx, x, y[1:])),
		"y: the matrix is empty":                     errorOf(linear.Ridge{}.FitMulti(ctx, x, nil)),
		"Fit: the matrix is empty":                   errorOf(linear.Ridge{}.Fit(ctx, nil, y)),
		"Alpha is -1":                                errorOf(linear.Ridge{Alpha: new(-1.0)}.Fit(ctx, x, y)),
		"L1Ratio is 2":                               errorOf(linear.ElasticNet{L1Ratio: new(2.0)}.Fit(ctx, x, y)),
		"MaxIter is -1":                              errorOf(linear.Lasso{MaxIter: -1}.Fit(ctx, x, y)),
		"CV is 1,":                                   errorOf(linear.RidgeCV{CV: 1}.Fit(ctx, x, y)),
		"CV is 7,":                                   errorOf(linear.RidgeCV{CV: 7}.Fit(ctx, x, y)),
		"Alphas[1] is 0":                             errorOf(linear.RidgeCV{Alphas: []float64{1, 0}}.Fit(ctx, x, y)),
		"NAlphas is 3":                               errorOf(linear.LassoCV{Alphas: []float64{1}, NAlphas: 3}.Fit(ctx, x, y)),
		"L1Ratios[0] is 0":                           errorOf(linear.ElasticNetCV{L1Ratios: []float64{0}}.Fit(ctx, x, y)),
		"rows 2 to 3 make a fold":                    errorOf(linear.LassoCV{CV: 3}.Fit(ctx, x, y, data.WithWeights([]float64{1, 1, 0, 0, 1, 1}))),
		"2 targets; use PredictMulti":                errorOf(two.Predict(ctx, x)),
		"2 targets; use PredictMultiRow":             errorOf(two.PredictRow(y[:2])),
		"2 targets; use ScoreMulti":                  errorOf(two.Score(ctx, x, y)),
		"length of dst is 1":                         two.PredictMultiRow(make([]float64, 1), y[:2]),
		"Ridge.PredictRow: the number of columns":    errorOf(one.PredictRow(y)),
		"Ridge.Score: y has NaN":                     errorOf(one.Score(ctx, x, badY)),
		"number of columns in y is 2":                errorOf(one.ScoreMulti(ctx, x, x)),
		"NewLassoModel: coef has +Inf":               errorOf(linear.NewLassoModel(badX, nil)),
		"NewRidgeModel: the number of intercepts is": errorOf(linear.NewRidgeModel(x, y[1:])),
	} {
		if !errors.Is(err, data.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, m := range []*linear.LassoModel{nil, {}} {
		for _, err := range []error{errorOf(m.Predict(ctx, x)), errorOf(m.PredictRow32(nil)), errorOf(m.Score(ctx, x, y)), errorOf(m.MarshalBinary())} {
			if !errors.Is(err, data.ErrNotFitted) || !m.Coef().IsEmpty() || m.Intercept() != nil || m.Settings().Alpha != nil {
				t.Errorf("an unfitted model gave %v", err)
			}
		}
	}
}

func TestRegressionQueriesAgree(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, y := normalRows(2, 30, 19)
		ys, _ := normalRows(3, 30, 5)
		ys.SetCol(4, y)
		s := linear.ElasticNet{Alpha: new(0.1)}
		one, many := succeeded(s.Fit(ctx, x, y))(t), succeeded(s.FitMulti(ctx, x, ys))(t)
		sameDigits(t, "a target among others", 1e-11, many.Coef().RawRowView(4), one.Coef().RawRowView(0))
		predicted, all, out := succeeded(one.Predict(ctx, x))(t), succeeded(many.PredictMulti(ctx, x))(t), make([]float64, 5)
		var squares, mean, variance float64
		for i, want := range predicted {
			got, err := one.PredictRow(x.RawRowView(i))
			if err = errors.Join(err, many.PredictMultiRow(out, x.RawRowView(i))); err != nil || got != want || !slices.Equal(out, all.RawRowView(i)) {
				t.Errorf("row %d: got %v and %v, %v", i, got, out, err)
			}
			squares, mean, variance = squares+(y[i]-want)*(y[i]-want)/30, mean+y[i]/30, variance+y[i]*y[i]/30
		}
		sameDigits(t, "score", 1e-12, []float64{succeeded(one.Score(ctx, x, y))(t)}, []float64{1 - squares/(variance-mean*mean)})
		served := succeeded(linear.NewElasticNetModel(one.Coef(), one.Intercept()))(t)
		sameDigits(t, "served", 1e-11, succeeded(served.Predict(ctx, x))(t), predicted)
		row32 := make([]float32, 19)
		if n := testing.AllocsPerRun(10, func() {
			_, _ = one.PredictRow(y[:19])
			_, _ = one.PredictRow32(row32)
			_ = many.PredictMultiRow32(out, row32)
		}); n != 0 {
			t.Errorf("rows cost %v allocations", n)
		}
	})
}

func TestADescentThatStopsShortSaysSo(t *testing.T) {
	for _, cols := range []int{20, 90} {
		x, y := normalRows(4, 25, cols)
		objective := func(maxIter int) (*linear.LassoModel, float64) {
			model := succeeded(linear.Lasso{Alpha: new(0.01), MaxIter: maxIter}.Fit(gputest.CPU(t), x, y))(t)
			return model, elasticObjective(succeeded(widened(model, nil))(t), succeeded(model.PredictMulti(gputest.CPU(t), x))(t), mat.NewVecDense(25, y), nil)
		}
		short, reached := objective(2)
		whole, least := objective(0)
		if short.Converged() || short.NIter() != 2 || !(short.DualGap() >= reached-least) || !whole.Converged() || !(whole.DualGap() < 1e-12) {
			t.Errorf("%d columns: gaps of %v and %v, for an excess of %v", cols, short.DualGap(), whole.DualGap(), reached-least)
		}
		if succeeded(linear.LassoCV{MaxIter: 2}.Fit(gputest.CPU(t), x, y))(t).Converged() {
			t.Error("cross-validation converged in two sweeps")
		}
	}
}

func TestRegressorsSurviveSaving(t *testing.T) {
	ctx := gputest.CPU(t)
	x, y := normalRows(5, 20, 3)
	survivesSaving(t, succeeded(linear.LinearRegression{Positive: true}.FitMulti(ctx, x, x))(t))
	survivesSaving(t, succeeded(linear.Ridge{Alpha: new(0.0), NoIntercept: true}.Fit(ctx, x, y))(t))
	survivesSaving(t, succeeded(linear.NewLassoModel(x, y))(t))
	survivesSaving(t, succeeded(linear.NewLinearRegressionModel(x, y))(t))
	survivesSaving(t, succeeded(linear.ElasticNet{L1Ratio: new(0.0)}.Fit(ctx, x, y))(t))
	survivesSaving(t, succeeded(linear.RidgeCV{}.Fit(ctx, x, y))(t))
	survivesSaving(t, succeeded(linear.LassoCV{NAlphas: 3}.Fit(ctx, x, y))(t))
	survivesSaving(t, succeeded(linear.ElasticNetCV{Alphas: []float64{1, 2}, L1Ratios: []float64{0, 1}}.Fit(ctx, x, y))(t))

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
		file := succeeded(modelfile.Encode(modelfile.Contents{Estimator: "Ridge", Params: s.params, Attributes: struct{}{}, Arrays: []modelfile.Array{
			modelfile.Bind("coef", &s.coef, new(1), new(2)), modelfile.Bind("origin", &s.origin), modelfile.Bind("bias", &s.bias),
		}}))(t)
		if err := new(linear.RidgeModel).UnmarshalBinary(file); errors.Is(err, modelfile.ErrDamaged) != (damage != nil) {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

type savedParts struct {
	params             map[string]any
	coef, origin, bias []float64
}

func survivesSaving[M any, P interface {
	*M
	MarshalBinary() ([]byte, error)
	UnmarshalBinary([]byte) error
}](t *testing.T, model P) {
	t.Helper()
	file, loaded := succeeded(model.MarshalBinary())(t), P(new(M))
	if err := loaded.UnmarshalBinary(file); err != nil || !reflect.DeepEqual(loaded, model) || loaded.UnmarshalBinary(file) == nil {
		t.Errorf("saved %+v, and loaded %+v, %v", model, loaded, err)
	}
}

func TestRegressionIsTheSameForAnyWorkersAndMemory(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	x, y := normalRows(6, 1500, 24)
	x.SetCol(5, mat.Col(nil, 4, x))
	var first *linear.RidgeCVModel
	s := linear.RidgeCV{Alphas: []float64{1e-9}, CV: 2}
	for _, workers := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(workers)
		model := succeeded(s.Fit(gputest.CPU(t), x, y))(t)
		if first = cmp.Or(first, model); !reflect.DeepEqual(model, first) {
			t.Errorf("%d workers give another model", workers)
		}
	}
	ctx := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Async(), 250<<10))
	streamed := succeeded(s.Fit(ctx, x, y))(t)
	sameDigits(t, "streamed errors", 1e-6, streamed.MSEPath().RawRowView(0), first.MSEPath().RawRowView(0))
	sameDigits(t, "streamed coefficients", 1e-9, streamed.Coef().RawRowView(0), first.Coef().RawRowView(0))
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
				succeeded(regressionParams{Alpha: new(1e-3)}.fit(gputest.CPU(b), estimator, x, mat.NewVecDense(len(y), y)))(b)
			}
		})
	}
}
