package decomposition_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	check "github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
)

var fourPoints = [][]float64{{3, 3}, {-3, -3}, {1, -1}, {-1, 1}}

func tabulate(rows, cols int, at func(i, j int) float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return at(i, j) }, m)
	return m
}

func orthonormal(components *mat.Dense) bool {
	var products mat.Dense
	products.Mul(components, components.T())
	k, _ := products.Dims()
	return mat.EqualApprox(&products, mat.NewDiagDense(k, slices.Repeat([]float64{1}, k)), 1e-11)
}

func TestALargeMeanCostsNoDigits(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		rows := tabulate(40, 2, func(i, j int) float64 { return 65536 + fourPoints[i%4][j] }).RawMatrix().Data
		m := check.Must(decomposition.PCA{}.Fit(ctx, reference.InPrecision(t, slices.Collect(slices.Chunk(rows, 2)), true)))(t)
		check.Close(t, "variances", m.ExplainedVariance(), []float64{360.0 / 39, 40.0 / 39}, 1e-14, 0)
		half := math.Sqrt(0.5)
		check.Close(t, "components, whose entries tie", reference.Elements(m.Components()), []float64{half, half, half, -half}, 1e-14, 0)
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
		m := check.Must(decomposition.PCA{}.Fit(ctx, x))(t)
		runtime.ReadMemStats(&after)
		check.Close(t, "variances", m.ExplainedVariance(), []float64{12, 4.0 / 3, 0, 0}, 1e-14, 0)
		if used := after.TotalAlloc - before.TotalAlloc; used > 300<<20 || !orthonormal(m.Components()) {
			t.Errorf("it allocated %d bytes; orthonormal: %v", used, orthonormal(m.Components()))
		}
	})
}

// withSingularValues returns rows of mean zero. Every column mixes all the scales, so none shows the small ones.
func withSingularValues(n, cols int, values []float64) *mat.Dense {
	random := rand.New(rand.NewPCG(1, 2))
	frame := func(size int) mat.Matrix {
		var qr mat.QR
		var q mat.Dense
		qr.Factorize(tabulate(size, size, func(_, j int) float64 { return 1 + float64(j)*random.NormFloat64() }))
		qr.QTo(&q)
		return q.Slice(0, size, 1, 1+len(values))
	}
	var x mat.Dense
	x.Product(frame(n), mat.NewDiagDense(len(values), values), frame(cols).T())
	return &x
}

func TestSmallComponentsAreRefined(t *testing.T) {
	values := []float64{1, 0.1, 2e-3, 1e-4, 1e-5, 1e-7, 1e-8, 1e-10}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, shape := range [][2]int{{60, 11}, {12, 70}} {
			x := withSingularValues(shape[0], shape[1], values)
			pca := check.Must(decomposition.PCA{NComponents: 10, Whiten: true}.Fit(ctx, x))(t)
			svd := check.Must(decomposition.TruncatedSVD{NComponents: 8}.Fit(ctx, x))(t)
			check.Close(t, "PCA", pca.SingularValues(), append(values[:8:8], 0, 0), 1e-9, 1e-6)
			check.Close(t, "TruncatedSVD", svd.SingularValues(), values, 1e-9, 1e-6)
			whitened := mat.DenseCopyOf(check.Must(pca.Transform(ctx, x))(t))
			for j := range 10 {
				variance := math.Pow(mat.Norm(whitened.ColView(j), 2), 2) / float64(shape[0]-1)
				check.Close(t, "whitened variance", []float64{variance}, []float64{float64(1 - j/8)}, 1e-5, 1e-15)
			}
			few := check.Must(decomposition.PCA{NComponents: 5}.Fit(ctx, x))(t)
			noise := floats.Dot(values[5:], values[5:]) / float64(shape[0]-1) / float64(min(shape[0], shape[1])-5)
			if check.Close(t, "noise", []float64{few.NoiseVariance()}, []float64{noise}, 1e-7, 0); !orthonormal(pca.Components()) {
				t.Error("the components are not orthonormal")
			}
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
		whitened := mat.DenseCopyOf(check.Must(result, err)(t).T())
		if whitened.Scale(1/math.Sqrt(n-1), whitened); !orthonormal(whitened) {
			t.Error("the outputs are not white")
		}
		check.Close(t, "inverse", reference.Elements(check.Must(m.InverseTransform(ctx, result))(t)), x.RawMatrix().Data, 1e-10, 0)
	})
}

func TestAnyDataAgreesWithAnSVD(t *testing.T) {
	ctx := gputest.CPU(t)
	gputest.Check(t, 300, func(t *rapid.T) {
		rows := testrows.Hostile(t, 40)
		rows = append(rows, rows[0])
		n, cols, x := len(rows), len(rows[0]), reference.InPrecision(t, rows, false)
		k := rapid.IntRange(1, min(n, cols)).Draw(t, "components")
		pca, pcaErr := decomposition.PCA{NComponents: k, Whiten: true}.Fit(ctx, x)
		svd, err := decomposition.TruncatedSVD{NComponents: k}.Fit(ctx, x)
		if err != nil || pcaErr != nil {
			t.Fatal(err, pcaErr)
		}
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
			rule := reference.Rule{Compare: "close", Rtol: 1e-8, Atol: 2e-12 * want[0]}
			if err := errors.Join(rule.Check(got, want), rule.Check(lengths, want)); err != nil || !orthonormal(components) {
				t.Fatalf("%s of %d x %d: %v; orthonormal: %v", name, n, cols, err, orthonormal(components))
			}
		}
		compare("PCA", centred, pca.SingularValues(), pca.Components())
		compare("TruncatedSVD", x, svd.SingularValues(), svd.Components())
	})
}

