package mixture_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/mixture"
)

func TestStarts(t *testing.T) {
	ctx, x := gputest.CPU(t), groups(200, 2, 5, 2)
	start := func(s mixture.GaussianMixture) *mixture.GaussianMixtureModel {
		s.NComponents, s.MaxIter, s.RandomState = 4, new(0), 3
		return fit(ctx, t, s, x)
	}
	clusters, err := cluster.KMeans{NClusters: 4, RandomState: 3}.Fit(ctx, x)
	require.NoError(t, err)
	fromKMeans := start(mixture.GaussianMixture{})
	agree(t, clusters.ClusterCenters(), fromKMeans.Means(), approx.Tolerance{Abs: 1e-12}, "the means of k-means")
	assert.True(t, math.IsInf(fromKMeans.LowerBound(), -1))

	rows := slices.Collect(slices.Chunk(x.RawMatrix().Data, 2))
	for _, init := range []mixture.Init{mixture.KMeansPlusPlus, mixture.RandomFromData} {
		m := start(mixture.GaussianMixture{InitParams: init, CovarianceType: mixture.Spherical})
		assert.Subset(t, rows, slices.Collect(slices.Chunk(m.Means().RawMatrix().Data, 2)), init)
		assert.Equal(t, slices.Repeat([]float64{1e-6}, 4), mat.Col(nil, 0, m.Covariances()), init)
	}
	shared := start(mixture.GaussianMixture{InitParams: mixture.Random}).Weights()
	approx.Slices(t, slices.Repeat([]float64{0.25}, 4), shared, approx.Tolerance{Abs: 0.04})
	assert.NotEqual(t, shared[:2], shared[2:])

	partly := start(mixture.GaussianMixture{MeansInit: firstRows(x, 4)})
	assert.True(t, mat.Equal(firstRows(x, 4), partly.Means()))
	assert.Equal(t, fromKMeans.Covariances(), partly.Covariances(), "what is not given comes from InitParams")
}

func TestTheBestRunWins(t *testing.T) {
	ctx, x := gputest.CPU(t), groups(200, 2, 8, 6)
	var bounds []float64
	for runs := 1; runs <= 6; runs++ {
		m := fit(ctx, t, mixture.GaussianMixture{NComponents: 8, InitParams: mixture.RandomFromData, NInit: runs, RandomState: 2}, x)
		assert.IsNonDecreasing(t, m.LowerBounds())
		bounds = append(bounds, m.LowerBound())
	}
	assert.IsNonDecreasing(t, bounds)
	assert.Greater(t, bounds[5], bounds[0])
}

