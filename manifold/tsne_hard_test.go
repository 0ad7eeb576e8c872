package manifold_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/manifold"
)

// eachRepulsion runs a test on the CPU with exact sums and with a mesh, and on a real GPU. The stand-in is too slow for whole fits.
func eachRepulsion(t *testing.T, test func(ctx context.Context, t *testing.T)) {
	run := func(t *testing.T) {
		if test(gputest.CPU(t), t); gputest.Large(t) {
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
	farRow := func(row, _ int, v float64) float64 {
		if row == 0 {
			return v * 1e9
		}
		return v
	}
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

// Copies that stayed on one point would swell the normaliser of Q, which weakens all repulsion and shrinks the rest of the map.
func TestTSNESeparatesCopiesThatTheExaggerationMerged(t *testing.T) {
	const n, copies = 500, 250
	rows, _ := blobs(1, n, 8, 4, 10)
	x := fromRows(t, mapped(rows, func(row, col int, _ float64) float64 { return rows[max(row, copies)][col] }))
	eachRepulsion(t, func(ctx context.Context, t *testing.T) {
		points, distinct := fitTSNE(ctx, t, manifold.TSNE{Perplexity: 10, MaxIter: 300}, x).Embedding(), map[[2]float64]bool{}
		for row := range n {
			distinct[[2]float64{points.At(row, 0), points.At(row, 1)}] = true
		}
		assert.GreaterOrEqual(t, len(distinct), n*98/100)
	})
}
