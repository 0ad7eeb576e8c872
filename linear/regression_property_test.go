package linear_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// hardRegression is a regression that may be wide, rank-deficient, nearly collinear, or in mixed units.
type hardRegression struct {
	x          *mat.Dense
	y, weights []float64
	params     regressionParams
}

func drawHardRegression(t *rapid.T) hardRegression {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "values"), 0))
	rows, cols := 6+random.IntN(40), 1+random.IntN(rapid.SampledFrom([]int{8, 40, 120}).Draw(t, "cols"))
	kind := rapid.SampledFrom([]string{"plain", "duplicates", "sums", "collinear", "units", "duplicate rows", "sparse", "smooth"}).Draw(t, "kind")
	a := hardRegression{weights: slices.Repeat([]float64{1}, rows)}
	a.x, a.y = normalRows(random.Uint64(), rows, cols)
	weighted := rapid.Bool().Draw(t, "weighted")
	for i := range rows {
		row := a.x.RawRowView(i)
		for j := range row {
			switch {
			case kind == "duplicates" && j%3 == 2:
				row[j] = row[j-2]
			case kind == "sums" && j%3 == 2:
				row[j] = row[j-2] - 3*row[j-1]
			case kind == "collinear" && j > 0:
				row[j] = row[0] + row[j]*math.Pow(10, -3-float64(cols%4))
			case kind == "units":
				row[j] *= math.Pow(10, float64(j%7-3))
			case kind == "duplicate rows" && i%3 == 2:
				row[j] = a.x.At(i-1, j)
			case kind == "sparse" && random.IntN(8) > 0:
				row[j] = 0
			case kind == "smooth" && j > 0:
				row[j] = row[j-1] + row[j]/10
			}
		}
		if weighted && i%2 == 1 {
			a.weights[i] = float64(random.IntN(4))
		}
	}
	a.params = regressionParams{FitIntercept: new(rapid.Bool().Draw(t, "intercept"))}
	return a
}

func (a hardRegression) fit(t *testing.T, r *rapid.T, estimator string) *regressionModel {
	model, err := a.params.fit(gputest.CPU(t), estimator, a.x, mat.NewVecDense(len(a.y), a.y), data.WithWeights(a.weights))
	require.NoError(r, err, "%s on %d rows", estimator, len(a.y))
	require.True(r, model.Converged(), "%s on %d rows: %+v", estimator, len(a.y), model)
	return model
}

func (a hardRegression) residuals(model *regressionModel) []float64 {
	residuals := slices.Clone(a.y)
	for i := range residuals {
		residuals[i] -= floats.Dot(a.x.RawRowView(i), model.Coef().RawRowView(0)) + model.Intercept()[0]
	}
	return residuals
}

func TestEveryRegressionIsAtItsOptimum(t *testing.T) {
	gputest.Check(t, 300, func(r *rapid.T) {
		a, estimator := drawHardRegression(r), rapid.SampledFrom([]string{"LinearRegression", "Ridge", "Lasso", "ElasticNet"}).Draw(r, "estimator")
		a.params.Alpha, a.params.Positive = new(rapid.SampledFrom([]float64{0.3, 1e-2, 1e-4, 1e-9}).Draw(r, "alpha")), rapid.Bool().Draw(r, "positive")
		model := a.fit(t, r, estimator)
		coef, alpha, residuals, size := model.Coef().RawRowView(0), model.Alpha(), a.residuals(model), floats.Norm(a.y, 2)
		if estimator != "Ridge" {
			alpha *= floats.Sum(a.weights)
		}
		floats.Mul(residuals, a.weights)
		for j, b := range coef {
			size += math.Abs(b) * mat.Norm(a.x.ColView(j), 2)
		}
		if *a.params.FitIntercept {
			approx.Equal(r, 0, floats.Sum(residuals), approx.Tolerance{Abs: 1e-10 * size}, "the sum of the residuals")
		}
		// The Karush-Kuhn-Tucker conditions: the negative gradient of the smooth part is a subgradient of the L1 penalty.
		for j, b := range coef {
			column, l1 := mat.Col(nil, j, a.x), alpha*model.L1Ratio()
			negGradient := floats.Dot(column, residuals) - (alpha-l1)*b
			violation := math.Abs(negGradient - math.Copysign(l1, b))
			if b == 0 && a.params.Positive {
				violation = negGradient - l1
			} else if b == 0 {
				violation = math.Abs(negGradient) - l1
			}
			require.LessOrEqual(r, violation, 1e-10*size*floats.Norm(column, 2),
				"%d x %d, %d steps: coefficient %d is %g", len(a.y), len(coef), model.NIter(), j, b)
			if a.params.Positive {
				require.GreaterOrEqual(r, b, 0.0, "coefficient %d", j)
			}
		}
	})
}

func TestLeastSquaresHasTheLeastNorm(t *testing.T) {
	gputest.Check(t, 150, func(r *rapid.T) {
		a := drawHardRegression(r)
		rows, cols := a.x.Dims()
		var both mat.Dense
		both.Augment(a.x, mat.NewVecDense(rows, a.y))
		for j := range cols + 1 {
			column := mat.Col(nil, j, &both)
			if *a.params.FitIntercept {
				floats.AddConst(-stat.Mean(column, a.weights), column)
			}
			for i, v := range column {
				both.Set(i, j, v*math.Sqrt(a.weights[i]))
			}
		}
		var svd mat.SVD
		want := mat.NewVecDense(cols, nil)
		if svd.Factorize(both.Slice(0, rows, 0, cols), mat.SVDThin); svd.Rank(1e-12) > 0 {
			svd.SolveVecTo(want, both.ColView(cols), svd.Rank(1e-12))
		}
		got := a.fit(t, r, "LinearRegression").Coef().RawRowView(0)
		require.LessOrEqual(r, floats.Distance(got, want.RawVector().Data, 2), 1e-6*want.Norm(2)+1e-12,
			"%d x %d: got %v, want %v", rows, cols, got, want.RawVector().Data)
	})
}

func TestCrossValidationEqualsRefitting(t *testing.T) {
	gputest.Check(t, 100, func(r *rapid.T) {
		a, estimator := drawHardRegression(r), rapid.SampledFrom([]string{"Ridge", "ElasticNet"}).Draw(r, "estimator")
		a.params.Alphas, a.params.CV = []float64{0.5, 1e-3, 1e-10}, 3
		if estimator == "ElasticNet" {
			a.params.Alphas[2] = 1e-5
		}
		msePath, weights, rows := a.fit(t, r, estimator+"CV").MSEPath(), a.weights, len(a.y)
		for fold, start := 0, 0; fold < 3; fold++ {
			end := start + (rows+2-fold)/3
			a.weights = slices.Clone(weights)
			clear(a.weights[start:end])
			for i, alpha := range a.params.Alphas {
				a.params.Alpha = &alpha
				residuals := a.residuals(a.fit(t, r, estimator))[start:end]
				floats.Mul(residuals, residuals)
				approx.Equal(r, stat.Mean(residuals, weights[start:end]), msePath.At(i, fold), approx.Tolerance{Rel: 1e-5},
					"%d columns, fold %d, alpha %g", a.x.RawMatrix().Cols, fold, alpha)
			}
			start = end
		}
	})
}
