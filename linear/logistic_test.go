package linear_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/linear"
)

func ExampleLogisticRegression() {
	hours, passed := mat.NewDense(6, 1, []float64{1, 2, 3, 4, 5, 6}), []int{0, 0, 1, 0, 1, 1}
	model, err := linear.LogisticRegression{}.Fit(context.Background(), hours, passed)
	if err != nil {
		fmt.Println(err)
		return
	}
	proba := make([]float64, 2)
	err = model.PredictProbaRow(proba, []float64{3.5})
	fmt.Printf("%.2f %v\n", proba, err)
	fmt.Println(model.PredictRow([]float64{5}))
	// Output:
	// [0.50 0.50] <nil>
	// 1 <nil>
}

// drawClasses returns correlated rows, and labels from a logistic model of them.
func drawClasses(seed uint64, rows, cols, classes int, signal float64) (*mat.Dense, []int) {
	random, x, y := rand.New(rand.NewPCG(seed, 0)), mat.NewDense(rows, cols, nil), make([]int, rows)
	coef, scores := make([]float64, classes*cols), make([]float64, classes)
	for i := range coef {
		coef[i] = signal * random.NormFloat64() / math.Sqrt(float64(cols))
	}
	for i := range y {
		row, previous := x.RawRowView(i), random.NormFloat64()
		for col := range row {
			previous = 0.8*previous + 0.6*random.NormFloat64()
			row[col] = previous
		}
		for k := range scores {
			scores[k] = floats.Dot(row, coef[k*cols:][:cols]) - math.Log(random.ExpFloat64())
		}
		if y[i] = floats.MaxIdx(scores); i < classes {
			y[i] = i
		}
	}
	return x, y
}

func fitLogistic(ctx context.Context, t testing.TB, settings linear.LogisticRegression, x mat.Matrix, y []int, opts ...data.FitOption) *linear.LogisticRegressionModel {
	t.Helper()
	model, err := settings.Fit(ctx, x, y, opts...)
	require.NoError(t, err)
	require.True(t, model.Converged(), "not converged after %d steps", model.NIter())
	return model
}

func probabilities(ctx context.Context, t *testing.T, model *linear.LogisticRegressionModel, x mat.Matrix) []float64 {
	t.Helper()
	proba, err := model.PredictProba(ctx, x)
	require.NoError(t, err)
	values := reference.Elements(proba)
	require.True(t, valid.Finite(values...), "a probability is not finite")
	return values
}

// coefficients returns the model's coefficients, class after class.
func coefficients(t *testing.T, model *linear.LogisticRegressionModel) []float64 {
	t.Helper()
	values := reference.Elements(model.Coef())
	require.NotEmpty(t, values)
	require.True(t, valid.Finite(values...), "a coefficient is not finite")
	return values
}

func TestLogisticDoesNotDependOnUnits(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, unit := range []float64{1e-6, 1e-120, 1e120} {
			x := mat.NewDense(8, 1, []float64{0, 0, 0, 0, unit, unit, unit, unit})
			model := fitLogistic(ctx, t, linear.LogisticRegression{C: math.Inf(1)}, x, []int{1, 0, 0, 0, 1, 1, 1, 0})
			approx.Slices(t, []float64{0.75, 0.25, 0.25, 0.75}, probabilities(ctx, t, model, x.Slice(3, 5, 0, 1)), approx.Tolerance{Abs: 1e-8}, "unit %v", unit)
		}
	})
}

func TestLogisticIgnoresACorrectlyClassifiedOutlier(t *testing.T) {
	for _, rows := range []int{200, 30_000} {
		for _, outlier := range []float64{1e6, 1e12} {
			x, y := drawClasses(1, rows, 3, 2, 2)
			ctx := gputest.CPU(t)
			want := coefficients(t, fitLogistic(ctx, t, linear.LogisticRegression{}, x.Slice(1, rows, 0, 3), y[1:]))
			x.Set(0, 1, -math.Copysign(outlier, want[1])) // far on the side of its own class, so it should not count
			got := coefficients(t, fitLogistic(ctx, t, linear.LogisticRegression{}, x, y))
			approx.Slices(t, want, got, approx.Tolerance{Abs: 1e-3}, "%d rows, outlier %v", rows, outlier)
		}
	}
}

