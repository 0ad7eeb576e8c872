package linear_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
)

// kktViolation returns the worst violation of the Karush-Kuhn-Tucker conditions for a minimum. Each
// coefficient's is divided by the norm of its centred column, so that the columns' units do not matter.
func kktViolation(t require.TestingT, model *linear.LogisticRegressionModel, x *mat.Dense, y []int) (worst float64) {
	rows, cols := x.Dims()
	settings, coef, classes := model.Settings(), model.Coef(), len(model.Classes())
	residuals := mat.NewDense(rows, classes, nil)
	for row, label := range y {
		require.NoError(t, model.PredictProbaRow(residuals.RawRowView(row), x.RawRowView(row)))
		residuals.RawRowView(row)[label]--
	}
	for k := range model.Intercept() {
		residual := mat.Col(nil, max(k, 3-classes), residuals)
		means, norms, gradient, pivot := make([]float64, cols), make([]float64, cols), make([]float64, cols), -1
		l1, l2 := settings.L1Ratio/settings.C, (1-settings.L1Ratio)/settings.C
		for col, b := range coef.RawRowView(k) {
			column := mat.Col(nil, col, x)
			means[col] = stat.Mean(column, nil)
			floats.AddConst(-means[col], column)
			norms[col] = math.Sqrt((floats.Dot(column, column) + l2) * float64(rows))
			if gradient[col] = floats.Dot(residual, column) + l2*b; b == 0 {
				continue
			}
			if gradient[col] += math.Copysign(l1, b); pivot < 0 || math.Abs(means[col])*norms[pivot] > math.Abs(means[pivot])*norms[col] {
				pivot = col
			}
		}
		// With no intercept, a coefficient's gradient also has the residuals' sum times its column's mean. A huge mean
		// would magnify the sum's round-off, so the sum is solved from the condition on one coefficient, the pivot,
		// and then checked.
		sum := 0.0
		if settings.NoIntercept {
			if sum = floats.Sum(residual); pivot >= 0 && math.Abs(means[pivot])*float64(rows) > norms[pivot] {
				sum = -gradient[pivot] / means[pivot]
			}
		}
		worst = max(worst, math.Abs(floats.Sum(residual)-sum)/float64(rows))
		for col, b := range coef.RawRowView(k) {
			violation := math.Abs(gradient[col] + sum*means[col])
			if b == 0 {
				violation = max(violation-l1, 0)
			}
			if settings.NoIntercept && pivot < 0 {
				norms[col] += math.Abs(means[col]) * float64(rows)
			}
			// Coefficients so small that they only serve as an intercept can be swapped for one another, but to no gain.
			tiny := func(col int) bool { return math.Abs(coef.At(k, col))*norms[col] < 1e-6*float64(rows) }
			g := gradient[col] + sum*means[col]
			swap := settings.NoIntercept && pivot >= 0 && tiny(pivot) && tiny(col) &&
				(g*b > 0 || g*means[col]*coef.At(k, pivot)*means[pivot] < 0)
			if violation != 0 && !swap {
				worst = max(worst, violation/norms[col])
			}
		}
	}
	return worst
}

func TestLogisticReachesTheMinimum(t *testing.T) {
	ctx := gputest.CPU(t)
	gputest.Check(t, 60, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		random := rand.New(rand.NewPCG(seed, 1))
		choose := func(values ...float64) float64 { return values[random.IntN(len(values))] }
		shape := [][2]int{{8, 1}, {30, 4}, {300, 12}, {20, 30}, {25, 600}, {6000, 6}}[random.IntN(6)]
		classes, signal := int(choose(2, 2, 3, 4, 7)), choose(0, 1, 30)
		x, y := drawClasses(seed, shape[0], shape[1], classes, signal)
		decades, offset, repeats := choose(0, 1, 3), choose(0, 10, 1e8), random.IntN(4) == 0
		for col := range shape[1] {
			unit := math.Pow(10, decades*(2*random.Float64()-1))
			for row := range y {
				if x.Set(row, col, (x.At(row, col)+offset)*unit); repeats && col == 2 {
					x.Set(row, col, x.At(row, 1))
				}
			}
		}
		settings := linear.LogisticRegression{C: choose(1e-3, 1, 1, 1e4, math.Inf(1)), L1Ratio: choose(0, 0, 0.5, 1), NoIntercept: random.IntN(4) == 0}
		name := fmt.Sprintf("%v of %d classes, signal %v, decades %v, offset %v, repeats %v, %+v", shape, classes, signal, decades, offset, repeats, settings)
		model, err := settings.Fit(ctx, x, y)
		require.NoError(t, err, name)
		require.True(t, model.Converged(), "%s: not converged after %d steps", name, model.NIter())
		require.Less(t, kktViolation(t, model, x, y), 1e-4, name)
	})
}
