package linear_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestLeaveOneOutEqualsRefitting(t *testing.T) {
	gputest.Check(t, 100, func(r *rapid.T) {
		a := drawHardRegression(r)
		rows := len(a.y)
		for i, w := range a.weights {
			a.weights[i] = max(w, 0.5)
		}
		a.weights[0] = rapid.SampledFrom([]float64{1, 1, 1e10}).Draw(r, "first weight")
		alphas := []float64{0.5, 1e-3, 1e-8, 0.5, 1e4}
		if rapid.Bool().Draw(r, "grid") {
			alphas = append(alphas, floats.LogSpan(make([]float64, 30), 1e-2, 1e2)...)
		}
		a.params.Alphas, a.params.CV = alphas, rows
		byRow := a.fit(t, r, "RidgeCV").MSEPath()
		a.params.CV, a.params.LeaveOneOut = 0, true
		pooled, weights := a.fit(t, r, "RidgeCV").MSEPath(), a.weights
		for i, alpha := range alphas[:min(len(alphas), 6)] {
			approx.Equal(r, stat.Mean(byRow.RawRowView(i), weights), pooled.At(i, 0), approx.Tolerance{Rel: 1e-12})
			for _, row := range []int{0, 2, rows - 1} {
				a.weights, a.params.Alpha = slices.Clone(weights), &alpha
				a.weights[row] = 0
				approx.Equal(r, math.Abs(a.residuals(a.fit(t, r, "Ridge"))[row]), math.Sqrt(byRow.At(i, row)), approx.Tolerance{Rel: 1e-5, Abs: 1e-5},
					"%d x %d, row %d, alpha %g", rows, a.x.RawMatrix().Cols, row, alpha)
			}
		}
	})
}

func TestLeaveOneOutSettings(t *testing.T) {
	ctx := gputest.CPU(t)
	x, y := normalRows(1, 4, 2)
	_, err := linear.RidgeCV{LeaveOneOut: true, CV: 3}.Fit(ctx, x, y)
	expect.Invalid(t, err, "CV is 3")
	_, err = linear.RidgeCV{LeaveOneOut: true}.Fit(ctx, x, y, data.WithWeights([]float64{0, 1, 0, 0}))
	expect.Invalid(t, err, "at least two rows that have weight")
	_, err = linear.RidgeCV{CV: 4}.Fit(ctx, x, y, data.WithWeights([]float64{1, 1, 0, 1}))
	expect.Invalid(t, err, "rows 2 to 2 make a fold")

	model, err := linear.RidgeCV{LeaveOneOut: true}.Fit(ctx, x, y)
	require.NoError(t, err)
	file, err := model.MarshalBinary()
	require.NoError(t, err)
	var loaded linear.RidgeCVModel
	require.NoError(t, loaded.UnmarshalBinary(file))
	assert.Equal(t, model.Settings(), loaded.Settings())
	assert.Equal(t, model.MSEPath(), loaded.MSEPath())
}

// oneHotRows has two full sets of one-hot columns, each with a last category of one row, and then normal columns.
func oneHotRows(rows, cols, categories int) (*mat.Dense, []float64) {
	x, y := normalRows(3, rows, cols)
	random := rand.New(rand.NewPCG(3, 0))
	for i := range rows {
		for set := range 2 {
			columns, category := x.RawRowView(i)[set*categories:][:categories], random.IntN(categories-1)
			if clear(columns); i == set {
				category = categories - 1
			}
			columns[category] = 1
		}
	}
	return x, y
}

func TestOneHotColumnsGetTheLeastNorm(t *testing.T) {
	const rows, cols = 2000, 50
	x, y := oneHotRows(rows, cols, 20)
	centred := mat.DenseCopyOf(x)
	for j := range cols {
		column := mat.Col(nil, j, x)
		floats.AddConst(-stat.Mean(column, nil), column)
		centred.SetCol(j, column)
	}
	var svd mat.SVD
	var u, v mat.Dense
	require.True(t, svd.Factorize(centred, mat.SVDThin))
	svd.UTo(&u)
	svd.VTo(&v)
	for _, alpha := range []float64{0, 1e-12, 1e-7} {
		want := make([]float64, cols)
		for j, value := range svd.Values(nil)[:cols-2] {
			floats.AddScaled(want, floats.Dot(mat.Col(nil, j, &u), y)*value/(value*value+alpha), mat.Col(nil, j, &v))
		}
		model, err := linear.Ridge{Alpha: &alpha}.Fit(gputest.CPU(t), x, y)
		require.NoError(t, err)
		approx.Slices(t, want, model.Coef().RawRowView(0), approx.Tolerance{Abs: 1e-11}, "alpha %g", alpha)
	}
}