func TestLogisticTakesFewStepsOnTallData(t *testing.T) {
	x, y := drawClasses(2, 50_000, 40, 2, 1.5)
	var reported []data.Progress
	model := fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{}, x, y, data.WithProgress(func(p data.Progress) { reported = append(reported, p) }))
	steps := model.NIter()
	assert.LessOrEqual(t, steps, 11)
	require.Len(t, reported, steps)
	assert.Equal(t, data.Progress{Stage: "iterating", Done: steps, Total: 100}, reported[steps-1])
}

func TestLogisticDropsAClassOfNoWeight(t *testing.T) {
	x, y := drawClasses(3, 40, 2, 2, 2)
	ctx, weights := gputest.CPU(t), slices.Repeat([]float64{1}, 40)
	y[38], y[39], weights[38], weights[39] = -5, -5, 0, 0
	want := fitLogistic(ctx, t, linear.LogisticRegression{Balanced: true}, x.Slice(0, 38, 0, 2), y[:38])
	got := fitLogistic(ctx, t, linear.LogisticRegression{Balanced: true}, x, y, data.WithWeights(weights))
	approx.Slices(t, probabilities(ctx, t, want, x), probabilities(ctx, t, got, x), approx.Tolerance{Abs: 1e-9})
	assert.Equal(t, []int{-5, 1}, fitLogistic(ctx, t, linear.LogisticRegression{ClassWeight: map[int]float64{0: 0}}, x, y).Classes())
}

func TestLogisticScalingTheWeightsEqualsScalingC(t *testing.T) {
	x, y := drawClasses(4, 40, 2, 3, 2)
	ctx := gputest.CPU(t)
	want := probabilities(ctx, t, fitLogistic(ctx, t, linear.LogisticRegression{}, x, y), x)
	for _, w := range []float64{1e-150, 3, 1e150} {
		settings := linear.LogisticRegression{C: 1 / w / w, ClassWeight: map[int]float64{0: w, 1: w, 2: w, 9: 1}}
		model := fitLogistic(ctx, t, settings, x, y, data.WithWeights(slices.Repeat([]float64{w}, 40)))
		approx.Slices(t, want, probabilities(ctx, t, model, x), approx.Tolerance{Abs: 1e-9}, "weight %v", w)
	}
}

func TestLogisticSurvivesExtremes(t *testing.T) {
	ctx := gputest.CPU(t)
	for _, classes := range []int{2, 3, 12} {
		x, y := drawClasses(10, 12, 2, classes, 1)
		for _, unit := range []float64{0, 1e-300, 1e-130, 1, 1e140, 1e300} {
			scaled := new(mat.Dense)
			scaled.Scale(unit, x)
			for _, c := range []float64{5e-324, 1e-100, 1, 1e300, math.Inf(1)} {
				for _, settings := range []linear.LogisticRegression{
					{C: c}, {C: c, L1Ratio: 1, NoIntercept: true}, {C: c, L1Ratio: 0.5, Tol: new(0.0)}, {C: c, ClassWeight: map[int]float64{0: 1e-300}},
				} {
					model, err := settings.Fit(ctx, scaled, y)
					if (unit == 1e-300 || unit == 1e300) && errors.Is(err, data.ErrInvalidInput) {
						continue
					}
					name := fmt.Sprintf("%d classes, unit %v, %+v", classes, unit, settings)
					require.NoError(t, err, name)
					require.Less(t, math.Abs(floats.Sum(probabilities(ctx, t, model, scaled))-12), 1e-12, "%s: each row's probabilities must sum to 1", name)
					// With one row in each class and a negligible pure L1 penalty, the loss has practically no minimum.
					if classes < 12 || settings.L1Ratio < 1 {
						assert.True(t, model.Converged(), "%s: not converged after %d steps", name, model.NIter())
					}
				}
			}
		}
	}
}
