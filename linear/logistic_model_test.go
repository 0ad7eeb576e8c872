package linear_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestLogisticRowsMatchBatchesAndAllocateNothing(t *testing.T) {
	for _, classes := range []int{2, 3, 34} {
		x, y := drawClasses(5, 100, 21, classes, 3)
		ctx, row32 := gputest.GPU(t), make([]float32, 21)
		x.Apply(func(_, _ int, v float64) float64 { return float64(float32(v)) }, x)
		model := fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{}, x, y)
		labels, err := model.Predict(ctx, x)
		require.NoError(t, err)
		scores, err := model.DecisionFunction(ctx, x)
		require.NoError(t, err)
		proba, p, p32 := probabilities(ctx, t, model, x), make([]float64, classes), make([]float64, classes)
		z, z32 := make([]float64, len(model.Intercept())), make([]float64, len(model.Intercept()))
		for i, want := range labels {
			row := x.RawRowView(i)
			for col, v := range row {
				row32[col] = float32(v)
			}
			var label, label32 int
			allocations := testing.AllocsPerRun(2, func() {
				var err32 error
				label, err = model.PredictRow(row)
				label32, err32 = model.PredictRow32(row32)
				err = errors.Join(err, err32, model.PredictProbaRow(p, row), model.PredictProbaRow32(p32, row32),
					model.DecisionFunctionRow(z, row), model.DecisionFunctionRow32(z32, row32))
			})
			name := fmt.Sprintf("%d classes, row %d", classes, i)
			require.NoError(t, err, name)
			require.Zero(t, allocations, name)
			require.Equal(t, want, label, name)
			require.Equal(t, want, label32, name)
			approx.Slices(t, proba[i*classes:][:classes], p, approx.Tolerance{}, name)
			approx.Slices(t, p, p32, approx.Tolerance{}, name)
			approx.Slices(t, scores.RawRowView(i), z, approx.Tolerance{}, name)
			approx.Slices(t, z, z32, approx.Tolerance{}, name)
		}
	}
}

func TestLogisticFromCoefficientsAndFiles(t *testing.T) {
	x, y := drawClasses(6, 60, 3, 3, 1)
	ctx := gputest.CPU(t)
	fitted := fitLogistic(ctx, t, linear.LogisticRegression{C: math.Inf(1), ClassWeight: map[int]float64{1: 2}}, x, y)
	given, err := linear.NewLogisticRegressionModel(fitted.Classes(), fitted.Coef(), fitted.Intercept())
	require.NoError(t, err)
	approx.Slices(t, probabilities(ctx, t, fitted, x), probabilities(ctx, t, given, x), approx.Tolerance{Abs: 1e-14})
	for _, model := range []*linear.LogisticRegressionModel{fitted, given} {
		loaded := new(linear.LogisticRegressionModel)
		encoded, err := model.MarshalBinary()
		require.NoError(t, err)
		require.NoError(t, loaded.UnmarshalBinary(encoded))
		assert.Equal(t, model, loaded)
	}
}

func TestLogisticBadInput(t *testing.T) {
	x, y := drawClasses(7, 6, 2, 2, 1)
	fit := func(settings linear.LogisticRegression, opts ...data.FitOption) error {
		_, err := settings.Fit(t.Context(), x, y, opts...)
		return err
	}
	build := func(classes []int, coef mat.Matrix, intercept ...float64) error {
		_, err := linear.NewLogisticRegressionModel(classes, coef, intercept)
		return err
	}
	type settings = linear.LogisticRegression
	model := fitLogistic(t.Context(), t, settings{}, x, y)
	expect.Invalid(t, fit(settings{C: -1}), "C is -1")
	expect.Invalid(t, fit(settings{C: math.NaN()}), "C is NaN")
	expect.Invalid(t, fit(settings{L1Ratio: 2}), "L1Ratio is 2")
	expect.Invalid(t, fit(settings{MaxIter: -1}), "MaxIter is -1")
	expect.Invalid(t, fit(settings{Tol: new(-1.0)}), "Tol is -1")
	expect.Invalid(t, fit(settings{ClassWeight: map[int]float64{1: -1}}), "ClassWeight[1] is -1")
	expect.Invalid(t, fit(settings{ClassWeight: map[int]float64{1: 1}, Balanced: true}), "empty when Balanced")
	expect.Invalid(t, fit(settings{ClassWeight: map[int]float64{2: 3}}), "of labels in y")
	expect.Invalid(t, fit(settings{ClassWeight: map[int]float64{0: 0, 1: 0}}), "positive for at least")
	expect.Invalid(t, fit(settings{}, data.WithWeights([]float64{1, 0, 0, 0, 0, 0})), "has only [0]")
	expect.Invalid(t, model.PredictProbaRow(make([]float64, 1), []float64{1, 2}), "length of dst is 1")
	expect.Invalid(t, build([]int{1, 1}, model.Coef()), "increasing order")
	expect.Invalid(t, build([]int{1, 2, 3}, model.Coef()), "rows in coef is 1")
	expect.Invalid(t, build([]int{1, 2}, model.Coef(), 1, 2), "intercepts is 2")
	expect.Invalid(t, build([]int{1, 2}, model.Coef(), math.NaN()), "intercept has NaN")
	expect.Invalid(t, build([]int{1, 2}, nil), "NewLogisticRegressionModel: coef: the matrix")
}

func TestLogisticFaults(t *testing.T) {
	x, y := drawClasses(8, 6, 1, 2, 1)
	settings := linear.LogisticRegression{MaxIter: 1}
	if gputest.Thorough(t) {
		settings = linear.LogisticRegression{MaxIter: 2, Balanced: true} // the second step computes a Hessian
	}
	faults.Run(t, 0, func(ctx context.Context) (any, error) {
		model, err := settings.Fit(ctx, x, y)
		if err != nil {
			return nil, err
		}
		return fmt.Sprintf("%.8f", model.Coef().RawRowView(0)), nil
	})
}

func TestLogisticStreams(t *testing.T) {
	const cols = 32
	rows, settings := 1500, linear.LogisticRegression{MaxIter: 2}
	if gputest.Large(t) {
		rows, settings.MaxIter = 200_003, 5
	}
	x, y := drawClasses(9, rows, cols, 2, 1)
	got, err := settings.Fit(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Async(), 8*rows*cols*2/3)), x, y)
	require.NoError(t, err)
	want, err := settings.Fit(gputest.CPU(t), x, y)
	require.NoError(t, err)
	approx.Slices(t, coefficients(t, want), coefficients(t, got), approx.Tolerance{Abs: 1e-9})
}
