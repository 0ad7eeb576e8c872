package linear_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
)

func farFromZero(rows, cols, classes int) (*mat.Dense, []int) {
	x, y := drawClasses(1, rows, cols, classes, 5)
	x.Apply(func(_, col int, v float64) float64 {
		return (v + 1e8*float64(col%3+1)) * math.Pow(10, float64(col%5-2))
	}, x)
	return x, y
}

func TestLogisticNeedsNoInterceptForColumnsFarFromZero(t *testing.T) {
	for _, shape := range [][3]int{{200, 6, 2}, {200, 6, 4}, {20, 60, 3}, {30, 5000, 2}, {20000, 4, 3}} {
		for _, settings := range []linear.LogisticRegression{{}, {L1Ratio: 1}, {L1Ratio: 0.5, Tol: new(0.0)}, {C: math.Inf(1)}, {C: 1e-9, L1Ratio: 1}} {
			t.Run(fmt.Sprint(shape, settings.C, settings.L1Ratio), func(t *testing.T) {
				x, y := farFromZero(shape[0], shape[1], shape[2])
				for row := 0; shape[2] == 4 && row < len(y); row++ {
					x.Set(row, 0, 1) // an intercept of the user's own
				}
				settings.NoIntercept = true
				model := fitLogistic(gputest.CPU(t), t, settings, x, y)
				gap, err := optimalityGap(model, x, y)
				if err != nil || !(gap < 1e-4) || model.NIter() > 60 || floats.Norm(model.Intercept(), 1) != 0 {
					t.Errorf("gap %v after %d steps, intercepts %v, error %v", gap, model.NIter(), model.Intercept(), err)
				}
			})
		}
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, y := farFromZero(40, 3, 3)
		if gap, err := optimalityGap(fitLogistic(ctx, t, linear.LogisticRegression{NoIntercept: true}, x, y), x, y); err != nil || !(gap < 1e-6) {
			t.Errorf("gap %v, error %v", gap, err)
		}
	})
}

func TestLogisticFitsWideRowsOfVeryMixedUnitsAndWeights(t *testing.T) {
	x, y := drawClasses(1, 30, 150, 10, 30)
	x.Apply(func(_, col int, v float64) float64 { return v * math.Pow(10, float64(col%13-6)) }, x)
	weights := make([]float64, len(y))
	for row := range weights {
		weights[row] = math.Pow(10, float64(row*5%13-6))
	}
	// It converges, or this fails.
	fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{C: 1e8, L1Ratio: 0.5, MaxIter: 3}, x, y, data.WithWeights(weights))
}
