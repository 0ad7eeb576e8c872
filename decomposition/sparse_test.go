package decomposition_test

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
)

func compressed(x *mat.Dense) *data.Matrix {
	raw := x.RawMatrix()
	return matrix.Wrap[data.Matrix](matrix.OnHostCSR(matrix.HostOf(raw.Rows, raw.Cols, raw.Stride, raw.Data).CSR()))
}

// counts has columns that are stored less and less often, and some empty rows. first, unless it is nil, gives column 0.
func counts(rows, cols int, first func(random *rand.Rand, row int) float64) *mat.Dense {
	random := rand.New(rand.NewPCG(9, 10))
	return tabulate(rows, cols, func(i, j int) float64 {
		switch {
		case j == 0 && first != nil:
			return first(random, i)
		case i%17 == 3 || random.IntN(j+2) > 1:
			return 0
		}
		return float64(1 + random.IntN(3))
	})
}

var firstColumns = map[string]func(*rand.Rand, int) float64{
	"counts":               nil,
	"a timestamp":          func(r *rand.Rand, _ int) float64 { return 1.7e9 + 3*r.NormFloat64() },
	"timestamps of a year": func(r *rand.Rand, _ int) float64 { return 1.7e9 + 3e7*r.Float64() },
	"a timestamp with a gap": func(r *rand.Rand, row int) float64 {
		return (1.7e9 + 3*r.NormFloat64()) * float64(min(row, 1))
	},
}

func requireSamePCA(t *testing.T, want, got *decomposition.PCAModel) {
	t.Helper()
	approx.Slices(t, want.SingularValues(), got.SingularValues(), approx.Tolerance{Rel: 1e-8}, "singular values")
	approx.Slices(t, want.Mean(), got.Mean(), approx.Tolerance{Rel: 1e-13, Abs: 1e-15}, "mean")
	approx.Equal(t, want.NoiseVariance(), got.NoiseVariance(), approx.Tolerance{Rel: 1e-7}, "noise variance")
	approx.Slices(t, reference.Elements(want.Components()), reference.Elements(got.Components()), approx.Tolerance{Abs: 1e-7}, "components")
}

// Few columns take the Gram matrix, few rows take their products, and the last shape takes the iteration.
func TestSparseRowsGiveTheDenseComponents(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, shape := range [][2]int{{60, 9}, {12, 70}, {60, 1500}, {900, 800}} {
			if shape[1] > 100 {
				skipStandIn(t)
			}
			weights := tabulate(shape[0], 1, func(i, _ int) float64 { return float64(i % 4) }).RawMatrix().Data
			for name, first := range firstColumns {
				t.Run(name, func(t *testing.T) {
					x := counts(shape[0], shape[1], first)
					for _, w := range [][]float64{nil, weights} {
						settings := decomposition.PCA{NComponents: 3, Whiten: true}
						want, err := settings.Fit(gputest.CPU(t), x, data.WithWeights(w))
						require.NoError(t, err)
						got, scores, err := settings.FitTransform(ctx, compressed(x), data.WithWeights(w))
						require.NoError(t, err)
						requireSamePCA(t, want, got)
						wantScores, err := got.Transform(gputest.CPU(t), x)
						require.NoError(t, err)
						approx.Slices(t, reference.Elements(wantScores), reference.Elements(scores), approx.Tolerance{Rel: 1e-11, Abs: 1e-11}, "scores")
					}
					want, err := decomposition.TruncatedSVD{}.Fit(gputest.CPU(t), x)
					require.NoError(t, err)
					got, err := decomposition.TruncatedSVD{}.Fit(ctx, compressed(x))
					require.NoError(t, err)
					approx.Slices(t, want.SingularValues(), got.SingularValues(), approx.Tolerance{Rel: 1e-8}, "singular values")
					approx.Slices(t, want.ExplainedVariance(), got.ExplainedVariance(), approx.Tolerance{Rel: 1e-6}, "variances")
				})
			}
		}
	})
}

