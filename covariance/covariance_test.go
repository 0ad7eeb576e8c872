package covariance_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/covariance"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

type model interface {
	Location() []float64
	Covariance() *mat.Dense
	Precision() *mat.Dense
	Mahalanobis(context.Context, mat.Matrix) ([]float64, error)
	Score(context.Context, mat.Matrix, ...data.FitOption) (float64, error)
	ErrorNorm(mat.Matrix, covariance.Norm) (float64, error)
}

func settingsOf(t *testing.T, c reference.Case) covariance.EmpiricalCovariance {
	p := struct {
		StorePrecision bool `json:"store_precision"`
		AssumeCentered bool `json:"assume_centered"`
	}{StorePrecision: true}
	c.Decode(t, &p)
	return covariance.EmpiricalCovariance{NoPrecision: !p.StorePrecision, AssumeCentered: p.AssumeCentered}
}

func resultsOf(ctx context.Context, t *testing.T, c reference.Case, m model) reference.Results {
	score, err := m.Score(ctx, c.Matrix(t, "X_test"))
	require.NoError(t, err)
	results := reference.Results{
		"location": m.Location(), "covariance": reference.Elements(m.Covariance()), "precision": reference.Elements(m.Precision()),
		"mahalanobis": distances(ctx, t, m, c.Matrix(t, "X_test")), "score": {score},
	}
	cols := len(m.Location())
	for _, norm := range []covariance.Norm{covariance.Frobenius, covariance.Spectral} {
		value, err := m.ErrorNorm(mat.NewDiagDense(cols, slices.Repeat([]float64{1}, cols)), norm)
		require.NoError(t, err)
		results[string(norm)] = []float64{value}
	}
	return results
}

func distances(ctx context.Context, t *testing.T, m model, x mat.Matrix) []float64 {
	t.Helper()
	values, err := m.Mahalanobis(ctx, x)
	require.NoError(t, err)
	return values
}

func TestEmpiricalCovarianceReference(t *testing.T) {
	reference.Run(t, "empirical_covariance.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		m, err := settingsOf(t, c).Fit(ctx, c.Matrix(t, "X"))
		require.NoError(t, err)
		return resultsOf(ctx, t, c, m), nil
	})
}

func TestLedoitWolfReference(t *testing.T) {
	reference.Run(t, "ledoit_wolf.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		m, err := covariance.LedoitWolf(settingsOf(t, c)).Fit(ctx, c.Matrix(t, "X"))
		require.NoError(t, err)
		results := resultsOf(ctx, t, c, m)
		results["shrinkage"] = []float64{m.Shrinkage()}
		return results, nil
	})
}

// derived returns n rows that are each a function of a few standard normal values, the same for every function.
func derived(t *testing.T, n int, isFloat32 bool, row func(z []float64) []float64) *data.Matrix {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([][]float64, n)
	for i := range rows {
		rows[i] = row([]float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()})
	}
	return reference.InPrecision(t, rows, isFloat32)
}

func fit(ctx context.Context, t *testing.T, x mat.Matrix) *covariance.EmpiricalCovarianceModel {
	t.Helper()
	m, err := covariance.EmpiricalCovariance{}.Fit(ctx, x)
	require.NoError(t, err)
	return m
}

// Each table is an affine image of the same three columns, so its rows have the same distances.
func TestDistancesDoNotDependOnUnitsOrRedundantColumns(t *testing.T) {
	cases := map[string]struct {
		row       func(z []float64) []float64
		isFloat32 bool
		tolerance float64
	}{
		"extreme units":    {func(z []float64) []float64 { return []float64{1e100 * z[0], z[1], 1e-100 * (z[2] + z[1])} }, false, 1e-12},
		"large offsets":    {func(z []float64) []float64 { return []float64{1e9 + z[0], z[1] - 1e7, z[2]} }, false, 1e-5},
		"a short interval": {func(z []float64) []float64 { return []float64{1e8 * z[0], 1e8*z[0] + z[1], z[2]} }, false, 1e-6},
		"rounding noise":   {func(z []float64) []float64 { return []float64{z[0], z[1], z[2], 0.3 + 4e-17*z[0]*z[1], 7} }, false, 1e-12},
		"a float32 total":  {func(z []float64) []float64 { return []float64{z[0] + 50, z[1], z[2] / 1e6, z[0] + z[1] + 50} }, true, 1e-4},
		"a copy beside a tiny column": {
			func(z []float64) []float64 { return []float64{z[0], 3 * z[0], z[1], 1e-20 * (z[2] + z[0])} }, false, 1e-12,
		},
		"copies in far units": {
			func(z []float64) []float64 { return []float64{z[0], 3 * z[0], 1e-20 * z[1], 3e-20 * z[1], z[2]} }, false, 1e-12,
		},
		"mostly copies": {
			func(z []float64) []float64 {
				return []float64{z[0], z[1], z[2], 2 * z[0], z[1] - z[2], z[0] + z[1], 5 * z[2]}
			}, false, 1e-12,
		},
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		plain := derived(t, 200, false, slices.Clone)
		want := distances(ctx, t, fit(ctx, t, plain), plain)
		for name, c := range cases {
			x := derived(t, 200, c.isFloat32, c.row)
			m := fit(ctx, t, x)
			assert.Equal(t, 3, m.Rank(), name)
			approx.Slices(t, want, distances(ctx, t, m, x), approx.Tolerance{Abs: c.tolerance, Rel: c.tolerance}, name)
		}
	})
}