func TestWeightsCountRows(t *testing.T) {
	rows := check.Rows(4, 9)
	attributes := func(rows [][]float64, weights []float64) []float64 {
		x, ctx := reference.InPrecision(t, rows, false), gputest.CPU(t)
		m := check.Must(decomposition.PCA{NComponents: 2}.Fit(ctx, x, data.WithWeights(weights)))(t)
		svd := check.Must(decomposition.TruncatedSVD{}.Fit(ctx, x, data.WithWeights(weights)))(t)
		return slices.Concat(m.SingularValues(), m.ExplainedVariance(), m.ExplainedVarianceRatio(), []float64{m.NoiseVariance(), m.NSamples()},
			svd.SingularValues(), svd.ExplainedVariance(), svd.ExplainedVarianceRatio())
	}
	check.Close(t, "attributes", attributes(rows, []float64{4, 1, 1, 1}), attributes(append(rows, rows[0], rows[0], rows[0]), nil), 1e-12, 0)
}

func TestConstructors(t *testing.T) {
	ctx, x := gputest.CPU(t), reference.InPrecision(t, check.Rows(20, 5), false)
	fitted, want, err := decomposition.PCA{NComponents: 2, Whiten: true}.FitTransform(ctx, x)
	components := check.Must(fitted, err)(t).Components()
	made := check.Must(decomposition.NewPCAModel(decomposition.PCA{Whiten: true}, components, fitted.Mean(), fitted.ExplainedVariance()))(t)
	components.Zero()
	loaded := new(decomposition.PCAModel)
	if err := loaded.UnmarshalBinary(check.Must(made.MarshalBinary())(t)); err != nil {
		t.Fatal(err)
	}
	check.Close(t, "PCA", reference.Elements(check.Must(loaded.Transform(ctx, x))(t)), reference.Elements(want), 0, 0)
	svd := check.Must(decomposition.NewTruncatedSVDModel(mat.NewDense(1, 2, []float64{3, 4})))(t)
	check.Close(t, "TruncatedSVD", reference.Elements(check.Must(svd.InverseTransform(ctx, mat.NewDense(1, 1, []float64{2})))(t)), []float64{6, 8}, 0, 0)
}

func TestRefusals(t *testing.T) {
	ctx, x, mean := gputest.CPU(t), mat.NewDense(2, 3, []float64{1, 2, 3, 5, 7, 9}), make([]float64, 3)
	scaled := func(rows int, factor float64) mat.Matrix {
		return tabulate(rows, 3, func(i, j int) float64 { return factor * float64(i+j) })
	}
	failure := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"negative":          failure(decomposition.PCA{NComponents: -1}.Fit(ctx, x)),
		"too many":          failure(decomposition.TruncatedSVD{NComponents: 3}.Fit(ctx, x)),
		"whole fraction":    failure(decomposition.PCA{VarianceFraction: 1}.Fit(ctx, x)),
		"NaN fraction":      failure(decomposition.PCA{VarianceFraction: math.NaN()}.Fit(ctx, x)),
		"both":              failure(decomposition.PCA{NComponents: 1, VarianceFraction: 0.5}.Fit(ctx, x)),
		"one row":           failure(decomposition.PCA{}.Fit(ctx, x.Slice(0, 1, 0, 3))),
		"light weights":     failure(decomposition.PCA{}.Fit(ctx, x, data.WithWeights([]float64{0.5, 0.5}))),
		"huge":              failure(decomposition.PCA{}.Fit(ctx, scaled(5, 1e200))),
		"tiny":              failure(decomposition.PCA{}.Fit(ctx, scaled(5, 1e-200))),
		"tiny and wide":     failure(decomposition.PCA{}.Fit(ctx, scaled(2, 1e-200))),
		"no components":     failure(decomposition.NewTruncatedSVDModel(nil)),
		"NaN components":    failure(decomposition.NewTruncatedSVDModel(scaled(2, math.NaN()))),
		"short mean":        failure(decomposition.NewPCAModel(decomposition.PCA{}, x, mean[:2], nil)),
		"another count":     failure(decomposition.NewPCAModel(decomposition.PCA{NComponents: 1}, x, mean, nil)),
		"no variance":       failure(decomposition.NewPCAModel(decomposition.PCA{Whiten: true}, x, mean, nil)),
		"negative variance": failure(decomposition.NewPCAModel(decomposition.PCA{}, x, mean, []float64{1, -1})),
	} {
		if !errors.Is(err, data.ErrInvalidInput) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
