package linear_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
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
				assert.Less(t, kktViolation(t, model, x, y), 1e-4)
				assert.LessOrEqual(t, model.NIter(), 60)
				assert.Zero(t, floats.Norm(model.Intercept(), 1), "intercepts %v", model.Intercept())
			})
		}
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, y := farFromZero(40, 3, 3)
		assert.Less(t, kktViolation(t, fitLogistic(ctx, t, linear.LogisticRegression{NoIntercept: true}, x, y), x, y), 1e-6)
	})
}

func TestLogisticFitsWideRowsOfVeryMixedUnitsAndWeights(t *testing.T) {
	gputest.RequireThorough(t)
	x, y := drawClasses(1, 30, 150, 10, 30)
	x.Apply(func(_, col int, v float64) float64 { return v * math.Pow(10, float64(col%13-6)) }, x)
	weights := make([]float64, len(y))
	for row := range weights {
		weights[row] = math.Pow(10, float64(row*5%13-6))
	}
	// fitLogistic fails the test unless the fit converges.
	fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{C: 1e8, L1Ratio: 0.5, MaxIter: 3}, x, y, data.WithWeights(weights))
}