// Rotating rows into more columns changes no length, and so no density.
func TestASingularDensityIsThatWithinItsSpan(t *testing.T) {
	ctx := gputest.CPU(t)
	logDensities := func(row func(z []float64) []float64) []float64 {
		x := derived(t, 50, false, row)
		values, err := fit(ctx, t, x).ScoreSamples(ctx, x)
		require.NoError(t, err)
		return values
	}
	want := logDensities(func(z []float64) []float64 { return []float64{5 * z[0], z[0] + 7*z[1]} })
	for _, row := range []func(z []float64) []float64{
		func(z []float64) []float64 { return []float64{3 * z[0], 4 * z[0], z[0] + 7*z[1], 9} },
		func(z []float64) []float64 { return []float64{z[0], 2 * z[0], 2 * z[0], 4 * z[0], z[0] + 7*z[1]} },
	} {
		approx.Slices(t, want, logDensities(row), approx.Tolerance{Abs: 1e-12})
	}
}

func TestRowsWithNoVariance(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, rows := range []int{1, 5} {
			m, err := covariance.LedoitWolf{}.Fit(ctx, mat.NewDense(rows, 2, slices.Repeat([]float64{0.1, 7}, rows)))
			require.NoError(t, err)
			assert.Equal(t, []float64{0.1, 7}, m.Location())
			assert.Equal(t, make([]float64, 8), append(reference.Elements(m.Covariance()), reference.Elements(m.Precision())...))
			assert.Equal(t, []float64{0, 0, 0}, append(distances(ctx, t, m, mat.NewDense(1, 2, nil)), m.Shrinkage(), float64(m.Rank())))
			_, err = m.Mahalanobis(ctx, mat.NewDense(1, 2, []float64{0, math.NaN()}))
			assert.ErrorContains(t, err, "NaN at row 0, column 1")
		}
	})
}

func TestShrinkage(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		shrinkage := func(x mat.Matrix, opts ...data.FitOption) float64 {
			m, err := covariance.LedoitWolf{}.Fit(ctx, x, opts...)
			require.NoError(t, err)
			return m.Shrinkage()
		}
		mapped := func(scale, offset float64) *data.Matrix {
			return derived(t, 30, false, func(z []float64) []float64 {
				return []float64{scale*z[0] + offset, scale*(z[0]+z[1]) + offset, 3 * scale * z[2]}
			})
		}
		want := shrinkage(mapped(1, 0))
		require.True(t, want > 0.01 && want < 0.9, "the shrinkage is %v", want)
		for _, c := range [][2]float64{{1e130, 0}, {1e-130, 0}, {1, 1e7}} { // fourth powers of the first two are out of range
			approx.Equal(t, want, shrinkage(mapped(c[0], c[1])), approx.Tolerance{Rel: 1e-8}, "scale and offset %v", c)
		}
		assert.Zero(t, shrinkage(mat.NewDense(2, 3, []float64{0.1, 0.7, 0.3, 1.1, 0.2, 0.9})), "of two rows")

		// The covariance is diag(1 + e, 1 - e) / 2, whose squared distance from the target is e²/2, and the spread is 1/2 + e²/2.
		const e, weight = 1e-9, 1e18
		a, b := math.Sqrt(1+e), math.Sqrt(1-e)
		nearTarget := mat.NewDense(4, 2, []float64{a, 0, -a, 0, 0, b, 0, -b})
		approx.Equal(t, 1/(4*weight*e*e), shrinkage(nearTarget, data.WithWeights(slices.Repeat([]float64{weight}, 4))), approx.Tolerance{Rel: 1e-5})
	})
}

