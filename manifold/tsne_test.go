package manifold_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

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
	n, steps := 3200, 400
	if !gputest.IsReal(t) {
		n, steps = 70, 4
		manifold.ExaggerateFor(t, 2)
		manifold.UseMesh(t)
	}
	rows, _ := blobs(1, n, 6, 4, 6)
	x := fromRows(t, rows)
	for name, settings := range map[string]manifold.TSNE{
		"mesh":  {},
		"line":  {NComponents: 1, Metric: data.Manhattan, Perplexity: 4, ExactNeighbors: true},
		"pairs": {Angle: new(0.0), Init: manifold.Random, LearningRate: 1e5, Perplexity: 4},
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
	var rows [][]float64
	var want []float64
	for i := range 40 {
		a, b := float64(i%2*2-1), float64(i/2%2*2-1)
		rows, want = append(rows, []float64{5, b, 4*a + 1e6}), append(want, 1e-4*a, 0.25e-4*b)
	}
	model := fitTSNE(gputest.CPU(t), t, manifold.TSNE{MaxIter: 1, LearningRate: 1e-30}, fromRows(t, rows))
	assert.Less(t, relativeError(want, centred(model.Embedding())), 0.02)
}

func TestTSNERefusesWhatWouldTakeQuadraticTime(t *testing.T) {
	x := mat.NewDense(50_001, 1, nil)
	for want, settings := range map[string]manifold.TSNE{
		"1 or 2 for more than 50000 rows":      {NComponents: 3},
		"positive for more than 50000 rows":    {Angle: new(0.0)},
		`"barnes_hut" for more than 5000 rows`: {Method: manifold.Exact},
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

// eachRepulsion runs a test on the CPU with exact sums and with a mesh, and on a real GPU. The stand-in is too slow for whole fits.
func eachRepulsion(t *testing.T, test func(ctx context.Context, t *testing.T)) {
	run := func(t *testing.T) {
		if test(gputest.CPU(t), t); gputest.IsReal(t) {
			test(gputest.GPU(t), t)
		}
	}
	t.Run("pairs", run)
	t.Run("mesh", func(t *testing.T) {
		manifold.UseMesh(t)
		run(t)
	})
}

func mapped(rows [][]float64, change func(row, col int, v float64) float64) (changed [][]float64) {
	for i, row := range rows {
		changed = append(changed, slices.Clone(row))
		for j, v := range row {
			changed[i][j] = change(i, j, v)
		}
	}
	return changed
}

func TestTSNEKeepsGroupsApartInHardInputs(t *testing.T) {
	const n, groups = 160, 4
	rows, labels := blobs(1, n, 8, groups, 30)
	start, _ := blobs(2, n, 2, groups, 20)
	startOf := func(change func(row, col int, v float64) float64) manifold.TSNE {
		return manifold.TSNE{InitEmbedding: fromRows(t, mapped(start, change))}
	}
	same := func(_, _ int, v float64) float64 { return v }
	farRow := func(row, _ int, v float64) float64 { return v * math.Pow(1e9, float64(min(max(1-row, 0), 1))) }
	for name, c := range map[string]struct {
		change   func(row, col int, v float64) float64
		settings manifold.TSNE
	}{
		"copies":           {change: func(row, col int, _ float64) float64 { return rows[row%groups][col] }},
		"constant columns": {change: func(row, col int, v float64) float64 { return []float64{float64(row%groups) + v/1e3, 7}[min(col, 1)] }},
		"large offsets":    {change: func(_, _ int, v float64) float64 { return v + 1e12 }},
		"huge":             {change: func(_, _ int, v float64) float64 { return v * 1e140 }, settings: manifold.TSNE{Metric: data.Manhattan}},
		"tiny":             {change: func(_, _ int, v float64) float64 { return v * 1e-130 }},
		"a far row":        {change: farRow},
		"a far start":      {same, startOf(farRow)},
		"a wide start":     {same, startOf(func(_, _ int, v float64) float64 { return v * 1e20 })},
		"an offset start":  {same, startOf(func(_, _ int, v float64) float64 { return v + 1e6 })},
	} {
		t.Run(name, func(t *testing.T) {
			c.settings.Perplexity, c.settings.MaxIter = 10, 100
			manifold.ExaggerateFor(t, 50)
			eachRepulsion(t, func(ctx context.Context, t *testing.T) {
				points := fitTSNE(ctx, t, c.settings, fromRows(t, mapped(rows, c.change))).Embedding()
				assert.GreaterOrEqual(t, knnAccuracy(t, points, labels, nil, labels), 0.98)
			})
		})
	}
}

func TestTSNEOfTinyAndEqualInputsIsFinite(t *testing.T) {
	manifold.ExaggerateFor(t, 5)
	for name, c := range map[string]struct {
		x        mat.Matrix
		settings manifold.TSNE
	}{
		"two rows":          {mat.NewDense(2, 1, []float64{0, 1}), manifold.TSNE{Perplexity: 1.5}},
		"a tiny perplexity": {normal(t, 1, 3, 5), manifold.TSNE{Perplexity: 1e-9, NComponents: 3}},
		"equal rows":        {mat.NewDense(20, 2, nil), manifold.TSNE{Perplexity: 2}},
		"an equal start":    {normal(t, 1, 5, 2), manifold.TSNE{Perplexity: 2, InitEmbedding: mat.NewDense(5, 2, nil)}},
		"unrelated rows":    {mat.NewDiagDense(12, slices.Repeat([]float64{1}, 12)), manifold.TSNE{Perplexity: 2, Metric: data.Cosine}},
		"the greatest rate": {normal(t, 1, 9, 2), manifold.TSNE{Perplexity: 2, LearningRate: 1e12, EarlyExaggeration: 1e6}},
	} {
		t.Run(name, func(t *testing.T) {
			c.settings.MaxIter = 10
			eachRepulsion(t, func(ctx context.Context, t *testing.T) { fitTSNE(ctx, t, c.settings, c.x) })
			requireSameFit(t, fitTSNE(gputest.CPU(t), t, c.settings, c.x), fitTSNE(gputest.GPU(t), t, c.settings, c.x))
		})
	}
}

// A search breaks ties by row number, which would make the first rows the neighbours of all that have too few.
func TestTSNEJoinsNoUnrelatedRows(t *testing.T) {
	const n, groups = 36, 9
	x := mat.NewDense(n, groups, nil)
	for row := range n {
		x.Set(row, row%groups, 1)
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		rows, err := data.FromMatrix(x)
		require.NoError(t, err)
		for i, row := range jointProbabilities(ctx, t, manifold.TSNE{Perplexity: 6, Metric: data.Cosine}, rows) {
			for j, p := range row {
				require.Equal(t, i != j && i%groups == j%groups, p > 0, "rows %d and %d", i, j)
			}
		}
	})
}

func ExampleTSNE() {
	x, _ := data.FromRows([][]float64{{0, 0, 0}, {0, 1, 0}, {1, 0, 0}, {9, 9, 9}, {9, 8, 9}, {8, 9, 9}})
	model, err := manifold.TSNE{Perplexity: 2}.Fit(context.Background(), x)
	if err != nil {
		fmt.Println(err)
		return
	}
	points := model.Embedding()
	apart := func(a, b int) float64 {
		return math.Hypot(points.At(a, 0)-points.At(b, 0), points.At(a, 1)-points.At(b, 1))
	}
	fmt.Println(points.Dims())
	fmt.Println(apart(0, 1) < apart(0, 3))
	// Output:
	// 6 2
	// true
}

func BenchmarkTSNE(b *testing.B) {
	for _, c := range []struct{ n, dims int }{{2000, 2}, {10_000, 2}, {70_000, 2}, {70_000, 1}, {20_000, 3}, {1_000_000, 2}} {
		b.Run(fmt.Sprintf("%dx%d", c.n, c.dims), func(b *testing.B) {
			x, settings := mixture(b, c.n, 128, 300, 24), manifold.TSNE{NComponents: c.dims}
			run := func(ctx context.Context, b *testing.B) {
				timeStages(b, func(o data.FitOption) {
					_, err := settings.Fit(ctx, x, o)
					require.NoError(b, err)
				})
			}
			b.Run("gpu", func(b *testing.B) {
				gputest.RequireReal(b)
				run(gputest.GPU(b), b)
			})
			b.Run("cpu", func(b *testing.B) { run(gputest.CPU(b), b) })
		})
	}
}
