package kmeans_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/kmeans"
)

// checkNearest holds the GPU's labels to a search of every centre.
func checkNearest(ctx context.Context, t require.TestingT, x *matrix.Storage, centers []float64) {
	var got []int
	require.NoError(t, kerneltest.InSession(ctx, func(s *gpu.Session) error {
		return kmeans.Run(s, x, nil, func(rows ops.KMeans) error {
			lloyd := rows.Lloyd(centers, nil)
			defer lloyd.Close()
			outcome, err := lloyd.Assignment(ops.Wanted{Labels: true})
			got = outcome.IntLabels()
			return err
		})
	}))
	want := make([]int, x.Shape().Rows)
	for row := range want {
		want[row] = simd.Nearest(x.OnHost().Gather([]int{row}), centers)
	}
	require.Equal(t, want, got, "%d centres of %d columns", len(centers)/x.Shape().Cols, x.Shape().Cols)
}

func TestNearestIsExactOnHostileRows(t *testing.T) { kerneltest.EachVariant(t, testHostileRows) }

func testHostileRows(t *testing.T) {
	kmeans.AllowSmallCells(t)
	ctx, cases := gputest.GPU(t), 50
	if gputest.Large(t) {
		cases = 1000
	}
	gputest.Check(t, cases, func(t *rapid.T) {
		rows := testrows.Hostile(t, 300)
		x, centers := reference.InPrecision(t, rows, rapid.Bool().Draw(t, "float32")), testrows.Centers(t, rows, 600)
		checkNearest(ctx, t, matrix.Of(x), centers)
	})
}

func TestTheLastClusterSurvivesEachWidthOfLabel(t *testing.T) {
	for _, clusters := range []int{1 << 8, 1<<8 + 1, 1 << 16, 1<<16 + 1} {
		centers := make([]float64, clusters)
		for j := range centers {
			centers[j] = float64(j)
		}
		last := centers[clusters-1]
		x := reference.InPrecision(t, [][]float64{{last}, {0}, {last - 1}, {last}, {last / 3}, {last}, {1}}, true)
		checkNearest(gputest.GPU(t), t, matrix.Of(x), centers)
	}
}

// Rows and centres that fp16 holds exactly leave only the tensor cores' own round-off, and long sums
// of terms of one sign are the worst for that. The centres differ by single steps, to tie closely.
func TestNearestIsExactUnderTruncatedSums(t *testing.T) { kerneltest.EachVariant(t, testTruncatedSums) }

func testTruncatedSums(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, cols := range []int{128, 768, 4096} {
		rows, base := make([][]float64, 420), make([]float64, cols)
		for col := range base {
			base[col] = 1 + float64(random.IntN(1000))/1024
		}
		near := func() []float64 {
			v := slices.Clone(base)
			for range 5 {
				v[random.IntN(cols)] += math.Ldexp(float64(random.IntN(3)), -10)
			}
			return v
		}
		var centers []float64
		for i := range rows {
			if rows[i] = make([]float64, cols); i > 2*len(rows)/3 { // the rest hold the filter's origin at zero
				rows[i], centers = near(), append(centers, near()...)
			}
		}
		x := matrix.Of(reference.InPrecision(t, rows, true))
		checkNearest(gputest.GPU(t), t, x, centers)
	}
}
