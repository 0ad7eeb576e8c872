package linear_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
)

// optimalityGap returns the worst breach of the conditions for a minimum, in each column's own units.
func optimalityGap(model *linear.LogisticRegressionModel, x *mat.Dense, y []int) (worst float64, err error) {
	rows, cols := x.Dims()
	settings, coef, classes := model.Settings(), model.Coef(), len(model.Classes())
	residuals := mat.NewDense(rows, classes, nil)
	for row, label := range y {
		if err := model.PredictProbaRow(residuals.RawRowView(row), x.RawRowView(row)); err != nil {
			return 0, err
		}
		residuals.RawRowView(row)[label]--
	}
	for k := range model.Intercept() {
		residual := mat.Col(nil, max(k, 3-classes), residuals)
		means, lengths, pulls, pivot := make([]float64, cols), make([]float64, cols), make([]float64, cols), -1
		l1, l2 := settings.L1Ratio/settings.C, (1-settings.L1Ratio)/settings.C
		for col, b := range coef.RawRowView(k) {
			column := mat.Col(nil, col, x)
			means[col] = stat.Mean(column, nil)
			floats.AddConst(-means[col], column)
			lengths[col] = math.Sqrt((floats.Dot(column, column) + l2) * float64(rows))
			if pulls[col] = floats.Dot(residual, column) + l2*b; b == 0 {
				continue
			}
			if pulls[col] += math.Copysign(l1, b); pivot < 0 || math.Abs(means[col])*lengths[pivot] > math.Abs(means[pivot])*lengths[col] {
				pivot = col
			}
		}
		// With no intercept the residuals' sum pulls too. Times a huge mean its round-off would swamp the rest,
		// so it is taken from the condition on one coefficient, and then checked.
		sum := 0.0
		if settings.NoIntercept {
			if sum = floats.Sum(residual); pivot >= 0 && math.Abs(means[pivot])*float64(rows) > lengths[pivot] {
				sum = -pulls[pivot] / means[pivot]
			}
		}
		worst = max(worst, math.Abs(floats.Sum(residual)-sum)/float64(rows))
		for col, b := range coef.RawRowView(k) {
			breach := math.Abs(pulls[col] + sum*means[col])
			if b == 0 {
				breach = max(breach-l1, 0)
			}
			if settings.NoIntercept && pivot < 0 {
				lengths[col] += math.Abs(means[col]) * float64(rows)
			}
			// Coefficients so small that they only serve as an intercept can be swapped for one another, but to no gain.
			tiny := func(col int) bool { return math.Abs(coef.At(k, col))*lengths[col] < 1e-6*float64(rows) }
			pull := pulls[col] + sum*means[col]
			swap := settings.NoIntercept && pivot >= 0 && tiny(pivot) && tiny(col) &&
				(pull*b > 0 || pull*means[col]*coef.At(k, pivot)*means[pivot] < 0)
			if breach != 0 && !swap {
				worst = max(worst, breach/lengths[col])
			}
		}
	}
	return worst, nil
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
		spread, offset, repeats := choose(0, 1, 3), choose(0, 10, 1e8), random.IntN(4) == 0
		for col := range shape[1] {
			unit := math.Pow(10, spread*(2*random.Float64()-1))
			for row := range y {
				if x.Set(row, col, (x.At(row, col)+offset)*unit); repeats && col == 2 {
					x.Set(row, col, x.At(row, 1))
				}
			}
		}
		settings := linear.LogisticRegression{C: choose(1e-3, 1, 1, 1e4, math.Inf(1)), L1Ratio: choose(0, 0, 0.5, 1), NoIntercept: random.IntN(4) == 0}
		model, err := settings.Fit(ctx, x, y)
		if err != nil {
			t.Fatal(err)
		}
		if gap, err := optimalityGap(model, x, y); err != nil || !model.Converged() || !(gap < 1e-4) {
			t.Fatalf("%v of %d classes, signal %v, spread %v, offset %v, repeats %v, %+v: gap %v, converged %v after %d steps, error %v",
				shape, classes, signal, spread, offset, repeats, settings, gap, model.Converged(), model.NIter(), err)
		}
	})
}
