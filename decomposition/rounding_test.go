package decomposition_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
)

// withTotal returns rows of normal values about offset, each followed by its sum as T computes it.
func withTotal[T float32 | float64](n, cols int, offset float64) (rows [][]float64) {
	random := rand.New(rand.NewPCG(5, 6))
	for range n {
		row, total := make([]float64, cols), T(0)
		for col := range row {
			v := T(offset + random.NormFloat64())
			row[col], total = float64(v), total+v
		}
		rows = append(rows, append(row, float64(total)))
	}
	return rows
}

// ofRank returns rows that have this rank about offset, until they are rounded.
func ofRank(n, cols, rank int, offset float64) [][]float64 {
	random := rand.New(rand.NewPCG(7, 8))
	normal := func(int, int) float64 { return random.NormFloat64() }
	var x mat.Dense
	x.Mul(tabulate(n, rank, normal), tabulate(rank, cols, normal))
	x.Apply(func(_, _ int, v float64) float64 { return offset + v }, &x)
	return slices.Collect(slices.Chunk(x.RawMatrix().Data, cols))
}

func TestWhiteningDoesNotMagnifyTheRoundingOfTheInput(t *testing.T) {
	flickering := ofRank(60, 3, 2, 0)
	for i, row := range flickering {
		row[2] = 0.3 + 0x1p-25*float64(i%2)
	}
	outlying := append(withTotal[float32](200, 2, 0), withTotal[float32](1, 2, 1e4)...)
	for name, c := range map[string]struct {
		rows       [][]float64
		float32s   bool
		kept, rank int
	}{
		"a sum":                   {withTotal[float32](200, 2, 0), true, 3, 2},
		"a sum of few rows":       {withTotal[float32](5, 2, 0), true, 3, 2},
		"a sum with an offset":    {withTotal[float32](200, 2, 1e4), true, 3, 2},
		"the same in float64":     {withTotal[float64](200, 2, 1e9), false, 3, 2},
		"a sum with an outlier":   {outlying, true, 3, 2},
		"a long sum":              {withTotal[float32](300, 100, 3), true, 101, 100},
		"a nearly constant one":   {flickering, true, 3, 2},
		"low rank":                {ofRank(100, 30, 4, 0), true, 30, 4},
		"wide":                    {ofRank(8, 3000, 2, 0), true, 8, 2},
		"wide, with an offset":    {ofRank(8, 3000, 2, 1000), true, 5, 2},
		"large enough to iterate": {ofRank(700, 600, 2, 10), true, 4, 2},
	} {
		t.Run(name, func(t *testing.T) {
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				m, err := decomposition.PCA{NComponents: c.kept, Whiten: true}.Fit(ctx, reference.InPrecision(t, c.rows, c.float32s))
				require.NoError(t, err)
				assert.Greater(t, m.ExplainedVariance()[c.rank-1], 1e-3, "the last true variance")
				approx.Slices(t, make([]float64, c.kept-c.rank), m.ExplainedVariance()[c.rank:], approx.Tolerance{}, "the other variances")

				query := slices.Clone(c.rows[0])
				query[len(query)-1] += 0.01
				whitened := transformertest.Transform(ctx, t, m, reference.InPrecision(t, [][]float64{query}, false))
				approx.Slices(t, make([]float64, c.kept-c.rank), whitened[c.rank:], approx.Tolerance{Abs: 0.011}, "their outputs")
				restored, err := m.InverseTransform(ctx, mat.NewDense(1, c.kept, whitened))
				require.NoError(t, err)
				if c.kept == len(query) {
					approx.Slices(t, query, reference.Elements(restored), approx.Tolerance{Abs: 1e-6}, "the inverse")
				}
			})
		})
	}
}

func TestSmallTrueVariancesSurviveInFloat32(t *testing.T) {
	for name, row := range map[string]func(a, b float64) []float64{
		"beside an outlier":        func(a, b float64) []float64 { return []float64{a, b} },
		"a small difference":       func(a, b float64) []float64 { return []float64{a, a + b/(1<<17)} },
		"small units":              func(a, b float64) []float64 { return []float64{1e6 * a, 1e-6 * b} },
		"a few ulps of an offset":  func(a, b float64) []float64 { return []float64{1e7 + 9*a, 1e7 + 2*b} },
		"beside a constant column": func(a, b float64) []float64 { return []float64{a + b, a - b/2, 1e30} },
	} {
		t.Run(name, func(t *testing.T) {
			var rows [][]float64
			for i := range 40 {
				rows = append(rows, row(float64(i%2*2-1), float64(i/2%2*2-1)))
			}
			if name == "beside an outlier" { // whose own rounding is more than all the other rows' variance
				rows[0] = []float64{1e9, 1e9}
			}
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				_, whitened, err := decomposition.PCA{NComponents: 2, Whiten: true}.FitTransform(ctx, reference.InPrecision(t, rows, true))
				require.NoError(t, err)
				approx.Equal(t, math.Sqrt(39), mat.Norm(mat.DenseCopyOf(whitened).ColView(1), 2), approx.Tolerance{Rel: 1e-6})
			})
		})
	}
}