func TestLeavingOutTheOnlyRowOfACategory(t *testing.T) {
	ctx := gputest.CPU(t)
	x, y := oneHotRows(60, 14, 5)
	weights, alphas := slices.Repeat([]float64{1, 3, 0.5}, 20), []float64{1e-13, 1e-9, 1e-6, 1}
	for _, noIntercept := range []bool{false, true} {
		model, err := linear.RidgeCV{Alphas: alphas, CV: 60, NoIntercept: noIntercept}.Fit(ctx, x, y, data.WithWeights(weights))
		require.NoError(t, err)
		for i, alpha := range alphas {
			for row := range 3 {
				without := slices.Clone(weights)
				without[row] = 0
				refit, err := linear.Ridge{Alpha: &alpha, NoIntercept: noIntercept}.Fit(ctx, x, y, data.WithWeights(without))
				require.NoError(t, err)
				predicted, err := refit.PredictRow(x.RawRowView(row))
				require.NoError(t, err)
				approx.Equal(t, math.Abs(y[row]-predicted), math.Sqrt(model.MSEPath().At(i, row)), approx.Tolerance{Rel: 1e-6}, "row %d, alpha %g", row, alpha)
			}
		}
	}
}

func TestSmallFactorsOnTheDeviceAgreeWithTheCPU(t *testing.T) {
	linear.KeepSmallGrams(t)
	gpu := gputest.GPU(t)
	tall, y := oneHotRows(90, 20, 5)
	wide, _ := normalRows(2, 12, 30)
	near := mat.DenseCopyOf(tall.Slice(0, 90, 10, 20))
	for i := range y {
		near.Set(i, 1, near.At(i, 0)+2e-5*near.At(i, 1))
	}
	for name, c := range map[string]struct {
		estimator string
		params    regressionParams
		x         *mat.Dense
	}{
		"ridge":              {"Ridge", regressionParams{}, tall},
		"no intercept":       {"Ridge", regressionParams{FitIntercept: new(false)}, tall},
		"refined":            {"Ridge", regressionParams{Alpha: new(1e-6)}, tall},
		"dependent":          {"LinearRegression", regressionParams{}, tall},
		"dependent ridge":    {"Ridge", regressionParams{Alpha: new(1e-10)}, tall},
		"nearly dependent":   {"LinearRegression", regressionParams{}, near},
		"positive":           {"Ridge", regressionParams{Positive: true}, tall},
		"wide":               {"Ridge", regressionParams{}, wide},
		"leave one out":      {"RidgeCV", regressionParams{LeaveOneOut: true}, tall},
		"leave one out wide": {"RidgeCV", regressionParams{LeaveOneOut: true}, wide},
	} {
		t.Run(name, func(t *testing.T) {
			rows, _ := c.x.Dims()
			targets, weights := mat.NewDense(rows, 2, slices.Concat(y, y)[:2*rows]), slices.Repeat([]float64{1, 2, 0.5, 0, 1, 3}, rows/6)
			want, err := c.params.fit(gputest.CPU(t), c.estimator, c.x, targets, data.WithWeights(weights))
			require.NoError(t, err)
			got, err := c.params.fit(gpu, c.estimator, c.x, targets, data.WithWeights(weights))
			require.NoError(t, err)
			coef := want.Coef().RawMatrix().Data
			tolerance := approx.Tolerance{Abs: 1e-8 * floats.Norm(coef, math.Inf(1))}
			approx.Slices(t, coef, got.Coef().RawMatrix().Data, tolerance)
			approx.Slices(t, want.Intercept(), got.Intercept(), tolerance)
			approx.Slices(t, want.MSEPath().RawMatrix().Data, got.MSEPath().RawMatrix().Data, approx.Tolerance{Rel: 1e-10})
		})
	}
}

func TestFactorsOnTheDeviceSurviveFaultsAndLittleMemory(t *testing.T) {
	linear.KeepSmallGrams(t)
	x, y := normalRows(1, 6, 2)
	fit := func(ctx context.Context) (any, error) {
		model, err := linear.Ridge{}.Fit(ctx, x, y)
		if err != nil {
			return nil, err
		}
		return fmt.Sprintf("%.6g", model.Coef().RawRowView(0)), nil
	}
	want, err := fit(gputest.CPU(t))
	require.NoError(t, err)
	got, err := fit(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Async(), 80<<10)))
	require.NoError(t, err)
	assert.Equal(t, want, got)
	if gputest.Thorough(t) {
		faults.Run(t, 0, fit)
	}
}
