package manifold_test

import (
	"context"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
)

// fitTSNE fails the test unless every result is finite.
func fitTSNE(ctx context.Context, t testing.TB, settings manifold.TSNE, x mat.Matrix, opts ...data.FitOption) *manifold.TSNEModel {
	t.Helper()
	model, err := settings.Fit(ctx, x, opts...)
	require.NoError(t, err)
	require.True(t, valid.Finite(append(reference.Elements(model.Embedding()), model.KLDivergence())...), "a result is not finite")
	return model
}

func onGPU(t *testing.T) bool { return strings.HasSuffix(t.Name(), "/gpu") }

func requireSameFit(t *testing.T, want, got *manifold.TSNEModel) {
	t.Helper()
	requireSamePositions(t, want.Embedding(), got.Embedding())
	require.Equal(t, want.KLDivergence(), got.KLDivergence())
	require.Equal(t, want.NIter(), got.NIter())
}

func TestTSNEGivesTheSameBitsOnBothBackEnds(t *testing.T) {
	manifold.UseMesh(t)
	n, steps := 3200, 400
	if !gputest.Large(t) {
		n, steps = 70, 4
		manifold.ExaggerateFor(t, 2)
	}
	rows, _ := blobs(1, n, 6, 4, 6)
	x := fromRows(t, rows)
	for name, settings := range map[string]manifold.TSNE{
		"mesh":  {},
		"line":  {NComponents: 1, Metric: data.Manhattan, Perplexity: 4, ExactNeighbors: true},
		"pairs": {Angle: new(0.0), Init: manifold.Random, LearningRate: 1e5, Perplexity: 4},
		"exact": {Method: manifold.ExactMethod},
		"space": {NComponents: 3, Metric: data.Cosine, Perplexity: 4},
	} {
		t.Run(name, func(t *testing.T) {
			settings.MaxIter = steps
			requireSameFit(t, fitTSNE(gputest.CPU(t), t, settings, x), fitTSNE(gputest.GPU(t), t, settings, x))
		})
	}
}

func TestTSNEOfALargeInputGivesTheSameBitsOnBothBackEnds(t *testing.T) {
	manifold.ExaggerateFor(t, 2)
	x, settings := largeRows(t, 20), manifold.TSNE{Perplexity: 2, MaxIter: 3}
	want := fitTSNE(gputest.CPU(t), t, settings, x)
	require.True(t, want.ApproximateNeighbors())
	requireSameFit(t, want, fitTSNE(gputest.GPU(t), t, settings, x))
}

// Its vertices are numbered otherwise than its rows, which the start and the result must not show.
func TestTSNEOfALargeInputKeepsTheOrderOfTheRows(t *testing.T) {
	recalltest.SmallGraphs(t)
	recalltest.SmallBuilds(t)
	x := matrix.Wrap[data.Matrix](matrix.OnHost(recalltest.Embeddings(1, 600, 20, 4, 8)))
	manifold.ExaggerateFor(t, 50)
	for dims := 1; dims <= 2; dims++ {
		exact := fitTSNE(gputest.CPU(t), t, manifold.TSNE{NComponents: dims, Perplexity: 10, MaxIter: 100, ExactNeighbors: true}, x)
		still := fitTSNE(gputest.CPU(t), t, manifold.TSNE{Perplexity: 10, MaxIter: 50, LearningRate: 1e-30, InitEmbedding: exact.Embedding()}, x)
		require.True(t, still.ApproximateNeighbors() && !exact.ApproximateNeighbors())
		assert.Less(t, relativeError(centred(exact.Embedding()), centred(still.Embedding())), 1e-5)
		assert.InEpsilon(t, exact.KLDivergence(), still.KLDivergence(), 0.05, "the graph must join the same rows")
	}
}

