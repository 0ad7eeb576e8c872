package decomposition_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
	"github.com/gpuaccel/gpuaccel/memres"
)

// reflected returns a matrix with these singular values, whose columns have mean zero. It is a diagonal matrix between
// two random reflections, above its own negation.
func reflected(rows, cols int, value func(i int) float64) (x *mat.Dense, values []float64) {
	random, half := rand.New(rand.NewPCG(5, 6)), mat.NewDense(rows/2, cols, nil)
	for i := range min(rows/2, cols) {
		values = append(values, value(i))
		half.Set(i, i, value(i)/math.Sqrt2)
	}
	for range 2 {
		height, _ := half.Dims()
		u, image := tabulate(height, 1, func(_, _ int) float64 { return random.NormFloat64() }).ColView(0), new(mat.VecDense)
		image.MulVec(half.T(), u)
		half.RankOne(half, -2/mat.Dot(u, u), u, image)
		half = mat.DenseCopyOf(half.T())
	}
	return tabulate(rows, cols, func(i, j int) float64 { return float64(1-i%2*2) * half.At(i/2, j) }), values
}

var spectra = map[string]func(i int) float64{
	"decaying":  func(i int) float64 { return 1 / float64(1+i) },
	"flat":      func(i int) float64 { return 1 - float64(i)/3000 },
	"all tied":  func(int) float64 { return 2 },
	"many tied": func(i int) float64 { return min(1, 10/float64(1+i/19*i)) },
	"near ties": func(i int) float64 { return min(1-1e-9*float64(i), 10/float64(1+i/19*i)) },
	"low rank":  func(i int) float64 { return float64(max(5-i, 0)) },
	"one large": func(i int) float64 { return max(1e7*float64(1-i), 1/float64(1+i)) },
	"graded":    func(i int) float64 { return max(math.Pow(0.4, float64(i)), 1e-9/float64(1+i)) },
}

// requireSingularVectors checks |X'X v - s^2 v| for each component v and singular value s.
func requireSingularVectors(t *testing.T, x mat.Matrix, components *mat.Dense, values []float64) {
	t.Helper()
	requireOrthonormalRows(t, components)
	for i, s := range values {
		var scores, residual mat.VecDense
		scores.MulVec(x, components.RowView(i))
		residual.MulVec(x.T(), &scores)
		residual.AddScaledVec(&residual, -s*s, components.RowView(i))
		approx.Equal(t, 0, residual.Norm(2), approx.Tolerance{Abs: 2e-10*s*s + 2e-14*values[0]*values[0]}, "residual %d", i)
	}
}

func skipStandIn(t *testing.T) {
	if strings.HasSuffix(t.Name(), "/gpu") {
		gputest.RequireReal(t)
	}
}

func TestFewComponentsOfHardSpectra(t *testing.T) {
	const count = 22
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		skipStandIn(t)
		for name, spectrum := range spectra {
			t.Run(name, func(t *testing.T) {
				for _, shape := range gputest.QuickCases(1, [2]int{800, 901}, [2]int{1500, 700}) {
					x, values := reflected(shape[0], shape[1], spectrum)
					tolerance := approx.Tolerance{Rel: 1e-9, Abs: 4e-15 * values[0]}
					pca, err := decomposition.PCA{NComponents: count}.Fit(ctx, x)
					require.NoError(t, err)
					approx.Slices(t, values[:count], pca.SingularValues(), tolerance, "PCA of %v", shape)
					requireSingularVectors(t, x, pca.Components(), pca.SingularValues())
					rest := mat.NewVecDense(len(values)-count, values[count:])
					noise := mat.Dot(rest, rest) / float64(shape[0]-1) / float64(min(shape[0], shape[1])-count)
					approx.Equal(t, noise, pca.NoiseVariance(), approx.Tolerance{Rel: 1e-7}, "noise variance of %v", shape)
					svd, err := decomposition.TruncatedSVD{NComponents: count}.Fit(ctx, x)
					require.NoError(t, err)
					approx.Slices(t, values[:count], svd.SingularValues(), tolerance, "TruncatedSVD of %v", shape)
				}
			})
		}
	})
}

// Asking for every component takes the direct solver, whose leading ones are then the reference.
func TestFewComponentsAgreeWithAll(t *testing.T) {
	const rows, cols, count = 900, 640, 3
	random, weights := rand.New(rand.NewPCG(7, 8)), make([]float64, rows)
	for i := range weights {
		weights[i] = float64(random.IntN(4))
	}
	decaying := func(_, j int) float64 { return random.NormFloat64() / float64(1+j) }
	for name, at := range map[string]func(i, j int) float64{
		"a large mean":     func(i, j int) float64 { return 1e4 + decaying(i, j) },
		"an enormous mean": func(i, j int) float64 { return 1e4*float64(1+1e9*(j/(cols-1))) + decaying(i, j) },
		"extreme units":    func(i, j int) float64 { return decaying(i, j) * float64(1+1e14*(j/(cols-1))) },
		"mixed units":      func(i, j int) float64 { return decaying(i, j) * float64(1+1e9*(j/(cols-1))) },
	} {
		x, option := tabulate(rows, cols, at), data.WithWeights(weights)
		attributes := func(ctx context.Context, t *testing.T, k int) (values, vectors []float64) {
			pca, err := decomposition.PCA{NComponents: k}.Fit(ctx, x, option)
			require.NoError(t, err)
			values = slices.Concat(pca.ExplainedVariance()[:count], pca.ExplainedVarianceRatio()[:count])
			vectors = reference.Elements(pca.Components())[:count*cols]
			if name != "an enormous mean" {
				svd, err := decomposition.TruncatedSVD{NComponents: k}.Fit(ctx, x, option)
				require.NoError(t, err)
				values = slices.Concat(values, svd.SingularValues()[:count], svd.ExplainedVariance()[:count])
				vectors = append(vectors, reference.Elements(svd.Components())[:count*cols]...)
			}
			return values, vectors
		}
		t.Run(name, func(t *testing.T) {
			wantValues, wantVectors := attributes(gputest.CPU(t), t, cols/2)
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				skipStandIn(t)
				values, vectors := attributes(ctx, t, count)
				approx.Slices(t, wantValues, values, approx.Tolerance{Rel: 1e-8}, "values")
				approx.Slices(t, wantVectors, vectors, approx.Tolerance{Abs: 1e-8}, "components")
			})
		})
	}
}

