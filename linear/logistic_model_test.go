package linear_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestLogisticRowsMatchBatchesAndAllocateNothing(t *testing.T) {
	for _, classes := range []int{2, 3, 34} {
		x, y := drawClasses(5, 100, 21, classes, 3)
		ctx, single := gputest.GPU(t), make([]float32, 21)
		x.Apply(func(_, _ int, v float64) float64 { return float64(float32(v)) }, x)
		model := fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{}, x, y)
		labels, predictErr := model.Predict(ctx, x)
		scores, err := model.DecisionFunction(ctx, x)
		if err = errors.Join(err, predictErr); err != nil {
			t.Fatal(err)
		}
		proba, p, p32 := probabilities(ctx, t, model, x), make([]float64, classes), make([]float64, classes)
		z, z32 := make([]float64, len(model.Intercept())), make([]float64, len(model.Intercept()))
		for i, want := range labels {
			row := x.RawRowView(i)
			for col, v := range row {
				single[col] = float32(v)
			}
			if allocations := testing.AllocsPerRun(2, func() {
				label, err := model.PredictRow(row)
				label32, err32 := model.PredictRow32(single)
				err = errors.Join(err, err32, model.PredictProbaRow(p, row), model.PredictProbaRow32(p32, single),
					model.DecisionFunctionRow(z, row), model.DecisionFunctionRow32(z32, single))
				if err != nil || label != want || label32 != want || !slices.Equal(p, proba[i*classes:][:classes]) || !slices.Equal(p, p32) ||
					!slices.Equal(z, scores.RawRowView(i)) || !slices.Equal(z, z32) {
					t.Fatal("a row differs from its batch", err)
				}
			}); allocations > 0 {
				t.Fatalf("%v allocations", allocations)
			}
		}
	}
}

func TestLogisticFromCoefficientsAndFiles(t *testing.T) {
	x, y := drawClasses(6, 60, 3, 3, 1)
	ctx := gputest.CPU(t)
	fitted := fitLogistic(ctx, t, linear.LogisticRegression{C: math.Inf(1), ClassWeight: map[int]float64{1: 2}}, x, y)
	given, err := linear.NewLogisticRegressionModel(fitted.Classes(), fitted.Coef(), fitted.Intercept())
	if err != nil {
		t.Fatal(err)
	}
	withinOf(t, "probabilities", 1e-14, probabilities(ctx, t, given, x), probabilities(ctx, t, fitted, x))
	for _, model := range []*linear.LogisticRegressionModel{fitted, given} {
		loaded := new(linear.LogisticRegressionModel)
		encoded, err := model.MarshalBinary()
		if err = errors.Join(err, loaded.UnmarshalBinary(encoded)); err != nil || !reflect.DeepEqual(loaded, model) {
			t.Errorf("loaded %+v with error %v, want %+v", loaded, err, model)
		}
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
	for want, err := range map[string]error{
		"C is -1":                                fit(settings{C: -1}),
		"C is NaN":                               fit(settings{C: math.NaN()}),
		"L1Ratio is 2":                           fit(settings{L1Ratio: 2}),
		"MaxIter is -1":                          fit(settings{MaxIter: -1}),
		"Tol is -1":                              fit(settings{Tol: new(-1.0)}),
		"ClassWeight[1] is -1":                   fit(settings{ClassWeight: map[int]float64{1: -1}}),
		"empty when Balanced":                    fit(settings{ClassWeight: map[int]float64{1: 1}, Balanced: true}),
		"of labels in y":                         fit(settings{ClassWeight: map[int]float64{2: 3}}),
		"positive for at least":                  fit(settings{ClassWeight: map[int]float64{0: 0, 1: 0}}),
		"has only [0]":                           fit(settings{}, data.WithWeights([]float64{1, 0, 0, 0, 0, 0})),
		"length of dst is 1":                     model.PredictProbaRow(make([]float64, 1), []float64{1, 2}),
		"increasing order":                       build([]int{1, 1}, model.Coef()),
		"rows in coef is 1":                      build([]int{1, 2, 3}, model.Coef()),
		"intercepts is 2":                        build([]int{1, 2}, model.Coef(), 1, 2),
		"intercept has NaN":                      build([]int{1, 2}, model.Coef(), math.NaN()),
		"NewLogisticRegressionModel: the matrix": build([]int{1, 2}, nil),
	} {
		if !errors.Is(err, data.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLogisticFaults(t *testing.T) {
	x, y := drawClasses(8, 6, 1, 2, 1)
	settings := linear.LogisticRegression{MaxIter: 1}
	if gputest.Thorough(t) {
		settings = linear.LogisticRegression{MaxIter: 2, Balanced: true} // the second step measures a Hessian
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
	if gputest.IsReal(t) {
		rows, settings.MaxIter = 200_003, 5
	}
	x, y := drawClasses(9, rows, cols, 2, 1)
	got, err := settings.Fit(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Async(), 8*rows*cols*2/3)), x, y)
	want, cpuErr := settings.Fit(gputest.CPU(t), x, y)
	if err != nil || cpuErr != nil {
		t.Fatal(err, cpuErr)
	}
	withinOf(t, "coefficients", 1e-9, reference.Elements(got.Coef()), reference.Elements(want.Coef()))
}
