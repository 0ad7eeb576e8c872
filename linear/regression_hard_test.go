package linear_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// tabulate makes X and y from a function that gives row i followed by its target. a and b are -1 or 1, and
// orthogonal over every four rows.
func tabulate(t *testing.T, n int, isFloat32 bool, row func(i, a, b float64) []float64) (*data.Matrix, *mat.VecDense) {
	rows, y := make([][]float64, n), make([]float64, n)
	for i := range rows {
		values := row(float64(i), float64(i%2*2-1), float64(i/2%2*2-1))
		rows[i], y[i] = values[:len(values)-1], values[len(values)-1]
	}
	return reference.InPrecision(t, rows, isFloat32), mat.NewVecDense(n, y)
}

// requireDigits allows each value a relative error of tolerance. Where the wanted value is zero, the error is
// relative to the largest wanted value.
func requireDigits(t *testing.T, want, got []float64, tolerance float64, what string) {
	t.Helper()
	require.Len(t, got, len(want), what)
	largest := max(slices.Max(want), -slices.Min(want))
	for i, w := range want {
		approx.Equal(t, w, got[i], approx.Tolerance{Abs: tolerance * math.Abs(cmp.Or(w, largest))}, "%s: value %d of %v", what, i, got)
	}
}

func normalRows(seed uint64, rows, cols int) (*mat.Dense, []float64) {
	random := rand.New(rand.NewPCG(seed, 0))
	x, y := mat.NewDense(rows, cols, nil), make([]float64, rows)
	x.Apply(func(_, _ int, _ float64) float64 { return random.NormFloat64() }, x)
	for i := range y {
		y[i] = 1 + 2*x.At(i, 0) - x.At(i, cols-1) + random.NormFloat64()
	}
	return x, y
}

func TestRegressionHardInputs(t *testing.T) {
	type values = []float64
	for name, c := range map[string]struct {
		estimator string
		params    regressionParams
		rows      int
		isFloat32 bool
		row       func(i, a, b float64) values
		want      values // the coefficients, and then the intercept if it matters
		tolerance float64
	}{
		"long float32 sums":       {rows: 1 << 20, isFloat32: true, row: func(_, a, b float64) values { return values{1000.25 + a, b, 2*(1000.25+a) + 3*b + 5} }, want: values{2, 3, 5}},
		"rank depends on units":   {rows: 4096, row: func(_, a, b float64) values { return values{0x1p20 * a, b, a + b} }, want: values{0x1p-20, 1, 0}},
		"rounding as rank":        {rows: 5, row: func(i, _, _ float64) values { return values{i + 1, i + 8, 4*i + 5} }, want: values{2, 2, -13}},
		"rounding of an offset":   {rows: 50, row: func(i, _, _ float64) values { return values{i / 7, i/7 + 1e9, 4 * i / 7} }, want: values{2, 2}, tolerance: 1e-7},
		"rounding in float32":     {rows: 52, isFloat32: true, row: func(i, a, _ float64) values { return values{i / 7, a / 3, i/7 + a/3, 3 * i / 7} }, want: values{2, -1, 1}, tolerance: 1e-6},
		"rounded constant":        {rows: 8, row: func(_, a, b float64) values { return values{a, 0.3 + b*0x1p-54, a + b} }, want: values{1, 0, 0}},
		"float32 Gram matrix":     {rows: 4096, isFloat32: true, row: func(_, a, b float64) values { return values{a, a + b/8192, b} }, want: values{-8192, 8192, 0}},
		"nearly dependent":        {rows: 64, row: func(_, a, b float64) values { return values{a, a + b*0x1p-36, b} }, want: values{-0x1p36, 0x1p36}, tolerance: 1e-4},
		"duplicates, tiny column": {rows: 9, row: func(i, a, _ float64) values { return values{1e6 * i / 7, 1e-6 * a, 1e6 * i / 7, 2*i/7 + a} }, want: values{1e-6, 1e6, 1e-6}},
		"positive duplicates":     {params: regressionParams{Positive: true}, rows: 8, row: func(_, a, _ float64) values { return values{a, a, 2 * a} }, want: values{1, 1, 0}},
		"positive, collinear":     {params: regressionParams{Positive: true}, rows: 8, row: func(_, a, b float64) values { return values{a, a + b*0x1p-20, a * b, 3*a + b*0x1p-19 - a*b*0x1p-20} }, want: values{1, 2, 0}, tolerance: 1e-8},
		"tiny ridge, duplicates":  {estimator: "Ridge", params: regressionParams{Alpha: new(1e-20)}, rows: 12, row: func(i, a, _ float64) values { return values{a / 3, a / 3, 2*a + math.Floor(i/4)} }, want: values{3, 3, 1}},
		"absolute threshold":      {estimator: "Lasso", params: regressionParams{Alpha: new(0x1p-12)}, rows: 4, row: func(_, a, _ float64) values { return values{a / 1024, a} }, want: values{768, 0}},
		"lasso with no penalty":   {estimator: "Lasso", params: regressionParams{Alpha: new(0.0)}, rows: 8, row: func(_, a, b float64) values { return values{a, a + b/8192, b} }, want: values{-8192, 8192, 0}},
		"lasso, collinear":        {estimator: "Lasso", params: regressionParams{Alpha: new(0x1p-20)}, rows: 8, row: func(_, a, b float64) values { return values{a, a + b*0x1p-17, b} }, want: values{-0x1p17 + 0x1p15 + 0x1p-20, 0x1p17 - 0x1p15}, tolerance: 1e-9},
		"duplicate rows, wide":    {rows: 4, row: func(_, a, b float64) values { return values{a, a, 2 * a, 5, 0, 6*a + b} }, want: values{1, 1, 2, 0, 0, 0}},
		"units, wide":             {rows: 3, row: func(i, a, _ float64) values { return values{1e7 * i, 1e-7 * a, 1e-7 * a, 7, i + 2*a} }, want: values{1e-7, 1e7, 1e7, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				rows := c.rows
				if onStandIn(t) {
					rows = min(rows, 256)
				}
				x, y := tabulate(t, rows, c.isFloat32, c.row)
				model, err := c.params.fit(ctx, cmp.Or(c.estimator, "LinearRegression"), x, y)
				require.NoError(t, err)
				require.True(t, model.Converged(), "not converged after %d iterations", model.NIter())
				got := append(model.Coef().RawRowView(0), model.Intercept()...)
				requireDigits(t, c.want, got[:len(c.want)], cmp.Or(c.tolerance, 1e-11), "coefficients")
			})
		})
	}
}