// Beside a column or a mean that is 1e12 or more times the others, small components keep the direct solver's digits.
func TestFewComponentsBesideEnormousOnes(t *testing.T) {
	gputest.RequireThorough(t)
	random, ctx := rand.New(rand.NewPCG(1, 2)), gputest.CPU(t)
	tolerance := approx.Tolerance{Rel: 1e-9}
	for _, shape := range [][2]int{{900, 700}, {650, 1200}} {
		small := tabulate(shape[0], shape[1], func(_, j int) float64 { return random.NormFloat64() / (1 + float64(j)/3) })
		fit := func(count int, unit float64) *decomposition.PCAModel {
			x := mat.DenseCopyOf(small)
			for i := range shape[0] {
				x.Set(i, 5, unit*x.At(i, 5))
			}
			pca, err := decomposition.PCA{NComponents: count}.Fit(ctx, x)
			require.NoError(t, err)
			return pca
		}
		// The direct solver is the reference. Beyond this unit, only the first singular value depends on it.
		side := min(shape[0], shape[1])
		direct := fit(side, 1e8)
		for _, unit := range []float64{1e9, 1e12, 1e14} {
			want := direct.SingularValues()
			want[0] *= unit / 1e8
			for _, count := range []int{1, 6} {
				few, noise := fit(count, unit), floats.Sum(direct.ExplainedVariance()[count:])/float64(side-count)
				approx.Slices(t, want[:count], few.SingularValues(), tolerance, "%v in units of %g", shape, unit)
				approx.Equal(t, noise, few.NoiseVariance(), tolerance, "noise variance of %v in units of %g", shape, unit)
			}
		}
		small.Apply(func(_, _ int, v float64) float64 { return v + 1.7e9 }, small)
		all, err := decomposition.TruncatedSVD{NComponents: 300}.Fit(ctx, small)
		require.NoError(t, err)
		few, err := decomposition.TruncatedSVD{NComponents: 4}.Fit(ctx, small)
		require.NoError(t, err)
		approx.Slices(t, all.SingularValues()[:4], few.SingularValues(), tolerance, "%v with large means", shape)
	}
}

// The ranks' messages show that these fits iterate: they are blocks of vectors, and never a Gram matrix.
func TestFewComponentsAcrossRanksAndDevices(t *testing.T) {
	const rows, cols, cut = 820, 800, 300
	x, values := reflected(rows, cols, func(i int) float64 { return float64(max(3-i, 0)) })
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		world, shards := testranks.New(t, 2), []mat.Matrix{x.Slice(0, cut, 0, cols), x.Slice(cut, rows, 0, cols)}
		models := make([]*decomposition.PCAModel, len(shards))
		require.NoError(t, errors.Join(world.Run(func(c data.Communicator) (err error) {
			models[c.Rank()], err = decomposition.PCA{NComponents: 3}.Fit(accel.WithDevices(ctx, 0, 0), shards[c.Rank()], data.WithCommunicator(c))
			return err
		})...))
		approx.Slices(t, values[:3], models[0].SingularValues(), approx.Tolerance{Rel: 1e-12})
		approx.Equal(t, 0, models[0].NoiseVariance(), approx.Tolerance{Abs: 1e-28})
		requireSingularVectors(t, x, models[0].Components(), values[:3])
		approx.Slices(t, reference.Elements(models[0].Components()), reference.Elements(models[1].Components()), approx.Tolerance{}, "the ranks differ")
		for _, message := range world.Traffic[0] {
			assert.Less(t, message.Bytes, 8*cols*cols/10)
		}
	})
}

// Only one rank lacks room for the Gram matrix, and both do without it.
func TestFewComponentsWhereOneRankHasLittleMemory(t *testing.T) {
	const rows, cols, cut = 820, 800, 300
	gputest.StandIn(t, standin.Ordinary)
	x, values := reflected(rows, cols, func(i int) float64 { return float64(max(3-i, 0)) })
	ctx, shards := accel.WithDevices(gputest.GPU(t), 1), []mat.Matrix{x.Slice(0, cut, 0, cols), x.Slice(cut, rows, 0, cols)}
	limits, models := []int{64 << 20, 8 * cols * cols}, make([]*decomposition.PCAModel, len(shards))
	require.NoError(t, errors.Join(testranks.New(t, 2).Run(func(c data.Communicator) (err error) {
		limited := memres.WithResource(ctx, memres.Limit(memres.Async(), limits[c.Rank()]))
		models[c.Rank()], err = decomposition.PCA{NComponents: 3}.Fit(limited, shards[c.Rank()], data.WithCommunicator(c))
		return err
	})...))
	for _, model := range models {
		approx.Slices(t, values[:3], model.SingularValues(), approx.Tolerance{Rel: 1e-12})
	}
}
