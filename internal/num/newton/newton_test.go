package newton_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/newton"
)

// With no preconditioner, this quadratic takes L-BFGS a few hundred steps.
func TestALastResortWaitsForTheAffordableSteps(t *testing.T) {
	const size = 200
	curvatures, ones := floats.LogSpan(make([]float64, size), 1, 1000), slices.Repeat([]float64{1}, size)
	diagonal := func(values []float64) newton.Hessian {
		return newton.Hessian{Blocks: []newton.Block{{Matrix: &newton.Matrix{Size: size, Values: values}, Scale: 1}}}
	}
	for affordable, wantRefresh := range map[int]bool{0: true, 900: false} {
		refreshed := false
		result, err := newton.Minimize(t.Context(), newton.Problem{
			Loss: func(x, gradient []float64) (float64, error) {
				return 1 + floats.Dot(x, floats.MulTo(gradient, curvatures, x))/2, nil
			},
			L2: make([]float64, size), Recenter: func(out, x []float64) { copy(out, x) }, Start: ones, Hessian: diagonal(ones),
			Refresh:     func([]float64) (newton.Hessian, error) { refreshed = true; return diagonal(curvatures), nil },
			RefreshCost: 1000, LastResort: true, AffordableSteps: affordable,
			Tol: 1e-6, MaxIter: 1000, Report: func(int) {}, StopBelow: math.Inf(-1),
		})
		require.NoError(t, err)
		assert.True(t, result.Converged)
		assert.Less(t, floats.Norm(result.X, 2), 1e-4)
		assert.Equal(t, wantRefresh, refreshed, "%d affordable steps", affordable)
	}
}
