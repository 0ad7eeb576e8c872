package decomposition_test

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
)

var fourPoints = [][]float64{{3, 3}, {-3, -3}, {1, -1}, {-1, 1}}

func tabulate(rows, cols int, at func(i, j int) float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return at(i, j) }, m)
	return m
}

func requireOrthonormalRows(t require.TestingT, m *mat.Dense, msgAndArgs ...any) {
	var gram mat.Dense
	gram.Mul(m, m.T())
	k, _ := gram.Dims()
	identity := mat.NewDiagDense(k, slices.Repeat([]float64{1}, k))
	approx.Slices(t, reference.Elements(identity), reference.Elements(&gram), approx.Tolerance{Abs: 1e-11}, msgAndArgs...)
}

func TestALargeMeanCostsNoDigits(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		rows := tabulate(40, 2, func(i, j int) float64 { return 65536 + fourPoints[i%4][j] }).RawMatrix().Data
		m, err := decomposition.PCA{}.Fit(ctx, reference.InPrecision(t, slices.Collect(slices.Chunk(rows, 2)), true))
		require.NoError(t, err)
		approx.Slices(t, []float64{360.0 / 39, 40.0 / 39}, m.ExplainedVariance(), approx.Tolerance{Rel: 1e-14}, "variances")
		half := math.Sqrt(0.5)
		approx.Slices(t, []float64{half, half, half, -half}, reference.Elements(m.Components()), approx.Tolerance{Rel: 1e-14}, "components, whose entries tie")
	})
}

func TestWideDataTakesLittleMemory(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		cols := 200_000
		if t.Name() != "TestWideDataTakesLittleMemory/cpu" && !gputest.Thorough(t) {
			cols = 3000
		}
		x := mat.NewDense(4, cols, nil)
		for i, point := range fourPoints {
			copy(x.RawRowView(i), point)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := decomposition.PCA{}.Fit(ctx, x)
		require.NoError(t, err)
		runtime.ReadMemStats(&after)
		approx.Slices(t, []float64{12, 4.0 / 3, 0, 0}, m.ExplainedVariance(), approx.Tolerance{Rel: 1e-14}, "variances")
		assert.LessOrEqual(t, after.TotalAlloc-before.TotalAlloc, uint64(300<<20), "bytes allocated")
		requireOrthonormalRows(t, m.Components())
	})
}

// withSingularValues returns U diag(values) Vᵀ for random orthonormal U and V, with columns of mean zero.
// Every column mixes all the singular values, so scaling the columns cannot reveal the small ones.
func withSingularValues(n, cols int, values []float64) *mat.Dense {
	random := rand.New(rand.NewPCG(1, 2))
	basis := func(size int) mat.Matrix {
		var qr mat.QR
		var q mat.Dense
		qr.Factorize(tabulate(size, size, func(_, j int) float64 { return 1 + float64(j)*random.NormFloat64() }))
		qr.QTo(&q)
		return q.Slice(0, size, 1, 1+len(values))
	}
	var x mat.Dense
	x.Product(basis(n), mat.NewDiagDense(len(values), values), basis(cols).T())
	return &x
}

func TestSmallComponentsAreRefined(t *testing.T) {
	values := []float64{1, 0.1, 2e-3, 1e-4, 1e-5, 1e-7, 1e-8, 1e-10}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, shape := range [][2]int{{60, 11}, {12, 70}} {
			x := withSingularValues(shape[0], shape[1], values)
			pca, err := decomposition.PCA{NComponents: 10, Whiten: true}.Fit(ctx, x)
			require.NoError(t, err)
			svd, err := decomposition.TruncatedSVD{NComponents: 8}.Fit(ctx, x)
			require.NoError(t, err)
			tolerance := approx.Tolerance{Abs: 1e-15, Rel: 1e-9}
			approx.Slices(t, append(values[:8:8], 0, 0), pca.SingularValues(), tolerance, "PCA of %v", shape)
			approx.Slices(t, values, svd.SingularValues(), tolerance, "TruncatedSVD of %v", shape)
			requireOrthonormalRows(t, pca.Components(), "components of %v", shape)
			whitened, err := pca.Transform(ctx, x)
			require.NoError(t, err)
			for j := range 10 {
				variance := math.Pow(floats.Norm(mat.Col(nil, j, whitened), 2), 2) / float64(shape[0]-1)
				approx.Equal(t, float64(1-j/8), variance, approx.Tolerance{Abs: 1e-20, Rel: 1e-5}, "whitened variance %d of %v", j, shape)
			}
			few, err := decomposition.PCA{NComponents: 5}.Fit(ctx, x)
			require.NoError(t, err)
			noise := floats.Dot(values[5:], values[5:]) / float64(shape[0]-1) / float64(min(shape[0], shape[1])-5)
			approx.Equal(t, noise, few.NoiseVariance(), approx.Tolerance{Rel: 1e-7}, "noise variance of %v", shape)
		}
	})
}

