package distance

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
)

// filterOf returns the filter of checked rows, centred as k-means centres them.
func filterOf[T matrix.Float](ctx context.Context, t require.TestingT, x simd.Block[T], kernel *simd.Filter) *CenterFilter[T] {
	h := matrix.HostOf(x.Rows, x.Cols, x.Stride, x.Values)
	require.NoError(t, Check(ctx, h))
	return NewCenterFilter(workers.New(ctx), x, robust.NewCentering(h.Gather(robust.CenteringSample(h.Rows)), h.Cols, h.Float32), kernel)
}

func cellFilterOf[T matrix.Float](f *CenterFilter[T]) *CellFilter[T] {
	_, isFloat32 := any(T(0)).(float32)
	return NewCellFilter(f, isFloat32)
}

func checkFilter[T matrix.Float](t *rapid.T, kernel *simd.Filter) {
	drawn := testrows.Hostile(t, 250)
	centers, cols := testrows.Centers(t, drawn, rapid.SampledFrom([]int{3, 300}).Draw(t, "most centres")), len(drawn[0])
	var values []T
	for _, v := range slices.Concat(drawn...) {
		values = append(values, T(v))
	}
	x := simd.Packed(values, cols)
	matches, radii, flags := make([]Match, x.Rows), make([]float64, x.Rows), make([]uint16, 8*x.Rows)
	for row := range radii {
		radii[row] = simd.SquaredDistance(x.Row(row), centers[row%(len(centers)/cols)*cols:])
	}
	f := filterOf(t.Context(), t, x, kernel)
	require.NoError(t, cellFilterOf(f).Argmin(centers, AllRows, func(_, row int, v Match) { matches[row] = v }))
	f.SetCenters(centers[:min(len(centers), ops.MaxPool*cols)])
	require.NoError(t, f.Prefilter(radii, flags))
	for row, v := range matches {
		require.Equal(t, simd.Nearest(x.Row(row), centers), v.Center, "the centre of row %d", row)
		least := math.Sqrt(simd.SquaredDistance(x.Row(row), centers[v.Center*cols:]))
		for j := range len(centers) / cols {
			squared := simd.SquaredDistance(x.Row(row), centers[j*cols:])
			if margin := (math.Sqrt(squared) - least) * f.centering.Scale; j != v.Center && !(margin >= float64(v.Margin)) {
				t.Fatalf("row %d: centre %d is %v farther than the nearest, and the margin is said to be %v", row, j, margin, v.Margin)
			}
			if j < ops.MaxPool && squared <= radii[row] && flags[j/16*x.Rows+row]>>(j%16)&1 == 0 {
				t.Fatalf("row %d: centre %d is within its radius, and not flagged", row, j)
			}
		}
	}
}

func TestEveryKernelFiltersWithoutLoss(t *testing.T) {
	for _, kernel := range simd.Filters() {
		t.Run(kernel.Name, func(t *testing.T) {
			gputest.Check(t, 150, func(t *rapid.T) {
				checkFilter[float32](t, kernel)
				checkFilter[float64](t, kernel)
			})
		})
	}
}

// Each column's square underflows to zero, so the two rows tie, however many columns differ.
func TestUnderflowInEveryColumnIsATie(t *testing.T) {
	const cols = maxFilteredCols
	values := slices.Concat(slices.Repeat([]float64{0x1.6p-538}, cols), make([]float64, cols))
	f, labels := filterOf(t.Context(), t, simd.Packed(values, cols), simd.Filters()[0]), []int{-1, -1}
	require.NoError(t, cellFilterOf(f).Argmin(values, AllRows, func(_, row int, v Match) { labels[row] = v.Center }))
	require.Equal(t, []int{0, 0}, labels)
}