func TestVeryWideRegressionNeedsLittleMemory(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		cols := 200000
		if onStandIn(t) {
			cols = 300
		}
		x, y := tabulate(t, 4, true, func(_, a, b float64) []float64 { return append(make([]float64, cols-2), a, b, 4*a+2*b) })
		for estimator, want := range map[string][]float64{"LinearRegression": {4, 2}, "Ridge": {3.2, 1.6}, "Lasso": {3, 1}} {
			model, err := regressionParams{}.fit(ctx, estimator, x, y)
			require.NoError(t, err, estimator)
			requireDigits(t, want, model.Coef().RawRowView(0)[cols-2:], 1e-12, estimator)
		}
	})
}

func TestPredictionsKeepTheirDigitsAtAnOffset(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, y := tabulate(t, 9, false, func(i, a, _ float64) []float64 { return []float64{1e12 + i, a - 1e12, (i + 9 + a) / 3} })
		model, err := regressionParams{}.fit(ctx, "LinearRegression", x, y)
		require.NoError(t, err)
		predicted, err := model.PredictMulti(ctx, x)
		require.NoError(t, err)
		requireDigits(t, y.RawVector().Data, predicted.RawMatrix().Data, 1e-13, "predictions")
	})
}

func TestExtremeScalesGiveTheRightFitOrAnError(t *testing.T) {
	for _, estimator := range []string{"LinearRegression", "Ridge", "Lasso", "LassoCV"} {
		for _, cols := range []int{3, 20} {
			x, y := normalRows(1, 10, cols)
			fit := func(xScale, yScale float64) (*regressionModel, error) {
				var scaledX, scaledY mat.Dense
				scaledX.Scale(xScale, x)
				scaledY.Scale(yScale, mat.NewVecDense(len(y), y))
				p := regressionParams{Alpha: new(0.1 * xScale * yScale), NAlphas: 5}
				if estimator == "Ridge" {
					*p.Alpha = 0.1 * xScale * xScale
				}
				return p.fit(gputest.CPU(t), estimator, &scaledX, &scaledY)
			}
			want, err := fit(1, 1)
			require.NoError(t, err, "%s, %d columns", estimator, cols)
			for _, s := range [][2]float64{{1e-170, 1}, {1, 1e-170}, {1e-158, 1}, {1e-100, 1e-100}, {1e-100, 1e100}, {1e100, 1e-100}, {1e100, 1e100}, {1e170, 1}, {1, 1e170}} {
				got, err := fit(s[0], s[1])
				if squarable := math.Abs(math.Log10(s[0])) < 150 && math.Abs(math.Log10(s[1])) < 150; errors.Is(err, data.ErrInvalidInput) && !squarable {
					continue
				}
				name := fmt.Sprintf("%s, %d columns, X and y scaled by %v", estimator, cols, s)
				require.NoError(t, err, name)
				coef := got.Coef()
				coef.Scale(s[0]/s[1], coef)
				requireDigits(t, want.Coef().RawRowView(0), coef.RawRowView(0), 1e-9, name)
			}
		}
	}
}