func TestColumnsOfEveryScaleAreWhitened(t *testing.T) {
	const n, cols = 200, 13
	random := rand.New(rand.NewPCG(3, 4))
	x := tabulate(n, cols, func(i, j int) float64 {
		return (3 + float64(i%2) + random.NormFloat64()) * math.Pow(10, float64(j*5%13-6))
	})
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		m, result, err := decomposition.PCA{Whiten: true}.FitTransform(ctx, x)
		require.NoError(t, err)
		whitened := mat.DenseCopyOf(result.T())
		whitened.Scale(1/math.Sqrt(n-1), whitened)
		requireOrthonormalRows(t, whitened, "the outputs are not white")
		restored, err := m.InverseTransform(ctx, result)
		require.NoError(t, err)
		approx.Slices(t, x.RawMatrix().Data, reference.Elements(restored), approx.Tolerance{Rel: 1e-10}, "inverse")
	})
}

func TestAnyDataAgreesWithAnSVD(t *testing.T) {
	ctx := gputest.CPU(t)
	gputest.Check(t, 300, func(t *rapid.T) {
		rows := testrows.Hostile(t, 40)
		rows = append(rows, rows[0])
		n, cols, x := len(rows), len(rows[0]), reference.InPrecision(t, rows, false)
		k := rapid.IntRange(1, min(n, cols)).Draw(t, "components")
		pca, err := decomposition.PCA{NComponents: k, Whiten: true}.Fit(ctx, x)
		require.NoError(t, err)
		svd, err := decomposition.TruncatedSVD{NComponents: k}.Fit(ctx, x)
		require.NoError(t, err)
		shifted := tabulate(n, cols, func(i, j int) float64 { return rows[i][j] - rows[0][j] })
		centred := tabulate(n, cols, func(i, j int) float64 { return shifted.At(i, j) - mat.Sum(shifted.ColView(j))/float64(n) })
		compare := func(name string, x mat.Matrix, got []float64, components *mat.Dense) {
			var exact mat.SVD
			var scores mat.Dense
			exact.Factorize(x, mat.SVDNone)
			scores.Mul(components, x.T())
			want, lengths := exact.Values(nil)[:k], make([]float64, k)
			for j := range lengths {
				lengths[j] = floats.Norm(scores.RawRowView(j), 2)
			}
			tolerance := approx.Tolerance{Abs: 2e-12 * want[0], Rel: 1e-8}
			approx.Slices(t, want, got, tolerance, "%s of %d x %d: singular values", name, n, cols)
			approx.Slices(t, want, lengths, tolerance, "%s of %d x %d: norms of the scores", name, n, cols)
			requireOrthonormalRows(t, components, "%s of %d x %d: components", name, n, cols)
		}
		compare("PCA", centred, pca.SingularValues(), pca.Components())
		compare("TruncatedSVD", x, svd.SingularValues(), svd.Components())
	})
}

func TestWeightsCountRows(t *testing.T) {
	rows := transformertest.Rows(4, 9)
	attributes := func(rows [][]float64, weights []float64) []float64 {
		x, ctx := reference.InPrecision(t, rows, false), gputest.CPU(t)
		m, err := decomposition.PCA{NComponents: 2}.Fit(ctx, x, data.WithWeights(weights))
		require.NoError(t, err)
		svd, err := decomposition.TruncatedSVD{}.Fit(ctx, x, data.WithWeights(weights))
		require.NoError(t, err)
		return slices.Concat(m.SingularValues(), m.ExplainedVariance(), m.ExplainedVarianceRatio(), []float64{m.NoiseVariance(), m.NSamples()},
			svd.SingularValues(), svd.ExplainedVariance(), svd.ExplainedVarianceRatio())
	}
	want := attributes(append(rows, rows[0], rows[0], rows[0]), nil)
	require.True(t, valid.Finite(want...), "attributes %v", want)
	approx.Slices(t, want, attributes(rows, []float64{4, 1, 1, 1}), approx.Tolerance{Rel: 1e-12})
}

