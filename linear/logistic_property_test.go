package linear_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/gputest"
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
		if !settings.NoIntercept {
			worst = max(worst, math.Abs(stat.Mean(residual, nil)))
		}
		for col := range cols {
			column, centre, gradient, squares := mat.Col(nil, col, x), 0.0, 0.0, 0.0
			if !settings.NoIntercept {
				centre = stat.Mean(column, nil)
			}
			for row, v := range column {
				gradient, squares = gradient+residual[row]*(v-centre), squares+(v-centre)*(v-centre)
			}
			b, l1, l2 := coef.At(k, col), settings.L1Ratio/settings.C, (1-settings.L1Ratio)/settings.C
			breach := math.Abs(gradient + l2*b + math.Copysign(l1, b))
			if b == 0 {
				breach = max(math.Abs(gradient)-l1, 0)
			}
			if breach != 0 {
				worst = max(worst, breach/math.Sqrt((squares+l2)*float64(rows)))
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
		spread, offset, repeats := choose(0, 1, 3), choose(0, 10), random.IntN(4) == 0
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