func TestTSNEDependsOnTheSeedAndNotOnTheCores(t *testing.T) {
	manifold.ExaggerateFor(t, 10)
	manifold.UseMesh(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	ctx, x, settings := gputest.CPU(t), normal(t, 1, 3100, 3), manifold.TSNE{Perplexity: 5, MaxIter: 20}
	want := fitTSNE(ctx, t, settings, x)
	runtime.GOMAXPROCS(5)
	requireSameFit(t, want, fitTSNE(ctx, t, settings, x))
	settings.RandomState = 1
	assert.False(t, mat.Equal(want.Embedding(), fitTSNE(ctx, t, settings, x).Embedding()))
}

func TestTSNEStopsAsScikitLearnDoes(t *testing.T) {
	ctx, x := gputest.CPU(t), normal(t, 1, 40, 3)
	assert.Equal(t, 249, fitTSNE(ctx, t, manifold.TSNE{MaxIter: 250}, x).NIter())
	assert.Equal(t, 99, fitTSNE(ctx, t, manifold.TSNE{MinGradNorm: new(1e9)}, x).NIter(), "each phase ends at its first check")
	still := manifold.TSNE{LearningRate: 1e-30, MinGradNorm: new(0.0), NIterWithoutProgress: new(100), InitEmbedding: normal(t, 2, 40, 2)}
	assert.Equal(t, 449, fitTSNE(ctx, t, still, x).NIter(), "the best is at 300, and 450 is the first check over 100 later")
}

func TestTSNEStartsFromTheScaledPrincipalComponents(t *testing.T) {
	manifold.ExaggerateFor(t, 1)
	sides := []int{40}
	if gputest.Thorough(t) {
		sides = append(sides, 2052) // whose components are iterated
	}
	for _, side := range sides {
		var want []float64
		x, still := mat.NewDense(side, side, nil), manifold.TSNE{Perplexity: 1, MaxIter: 1, LearningRate: 1e-30}
		jitter := centred(fitTSNE(gputest.CPU(t), t, still, x).Embedding())
		assert.InEpsilon(t, 1e-6, stat.StdDev(jitter, nil), 0.2, "equal rows have only the jitter")
		for i := range side {
			a, b := float64(i%2*2-1), float64(i/2%2*2-1)
			copy(x.RawRowView(i), []float64{5, b, 4*a + 1e6})
			want = append(want, 1e-4*a, 0.25e-4*b)
		}
		assert.Less(t, relativeError(want, centred(fitTSNE(gputest.CPU(t), t, still, x).Embedding())), 0.02)
	}
}

func TestTSNERefusesWhatWouldTakeQuadraticTime(t *testing.T) {
	x := mat.NewDense(50_001, 1, nil)
	for want, settings := range map[string]manifold.TSNE{
		"1 or 2 for more than 50000 rows":      {NComponents: 3},
		"positive for more than 50000 rows":    {Angle: new(0.0)},
		`"barnes_hut" for more than 5000 rows`: {Method: manifold.ExactMethod},
		"at most 14315 for 50001 rows":         {Perplexity: 20_000},
		"empty when InitEmbedding is given":    {Init: manifold.PCA, InitEmbedding: x},
		"NComponents":                          {InitEmbedding: mat.NewDense(50_001, 4, nil)},
		"rows in InitEmbedding":                {InitEmbedding: mat.NewDense(2, 2, nil)},
	} {
		_, err := settings.Fit(gputest.CPU(t), x)
		assert.ErrorIs(t, err, data.ErrInvalidInput)
		assert.ErrorContains(t, err, want)
	}
}

func TestTSNESavesAGivenStart(t *testing.T) {
	start := normal(t, 2, 10, 3)
	model := fitTSNE(gputest.CPU(t), t, manifold.TSNE{Perplexity: 3, MaxIter: 250, InitEmbedding: start}, normal(t, 1, 10, 4))
	encoded, err := model.MarshalBinary()
	require.NoError(t, err)
	loaded := new(manifold.TSNEModel)
	require.NoError(t, loaded.UnmarshalBinary(encoded))
	requireSameFit(t, model, loaded)
	assert.True(t, mat.EqualApprox(start, loaded.Settings().InitEmbedding, 1e-6))
	assert.Equal(t, 3, loaded.Settings().NComponents)
}

func TestTSNEFaultsOnAMesh(t *testing.T) {
	if !gputest.Long() {
		t.Skip("slow; set GPUACCEL_TEST_LONG")
	}
	manifold.ExaggerateFor(t, 1)
	manifold.UseMesh(t)
	x := normal(t, 1, 6, 1)
	faults.Run(t, 0, func(ctx context.Context) (any, error) {
		model, err := manifold.TSNE{NComponents: 1, Perplexity: 1, MaxIter: 1, Init: manifold.Random}.Fit(ctx, x)
		if err != nil {
			return nil, err
		}
		return reference.Elements(model.Embedding()), nil
	})
}