func TestMagnitudesThatCannotBeSquaredAreRefused(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, scale := range []float64{1e160, 1e-160} {
			_, err := covariance.LedoitWolf{}.Fit(ctx, derived(t, 9, false, func(z []float64) []float64 { return []float64{z[0], scale * z[1]} }))
			assert.ErrorIs(t, err, data.ErrInvalidInput, "scale %v", scale)
		}
		m := fit(ctx, t, mat.NewDense(2, 1, []float64{0, 1e-100}))
		_, err := m.Mahalanobis(ctx, mat.NewDense(1, 1, []float64{1e100}))
		assert.ErrorContains(t, err, "overflows")
		_, err = m.MahalanobisRow([]float64{1e100})
		assert.ErrorContains(t, err, "overflows")
	})
}

// The CPU's product skips the zeros of the triangular factor, in several panels here.
func TestSmallBatchesAndRowsOfManyColumnsGiveTheSameBits(t *testing.T) {
	const n, cols = 130, 101
	random, values := rand.New(rand.NewPCG(3, 4)), make([]float64, n*cols)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	x := mat.NewDense(n, cols, values)
	m := fit(gputest.CPU(t), t, x)
	want, total := make([]float64, n), 0.0
	for i := range want {
		want[i], _ = m.MahalanobisRow(x.RawRowView(i))
		total += want[i]
	}
	approx.Equal(t, cols, total/n, approx.Tolerance{Rel: 1e-12}, "the mean distance of the training rows")
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		assert.Equal(t, want, distances(ctx, t, m, x))
		bad := mat.DenseCopyOf(x)
		bad.Set(70, cols-1, math.Inf(1))
		_, err := m.Mahalanobis(ctx, bad)
		assert.ErrorContains(t, err, fmt.Sprintf("row 70, column %d", cols-1))
	})
	gputest.SkipUnderRace(t)
	assert.Zero(t, testing.AllocsPerRun(5, func() { _, _ = m.ScoreSamplesRow(x.RawRowView(0)) }))
}

func TestAModelFromElsewhere(t *testing.T) {
	ctx, x := gputest.CPU(t), derived(t, 20, false, func(z []float64) []float64 { return []float64{z[0], z[0] + z[1], z[1]} })
	fitted := fit(ctx, t, x)
	given, err := covariance.NewEmpiricalCovarianceModel(fitted.Location(), fitted.Covariance())
	require.NoError(t, err)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	deferred, err := covariance.EmpiricalCovariance{NoPrecision: true}.Fit(ctx, x)
	require.NoError(t, err)
	_, err = deferred.Mahalanobis(cancelled, x)
	require.ErrorIs(t, err, context.Canceled)
	approx.Slices(t, distances(ctx, t, fitted, x), distances(ctx, t, deferred, x), approx.Tolerance{Rel: 1e-12})
	approx.Slices(t, distances(ctx, t, fitted, x), distances(ctx, t, given, x), approx.Tolerance{Rel: 1e-12})

	for cause, matrix := range map[string]*mat.Dense{
		"number of rows": mat.NewDense(1, 2, nil), "length of location": mat.NewDense(1, 1, nil), "empty": nil,
		"symmetric": mat.NewDense(2, 2, []float64{1, 0.5, 0, 1}), "semidefinite": mat.NewDense(2, 2, []float64{1, 0, 0, -1}),
	} {
		_, err := covariance.NewEmpiricalCovarianceModel([]float64{0, 0}, matrix)
		assert.ErrorContains(t, err, cause)
	}
	_, err = covariance.NewEmpiricalCovarianceModel([]float64{0, 0, 0}, mat.NewDense(3, 3, []float64{1, 0.9, -0.9, 0.9, 1, 0.9, -0.9, 0.9, 1}))
	assert.ErrorContains(t, err, "not positive semidefinite: its correlations have the eigenvalue -0.8", "though each pair of columns is")
	rounded, err := covariance.NewEmpiricalCovarianceModel([]float64{0, 0}, mat.NewDense(2, 2, []float64{1, 1 + 1e-6, 1 + 1e-6, 1}))
	require.NoError(t, err)
	assert.Equal(t, 1, rounded.Rank())
	_, err = fitted.ErrorNorm(mat.NewDense(3, 2, nil), "")
	assert.ErrorContains(t, err, "EmpiricalCovariance.ErrorNorm: the number of columns in other")
	_, err = fitted.ErrorNorm(fitted.Covariance(), "nuclear")
	assert.ErrorIs(t, err, data.ErrInvalidInput)
}
