package boosting_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	cpu "github.com/gpuaccel/gpuaccel/fallback/boosting"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/boosting"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/memres"
)

func onGPU(ctx context.Context, x *data.Matrix, use func(ops.Boosting) error) error {
	return kerneltest.InSession(ctx, func(s *gpu.Session) error { return boosting.Run(s, matrix.Of(x), use) })
}

// agree requires every answer of the GPU to be the CPU's, to the bit.
func agree(ctx context.Context, t *testing.T, s script) {
	t.Helper()
	x, p := s.problem(t)
	twin, err := cpu.Open(t.Context(), matrix.Of(x))
	require.NoError(t, err)
	want, err := s.play(twin, p)
	require.NoError(t, err)
	var got []any
	require.NoError(t, onGPU(ctx, x, func(b ops.Boosting) (err error) {
		got, err = s.play(b, p)
		return err
	}))
	require.Len(t, got, len(want))
	for step := range want {
		require.Equal(t, want[step], got[step], "step %d of %+v", step, s)
	}
}

func TestEachLossAgreesWithTheCPUSmall(t *testing.T) {
	for loss := range ops.MultinomialLoss + 1 {
		agree(gputest.GPU(t), t, script{seed: uint64(loss), rows: 700, cols: 6, loss: loss, weighted: loss%2 == 0, float64: loss%3 == 0, trees: 2, depth: 2})
	}
}

func TestSeveralStripsAgreeWithTheCPUSmall(t *testing.T) {
	kerneltest.EachVariant(t, func(t *testing.T) {
		agree(gputest.GPU(t), t, script{rows: 2500, cols: 37, loss: ops.BinomialLoss, trees: 1, depth: 2})
	})
}

func TestHistogramsAgreeWithTheCPUSmall(t *testing.T) {
	for _, rows := range []int{1, 3, 1025} {
		agree(gputest.GPU(t), t, script{rows: rows, cols: 5, loss: ops.SquaredLoss, trees: 1, depth: 3, histograms: true})
	}
}

// Thousands of rows in one bin make each 32-bit sum wrap around many times, in both directions.
func TestLongSumsCarry(t *testing.T) {
	kerneltest.EachVariant(t, func(t *testing.T) {
		agree(gputest.GPU(t), t, script{rows: 30_000, cols: 6, loss: ops.BinomialLoss, weighted: true, trees: 1, depth: 2, histograms: true})
	})
}

func TestRandomProblemsAgreeWithTheCPU(t *testing.T) {
	cases, maxRows, maxCols, maxDepth := 4, 3000, 8, 4
	if gputest.Large(t) {
		cases, maxRows, maxCols, maxDepth = 40, 300_000, 100, 10
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range cases {
		agree(gputest.GPU(t), t, script{
			seed: random.Uint64(), rows: int(math.Pow(float64(maxRows), 0.5+random.Float64()/2)), cols: 1 + random.IntN(maxCols), trees: 2,
			loss: ops.TreeLoss(random.IntN(int(ops.MultinomialLoss) + 1)), weighted: random.IntN(2) == 0, float64: random.IntN(2) == 0, depth: 1 + random.IntN(maxDepth),
		})
	}
}

func TestPagesWaitOnTheHostWhenMemoryIsShort(t *testing.T) {
	s := script{rows: 6000, cols: 3, loss: ops.MultinomialLoss, weighted: true, trees: 1, depth: 2}
	for _, budget := range []int{480 << 10, 640 << 10} {
		t.Run(fmt.Sprint(budget), func(t *testing.T) {
			usage, limited := new(gpu.Usage), memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), budget))
			agree(gpu.WithUsage(limited, usage), t, s)
			assert.True(t, usage.Streamed)
			assert.Greater(t, usage.Downloads.Bytes, 32*s.rows/4, "no page went back to the host")
		})
	}
}

func TestTheFirstUnusableValueIsNamed(t *testing.T) {
	values := slices.Repeat([]float32{float32(math.NaN())}, 500*40)
	values[301*40+35], values[302*40+1] = float32(math.Inf(-1)), float32(math.Inf(1))
	x, err := data.FromSlice(500, 40, values)
	require.NoError(t, err)
	_, p := script{rows: 500, cols: 40}.problem(t)
	err = onGPU(gputest.GPU(t), x, func(b ops.Boosting) error {
		_, err := b.Start(p)
		return err
	})
	assert.Equal(t, &data.ValueError{Input: "X", Row: 301, Col: 35, Value: math.Inf(-1)}, err)
}
