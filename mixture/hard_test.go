package mixture_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/mixture"
)

var roundOff = approx.Tolerance{Rel: 1e-12}

// pattern returns four rows around each centre, whose covariance is [[5, 4], [4, 5]] times the square of the scale.
func pattern(scale float64, centers ...float64) *mat.Dense {
	var values []float64
	for _, c := range centers {
		for _, v := range []float64{3, 3, -3, -3, 1, -1, -1, 1} {
			values = append(values, c+scale*v)
		}
	}
	return mat.NewDense(len(values)/2, 2, values)
}

// patternCovariances returns those of a mixture that has a component for each centre of a pattern.
func patternCovariances(form mixture.CovarianceType, components int, scale float64) *mat.Dense {
	want := identities(form, components, 2)
	want.Apply(func(_, _ int, v float64) float64 { return (4 + v) * scale * scale }, want)
	return want
}

func TestMomentsDoNotCancel(t *testing.T) {
	eachForm(t, func(ctx context.Context, t *testing.T, form mixture.CovarianceType) {
		for name, c := range map[string]struct {
			scale         float64
			centers, from []float64
		}{
			"a large offset":          {1, []float64{1e15, 1e15 + 64}, []float64{1e15 + 3, 1e15 + 60}},
			"tight and far apart":     {0x1p-10, []float64{0, 1e9}, []float64{1, 1e9 - 1}},
			"a start far from a mean": {1, []float64{1e12}, []float64{-1e11}},
			"huge":                    {0x1p450, []float64{0, 0x1p460}, []float64{0, 0x1p460}},
		} {
			means := mat.NewDense(len(c.from), 2, nil)
			means.Apply(func(k, _ int, _ float64) float64 { return c.from[k] }, means)
			settings := startingAt(form, means, 1)
			settings.RegCovar = new(0.0)
			x := pattern(c.scale, c.centers...)
			m := fit(ctx, t, settings, x)
			agree(t, patternCovariances(form, len(c.from), c.scale), m.Covariances(), roundOff, name)
			approx.Slices(t, c.centers, mat.Col(nil, 1, m.Means()), approx.Tolerance{Abs: 1e-12 * c.scale}, name)

			// Every row is at a squared Mahalanobis distance of 2 on average.
			determinant := map[bool]float64{true: 9, false: 25}[form == mixture.Full || form == mixture.Tied]
			score, err := m.Score(ctx, x)
			require.NoError(t, err)
			approx.Equal(t, -1-math.Log(2*math.Pi*math.Sqrt(determinant)*float64(len(c.from)))-2*math.Log(c.scale), score, roundOff, name)
		}
	})
}

func TestUnitsDoNotMatter(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, units := range [][2]float64{{0x1p-400, 0x1p-400}, {0x1p200, 0x1p-200}} {
			x, want := pattern(1, 100), patternCovariances(mixture.Full, 1, 1)
			x.Apply(func(_, col int, v float64) float64 { return v * units[col] }, x)
			want.Apply(func(i, j int, v float64) float64 { return v * units[i] * units[j] }, want)
			m := fit(ctx, t, mixture.GaussianMixture{InitParams: mixture.Random, RegCovar: new(0.0)}, x)
			agree(t, want, m.Covariances(), roundOff, "covariances")
		}
	})
}

func TestCollapsedComponents(t *testing.T) {
	eachForm(t, func(ctx context.Context, t *testing.T, form mixture.CovarianceType) {
		for name, c := range map[string]struct {
			x          *mat.Dense
			components int
		}{
			"one row":                    {mat.NewDense(1, 2, []float64{0.1, 1e9}), 1},
			"fewer kinds than there are": {mat.NewDense(6, 2, slices.Repeat([]float64{0.1, 7, 1e6, 0.3}, 3)), 3},
		} {
			settings := mixture.GaussianMixture{NComponents: c.components, CovarianceType: form}
			m, want := fit(ctx, t, settings, c.x), identities(form, c.components, 2)
			want.Scale(1e-6, want)
			agree(t, want, m.Covariances(), roundOff, name)
			assert.True(t, m.Converged(), name)
			for row, label := range m.Labels() {
				assert.Equal(t, c.x.RawRowView(row), m.Means().RawRowView(label), name)
			}
			settings.RegCovar = new(0.0)
			_, err := settings.Fit(ctx, c.x)
			require.ErrorIs(t, err, data.ErrInvalidInput, name)
			assert.ErrorContains(t, err, "collapsed", name)
		}
	})
}

func TestTheErrorNamesTheComponentAndTheColumn(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for form, column := range map[mixture.CovarianceType]func(row []float64) float64{
			mixture.Full: func(row []float64) float64 { return 0.1*row[0] - row[1] },
			mixture.Diag: func([]float64) float64 { return 0.3 },
		} {
			x := groups(40, 3, 2, 20)
			for i := 1; i < 40; i += 2 {
				x.Set(i, 2, column(x.RawRowView(i)))
			}
			settings := startingAt(form, firstRows(x, 2), 3)
			assert.Equal(t, slices.Repeat([]int{0, 1}, 20), fit(ctx, t, settings, x).Labels())
			settings.RegCovar = new(0.0)
			_, err := settings.Fit(ctx, x)
			assert.ErrorContains(t, err, "component 1 is not positive definite, at column 2. Raise RegCovar")
		}
	})
}

func TestAComponentWithNoRowsStaysWhereItIs(t *testing.T) {
	eachForm(t, func(ctx context.Context, t *testing.T, form mixture.CovarianceType) {
		// The rows near the second mean have no weight.
		x, means := pattern(1, 0, 1e100), mat.NewDense(2, 2, []float64{1, 1, 1e100, 1e100})
		m := fit(ctx, t, startingAt(form, means, 2), x, data.WithWeights([]float64{1e-300, 1e-300, 1e-300, 1e-300, 0, 0, 0, 0}))
		approx.Slices(t, []float64{1, 0}, m.Weights(), approx.Tolerance{Abs: 1e-14})
		approx.Slices(t, []float64{0, 1e100}, mat.Col(nil, 0, m.Means()), approx.Tolerance{Abs: 1e-14})
		approx.Equal(t, 5+1e-6, m.Covariances().At(0, 0), roundOff)
		assert.Equal(t, []int{0, 0, 0, 0, 1, 1, 1, 1}, m.Labels())
	})
}

func TestFarRows(t *testing.T) {
	eachForm(t, func(ctx context.Context, t *testing.T, form mixture.CovarianceType) {
		narrow := identities(form, 3, 1)
		narrow.Scale(0x1p-200, narrow)
		m, err := mixture.NewGaussianMixtureModel(form, []float64{0, 0.5, 0.5}, mat.NewDense(3, 1, []float64{0, -0x1p-90, 0x1p-90}), narrow)
		require.NoError(t, err)
		got := ask(ctx, t, m, mat.NewDense(2, 1, []float64{0, 0x1p-60}))
		assert.Equal(t, []int{1, 2}, got.labels, "the first of those that tie, and the nearer")
		assert.Equal(t, []float64{0, 0.5, 0.5, 0, 0, 1}, got.probabilities)
		approx.Equal(t, -0x1p79*(1-0x1p-29), got.densities[1], roundOff)

		_, err = m.Predict(ctx, mat.NewDense(1, 1, []float64{1e140}))
		require.ErrorContains(t, err, "overflows")
		_, err = m.PredictRow([]float64{1e140})
		require.ErrorContains(t, err, "overflows")
		_, err = m.Predict(ctx, mat.NewDense(1, 1, []float64{1e145}))
		require.ErrorAs(t, err, new(*data.ValueError))
	})
}