func TestSparseDenseAndEmptyRanksIterateTogether(t *testing.T) {
	x, settings := counts(900, 800, firstColumns["a timestamp"]), decomposition.PCA{NComponents: 3}
	want, err := settings.Fit(gputest.CPU(t), x)
	require.NoError(t, err)
	shards := []mat.Matrix{x.Slice(0, 300, 0, 800), nil, compressed(x.Slice(300, 900, 0, 800).(*mat.Dense))}
	got := make([]*decomposition.PCAModel, len(shards))
	for _, err := range testranks.New(t, len(shards)).Run(func(c data.Communicator) (err error) {
		got[c.Rank()], err = settings.Fit(gputest.CPU(t), shards[c.Rank()], data.WithCommunicator(c))
		return err
	}) {
		require.NoError(t, err)
	}
	requireSamePCA(t, want, got[0])
	assert.Equal(t, got[0].Components(), got[1].Components())
	assert.Equal(t, got[0].Components(), got[2].Components())
}

// diagonal is too large for a direct solver, and its singular values are its own.
func diagonal(t *testing.T, value func(i int) float64) *data.Matrix {
	const side = 17_000
	var places []int
	var values []float64
	for i := range side {
		if value(i) != 0 {
			places, values = append(places, side-1-i), append(values, value(i))
		}
	}
	x, err := data.FromTriplets(side, side, places, places, values)
	require.NoError(t, err)
	return x
}

func TestSparseRowsWithNoRoomForAGramMatrix(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		skipStandIn(t)
		for name, value := range map[string]func(int) float64{
			"decaying": spectra["decaying"], "one large": spectra["one large"], "all tied": spectra["all tied"], "zeros": func(int) float64 { return 0 },
			"rank two": func(i int) float64 { return float64(max(2-i, 0)) },
		} {
			if name != "zeros" && name != "rank two" && !gputest.Long() {
				continue
			}
			m, err := decomposition.TruncatedSVD{NComponents: 3}.Fit(ctx, diagonal(t, value))
			require.NoError(t, err, name)
			approx.Slices(t, []float64{value(0), value(1), value(2)}, m.SingularValues(), approx.Tolerance{Rel: 1e-9, Abs: 1e-14}, name)
			requireOrthonormalRows(t, m.Components())
			if name == "rank two" {
				approx.Equal(t, 1, m.Components().At(1, 17_000-2), approx.Tolerance{Abs: 1e-9})
			}
		}
		x := diagonal(t, spectra["decaying"])
		for _, settings := range []decomposition.PCA{{}, {VarianceFraction: 0.5}} {
			_, err := settings.Fit(ctx, x)
			assert.ErrorContains(t, err, "set NComponents")
		}
		_, err := decomposition.PCA{NComponents: 2}.Fit(ctx, diagonal(t, func(int) float64 { return 1e-60 }))
		assert.ErrorContains(t, err, "rescale the data")
	})
}

func TestOneSparseRowCostsItsValues(t *testing.T) {
	const cols = 100_000
	components := tabulate(4, cols, func(i, j int) float64 { return math.Sin(float64(i + j)) })
	m, err := decomposition.NewPCAModel(decomposition.PCA{}, components, components.RawRowView(0), nil)
	require.NoError(t, err)
	row := mat.NewDense(1, cols, nil)
	row.Set(0, 77, 2)
	x := compressed(row)
	want, err := m.Transform(gputest.CPU(t), row)
	require.NoError(t, err)
	var before, after runtime.MemStats
	for range 2 { // the first call lays the model out
		runtime.ReadMemStats(&before)
		got, err := m.Transform(gputest.CPU(t), x)
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		approx.Slices(t, reference.Elements(want), reference.Elements(got), approx.Tolerance{Rel: 1e-12})
	}
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(cols), "bytes allocated")
}
