package mixture_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/mixture"
)

var forms = []mixture.CovarianceType{mixture.Full, mixture.Tied, mixture.Diag, mixture.Spherical}

func eachForm(t *testing.T, test func(context.Context, *testing.T, mixture.CovarianceType)) {
	for _, form := range forms {
		t.Run(string(form), func(t *testing.T) {
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) { test(ctx, t, form) })
		})
	}
}

// identities returns unit covariances of a type.
func identities(form mixture.CovarianceType, components, cols int) *mat.Dense {
	switch form {
	case mixture.Spherical:
		cols = 1
		fallthrough
	case mixture.Diag:
		return mat.NewDense(components, cols, slices.Repeat([]float64{1}, components*cols))
	case mixture.Tied:
		components = 1
	}
	all := mat.NewDense(components*cols, cols, nil)
	for row := range components * cols {
		all.Set(row, row%cols, 1)
	}
	return all
}

// startingAt has a start of equal weights and unit covariances.
func startingAt(form mixture.CovarianceType, means mat.Matrix, iterations int) mixture.GaussianMixture {
	components, cols := means.Dims()
	return mixture.GaussianMixture{
		CovarianceType: form, MaxIter: &iterations, Tol: new(0.0),
		WeightsInit: slices.Repeat([]float64{1 / float64(components)}, components), MeansInit: means, PrecisionsInit: identities(form, components, cols),
	}
}

// groups draws rows that take turns among some groups, whose centres are normal times spread. Neighbouring columns are correlated.
func groups(rows, cols, count int, spread float64) *mat.Dense {
	random, x := rand.New(rand.NewPCG(uint64(rows), uint64(cols))), mat.NewDense(rows, cols, nil)
	centers := make([]float64, count*cols)
	for i := range centers {
		centers[i] = spread * random.NormFloat64()
	}
	for i := range rows {
		noise := 0.0
		for col := range cols {
			noise = noise/2 + random.NormFloat64()
			x.Set(i, col, centers[i%count*cols+col]+noise)
		}
	}
	return x
}

func firstRows(x *mat.Dense, count int) mat.Matrix { return x.Slice(0, count, 0, x.RawMatrix().Cols) }

func inFloat32(t testing.TB, x *mat.Dense) *data.Matrix {
	raw := x.RawMatrix()
	return reference.InPrecision(t, slices.Collect(slices.Chunk(raw.Data, raw.Cols)), true)
}

func fit(ctx context.Context, t testing.TB, settings mixture.GaussianMixture, x mat.Matrix, opts ...data.FitOption) *mixture.GaussianMixtureModel {
	t.Helper()
	m, err := settings.Fit(ctx, x, opts...)
	require.NoError(t, err)
	return m
}

func agree(t *testing.T, want, got mat.Matrix, tol approx.Tolerance, what string) {
	t.Helper()
	approx.Slices(t, reference.Elements(want), reference.Elements(got), tol, what)
}

func sameModel(t *testing.T, want, got *mixture.GaussianMixtureModel) {
	t.Helper()
	tol := approx.Tolerance{Abs: 1e-10, Rel: 1e-10}
	approx.Slices(t, want.LowerBounds(), got.LowerBounds(), tol, "lower bounds")
	approx.Slices(t, want.Weights(), got.Weights(), tol, "weights")
	agree(t, want.Means(), got.Means(), tol, "means")
	agree(t, want.Covariances(), got.Covariances(), tol, "covariances")
}