func TestConstructors(t *testing.T) {
	ctx, x := gputest.CPU(t), reference.InPrecision(t, transformertest.Rows(20, 5), false)
	fitted, want, err := decomposition.PCA{NComponents: 2, Whiten: true}.FitTransform(ctx, x)
	require.NoError(t, err)
	components := fitted.Components()
	made, err := decomposition.NewPCAModel(decomposition.PCA{Whiten: true}, components, fitted.Mean(), fitted.ExplainedVariance())
	require.NoError(t, err)
	components.Zero()
	encoded, err := made.MarshalBinary()
	require.NoError(t, err)
	loaded := new(decomposition.PCAModel)
	require.NoError(t, loaded.UnmarshalBinary(encoded))
	approx.Slices(t, reference.Elements(want), transformertest.Transform(ctx, t, loaded, x), approx.Tolerance{}, "PCA")
	svd, err := decomposition.NewTruncatedSVDModel(mat.NewDense(1, 2, []float64{3, 4}))
	require.NoError(t, err)
	restored, err := svd.InverseTransform(ctx, mat.NewDense(1, 1, []float64{2}))
	require.NoError(t, err)
	approx.Slices(t, []float64{6, 8}, reference.Elements(restored), approx.Tolerance{}, "TruncatedSVD")
}

func TestBadInputIsRefused(t *testing.T) {
	ctx, x, mean := gputest.CPU(t), mat.NewDense(2, 3, []float64{1, 2, 3, 5, 7, 9}), make([]float64, 3)
	scaled := func(rows int, factor float64) mat.Matrix {
		return tabulate(rows, 3, func(i, j int) float64 { return factor * float64(i+j) })
	}
	_, err := decomposition.PCA{NComponents: -1}.Fit(ctx, x)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "negative")
	_, err = decomposition.TruncatedSVD{NComponents: 3}.Fit(ctx, x)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "too many")
	_, err = decomposition.PCA{VarianceFraction: 1}.Fit(ctx, x)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "whole fraction")
	_, err = decomposition.PCA{VarianceFraction: math.NaN()}.Fit(ctx, x)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "NaN fraction")
	_, err = decomposition.PCA{NComponents: 1, VarianceFraction: 0.5}.Fit(ctx, x)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "both")
	_, err = decomposition.PCA{}.Fit(ctx, x.Slice(0, 1, 0, 3))
	assert.ErrorIs(t, err, data.ErrInvalidInput, "one row")
	_, err = decomposition.PCA{}.Fit(ctx, x, data.WithWeights([]float64{0.5, 0.5}))
	assert.ErrorIs(t, err, data.ErrInvalidInput, "light weights")
	_, err = decomposition.PCA{}.Fit(ctx, scaled(5, 1e200))
	assert.ErrorIs(t, err, data.ErrInvalidInput, "huge")
	_, err = decomposition.PCA{}.Fit(ctx, scaled(5, 1e-200))
	assert.ErrorIs(t, err, data.ErrInvalidInput, "tiny")
	_, err = decomposition.PCA{}.Fit(ctx, scaled(2, 1e-200))
	assert.ErrorIs(t, err, data.ErrInvalidInput, "tiny and wide")
	_, err = decomposition.NewTruncatedSVDModel(nil)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "no components")
	_, err = decomposition.NewTruncatedSVDModel(scaled(2, math.NaN()))
	assert.ErrorIs(t, err, data.ErrInvalidInput, "NaN components")
	_, err = decomposition.NewPCAModel(decomposition.PCA{}, x, mean[:2], nil)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "short mean")
	_, err = decomposition.NewPCAModel(decomposition.PCA{NComponents: 1}, x, mean, nil)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "another count")
	_, err = decomposition.NewPCAModel(decomposition.PCA{Whiten: true}, x, mean, nil)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "no variance")
	_, err = decomposition.NewPCAModel(decomposition.PCA{}, x, mean, []float64{1, -1})
	assert.ErrorIs(t, err, data.ErrInvalidInput, "negative variance")
}