func TestBadSettingsAreNamed(t *testing.T) {
	x := groups(6, 2, 2, 1)
	square := func(values ...float64) mat.Matrix { return mat.NewDense(2, 2, values) }
	for want, s := range map[string]mixture.GaussianMixture{
		"at most the number of rows":            {NComponents: 7},
		"CovarianceType":                        {CovarianceType: "round"},
		"length of WeightsInit":                 {WeightsInit: []float64{0.5, 0.5}},
		"the sum of WeightsInit":                {NComponents: 2, WeightsInit: []float64{0.5, 0.6}},
		"number of rows in MeansInit":           {NComponents: 3, MeansInit: square(1, 2, 3, 4)},
		"number of columns in MeansInit":        {MeansInit: mat.NewDense(1, 3, nil)},
		"MeansInit":                             {MeansInit: square(1, 2, math.NaN(), 4)},
		"MeansInit has 1e+200":                  {MeansInit: square(1, 2, 1e200, 4)},
		"number of rows in PrecisionsInit":      {NComponents: 2, PrecisionsInit: square(1, 0, 0, 1)},
		"PrecisionsInit is not symmetric":       {PrecisionsInit: square(1, 0.5, 0, 1)},
		"PrecisionsInit: the shared one is not": {CovarianceType: mixture.Tied, PrecisionsInit: square(1, 2, 2, 1)},
		"PrecisionsInit: that of component 1":   {NComponents: 2, CovarianceType: mixture.Diag, PrecisionsInit: square(1, 2, 0, 1)},
	} {
		_, err := s.Fit(gputest.CPU(t), x)
		require.ErrorIs(t, err, data.ErrInvalidInput, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestAModelFromItsAttributesAnswersTheSame(t *testing.T) {
	ctx, x := gputest.CPU(t), groups(60, 3, 2, 2)
	for _, form := range forms {
		fitted := fit(ctx, t, mixture.GaussianMixture{NComponents: 2, CovarianceType: form}, x)
		given, err := mixture.NewGaussianMixtureModel(form, fitted.Weights(), fitted.Means(), fitted.Covariances())
		require.NoError(t, err)
		file, err := given.MarshalBinary()
		require.NoError(t, err)
		loaded := new(mixture.GaussianMixtureModel)
		require.NoError(t, loaded.UnmarshalBinary(file))
		assert.Equal(t, ask(ctx, t, fitted, x), ask(ctx, t, loaded, x))

		for want, covariances := range map[string]mat.Matrix{
			"not positive": mat.NewDense(fitted.Covariances().RawMatrix().Rows, fitted.Covariances().RawMatrix().Cols, nil), "number of rows": x, "covariances": nil,
		} {
			_, err = mixture.NewGaussianMixtureModel(form, fitted.Weights(), fitted.Means(), covariances)
			require.ErrorContains(t, err, want)
		}
		_, err = mixture.NewGaussianMixtureModel(form, []float64{1}, fitted.Means(), fitted.Covariances())
		require.ErrorContains(t, err, "length of weights")
		_, err = mixture.NewGaussianMixtureModel("Full", fitted.Weights(), fitted.Means(), fitted.Covariances())
		require.ErrorContains(t, err, `covarianceType is "Full"`)
	}
}

func TestSampleHasTheModelsMoments(t *testing.T) {
	const rows = 20_000
	ctx, means := gputest.CPU(t), mat.NewDense(3, 2, []float64{0, 0, 50, -50, 1e6, 3})
	for _, form := range forms {
		m, err := mixture.NewGaussianMixtureModel(form, []float64{0, 0.25, 0.75}, means, patternCovariances(form, 3, 1))
		require.NoError(t, err)
		x, components, err := m.Sample(ctx, rows, 1)
		require.NoError(t, err)
		labels, err := m.Predict(ctx, x)
		require.NoError(t, err)
		assert.Equal(t, components, labels)
		shares, deviations := make([]float64, 3), mat.DenseCopyOf(x)
		deviations.Apply(func(i, col int, v float64) float64 {
			shares[components[i]] += 0.5 / rows
			return v - means.At(components[i], col)
		}, x)
		approx.Slices(t, m.Weights(), shares, approx.Tolerance{Rel: 0.04})
		want, got := patternCovariances(mixture.Tied, 1, 1), new(mat.SymDense)
		if form == mixture.Diag || form == mixture.Spherical {
			want = mat.NewDense(2, 2, []float64{5, 0, 0, 5})
		}
		stat.CovarianceMatrix(got, deviations, nil)
		agree(t, want, got, approx.Tolerance{Abs: 0.2}, string(form))

		for seed, same := range map[uint64]bool{1: true, 2: false} {
			few, _, err := m.Sample(ctx, 300, seed)
			require.NoError(t, err)
			assert.Equal(t, same, mat.Equal(few, firstRows(x, 300)))
		}
		_, _, err = m.Sample(ctx, 0, 0)
		require.ErrorIs(t, err, data.ErrInvalidInput)
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		_, _, err = m.Sample(cancelled, 1, 0)
		require.ErrorIs(t, err, context.Canceled)
	}
	_, _, err := (*mixture.GaussianMixtureModel)(nil).Sample(ctx, 1, 0)
	require.ErrorIs(t, err, data.ErrNotFitted)
}
