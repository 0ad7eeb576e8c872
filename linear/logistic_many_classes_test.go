package linear_test

import (
	"context"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/memres"
)

// manyClasses has too many for the whole Hessian, so that the GPU iterates in fp16.
func manyClasses() (*mat.Dense, []int) { return drawClasses(3, 640, 6, 90, 1) }

func penalizedLoss(t *testing.T, model *linear.LogisticRegressionModel, x *mat.Dense, y []int, weights []float64) float64 {
	t.Helper()
	proba, norm := probabilities(gputest.CPU(t), t, model, x), mat.Norm(model.Coef(), 2)
	total := norm * norm / 2 / model.Settings().C
	for row, label := range y {
		loss := -math.Log(proba[row*len(model.Classes())+label])
		if weights == nil {
			total += loss
		} else if weights[row] > 0 {
			total += weights[row] * loss
		}
	}
	return total
}

func TestLogisticOfManyClassesReachesTheMinimum(t *testing.T) {
	same := func(_ *mat.Dense, _, _ int, v float64) float64 { return v }
	for name, c := range map[string]struct {
		settings linear.LogisticRegression
		change   func(x *mat.Dense, row, col int, v float64) float64
		weighted bool
		gap, kkt float64
	}{
		"plain":        {change: same, gap: 1e-8, kkt: 1e-4},
		"to round-off": {settings: linear.LogisticRegression{Tol: new(0.0)}, change: same, gap: 1e-13, kkt: 1e-9},
		"no intercept": {settings: linear.LogisticRegression{NoIntercept: true}, gap: 1e-8, kkt: 1e-4, change: func(_ *mat.Dense, _, col int, v float64) float64 {
			return v*float64(min(col, 1)) + 30
		}},
		"mixed units": {gap: 1e-8, kkt: 1e-4, change: func(_ *mat.Dense, _, col int, v float64) float64 {
			return (v + 1e4) * math.Pow(10, float64(2*col-8))
		}},
		"weights": {weighted: true, gap: 1e-8, change: func(_ *mat.Dense, row, _ int, v float64) float64 {
			if row >= 100 && row%5 == 0 {
				return 1e9 * v // it has no weight
			}
			return v
		}},
		"dependent columns, no penalty": {settings: linear.LogisticRegression{C: math.Inf(1)}, gap: 1e-8, kkt: 1e-4, change: func(x *mat.Dense, row, col int, v float64) float64 {
			if col == 5 {
				return x.At(row, 0) + x.At(row, 1)
			}
			return v
		}},
		// The signal of one column is in a difference that fp16 rounds away.
		"nearly collinear": {settings: linear.LogisticRegression{C: 1e10}, gap: 1e-7, kkt: 1e-4, change: func(x *mat.Dense, row, col int, v float64) float64 {
			if col == 5 {
				return x.At(row, 0) + 1e-5*v
			}
			return v
		}},
	} {
		t.Run(name, func(t *testing.T) {
			x, y := manyClasses()
			x.Apply(func(row, col int, v float64) float64 { return c.change(x, row, col, v) }, x)
			var weights []float64
			for row := 0; c.weighted && row < len(y); row++ {
				weights = append(weights, float64(row%5+max(0, 101-row)/2))
			}
			exact := c.settings
			exact.Tol, exact.MaxIter = new(0.0), 300
			want := penalizedLoss(t, fitLogistic(gputest.CPU(t), t, exact, x, y, data.WithWeights(weights)), x, y, weights)
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				model := fitLogistic(ctx, t, c.settings, x, y, data.WithWeights(weights))
				approx.Slices(t, []float64{want}, []float64{penalizedLoss(t, model, x, y, weights)}, approx.Tolerance{Rel: 3 * c.gap})
				if !c.weighted {
					assert.Less(t, kktViolation(t, model, x, y), c.kkt)
				}
			})
		})
	}
}

func TestLogisticOfManyClassesSaysWhenItStoppedShort(t *testing.T) {
	x, y := manyClasses()
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		model, err := linear.LogisticRegression{MaxIter: 2}.Fit(ctx, x, y)
		require.NoError(t, err)
		assert.False(t, model.Converged())
	})
}

func TestLogisticOfManyClassesFitsClassesTooLightForFP16(t *testing.T) {
	x, y := drawClasses(1, 640, 6, 90, 2)
	weights := make([]float64, len(y))
	for row, label := range y {
		if weights[row] = 1; label < 5 {
			weights[row] = 1e-12
		}
	}
	objective := func(ctx context.Context) []float64 {
		return []float64{penalizedLoss(t, fitLogistic(ctx, t, linear.LogisticRegression{}, x, y, data.WithWeights(weights)), x, y, weights)}
	}
	approx.Slices(t, objective(gputest.CPU(t)), objective(gputest.GPU(t)), approx.Tolerance{Rel: 3e-8})
}

func TestLogisticOfManyClassesTakesFewStepsOnSkewedData(t *testing.T) {
	t.Run("one heavy row", func(t *testing.T) {
		x, y := drawClasses(1, 2000, 20, 60, 2)
		weights := slices.Repeat([]float64{1}, len(y))
		weights[300] = 1e6
		assert.Less(t, fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{}, x, y, data.WithWeights(weights)).NIter(), 60)
	})
	t.Run("log-normal columns", func(t *testing.T) {
		x, y := drawClasses(1, 2000, 20, 60, 2)
		x.Apply(func(_, _ int, v float64) float64 { return math.Exp(v) }, x)
		assert.Less(t, fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{}, x, y).NIter(), 50)
	})
	t.Run("many rare indicators", func(t *testing.T) {
		x, y := drawClasses(1, 3000, 130, 40, 2)
		x.Apply(func(_, _ int, v float64) float64 { return min(max(math.Ceil(v-2), 0), 1) }, x)
		assert.Less(t, fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{C: 100, MaxIter: 1000}, x, y).NIter(), 70)
	})
}

func TestLogisticOfManyClassesStreams(t *testing.T) {
	x, y := manyClasses()
	want := probabilities(gputest.CPU(t), t, fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{}, x, y), x)
	for name, limit := range map[string]int{"no room for all the scores": 8 * len(want), "no room for fp16": 150 << 10} {
		t.Run(name, func(t *testing.T) {
			model := fitLogistic(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), limit)), t, linear.LogisticRegression{}, x, y)
			approx.Slices(t, want, probabilities(gputest.CPU(t), t, model, x), approx.Tolerance{Abs: 2e-4})
		})
	}
}

func TestLogisticOfManyVariablesIsTheSameOnAnyNumberOfCores(t *testing.T) {
	x, y := drawClasses(4, 600, 120, 300, 1)
	fit := func(cores int) []float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		model, err := linear.LogisticRegression{MaxIter: 5}.Fit(gputest.CPU(t), x, y)
		require.NoError(t, err)
		return coefficients(t, model)
	}
	approx.Slices(t, fit(1), fit(5), approx.Tolerance{})
}

func TestLogisticOfManyClassesSurvivesFaults(t *testing.T) {
	if !gputest.Thorough(t) {
		t.Skip("each fault repeats a fit of many passes")
	}
	x, y := manyClasses()
	faults.Suite{MaxPoints: 25, Call: func(ctx context.Context) (any, error) {
		model, err := linear.LogisticRegression{Tol: new(0.02)}.Fit(ctx, x, y)
		if err != nil {
			return nil, err
		}
		return model.Converged(), nil
	}}.Run(t)
}
