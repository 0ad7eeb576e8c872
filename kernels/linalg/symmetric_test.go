package linalg_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cpulinalg "github.com/gpuaccel/gpuaccel/fallback/linalg"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	dense "github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/linalg"
)

// onBoth gives check the rows on the CPU and on the GPU.
func onBoth(ctx context.Context, t *testing.T, x matrix.Host, check func(cpu ops.Matrix, device ops.Keeper)) {
	cpu, err := cpulinalg.Open(ctx, matrix.OnHost(x))
	require.NoError(t, err)
	require.NoError(t, kerneltest.InSession(ctx, func(s *gpu.Session) error {
		return linalg.Run(s, matrix.OnHost(x), func(m ops.Matrix) error {
			check(cpu, m.(ops.Keeper))
			return nil
		})
	}))
}

// exercise returns the result of each method of a Gram matrix, and what a factor of most of its columns skipped.
func exercise(t *testing.T, m dense.Symmetric, size, sides int) (results map[string][]float64, skipped []int) {
	must := func(values []float64, err error) []float64 {
		require.NoError(t, err)
		return values
	}
	random := rand.New(rand.NewPCG(2, 0))
	all, vectors := random.Perm(size), kerneltest.Normals(random, sides*size)
	sum, err := m.Plus(vectors, vectors)
	require.NoError(t, err)
	defer sum.Release()
	results = map[string][]float64{"rows": must(m.Rows(all)), "diagonal": must(m.Diagonal(all)), "product": must(m.Multiply(vectors)), "sum": must(sum.Rows(all))}

	sub := dense.Submatrix{Chosen: all[:size-size/8], Diagonal: 1, LeastPivot: 1e-9}
	for _, squares := range results["diagonal"][:len(sub.Chosen)] {
		sub.Scale = append(sub.Scale, 1/math.Sqrt(squares))
	}
	factor, err := m.Factor(sub)
	require.NoError(t, err)
	defer factor.Release()
	results["norm"] = []float64{factor.Norm()}
	for name, solve := range map[string]func([]float64) error{"solve": factor.Solve, "upper": factor.SolveUpper} {
		results[name] = slices.Clone(vectors[:sides*len(sub.Chosen)])
		require.NoError(t, solve(results[name]))
	}
	sub.LeastPivot, sub.Diagonal = 0, -1
	_, err = m.Factor(sub)
	assert.ErrorIs(t, err, dense.ErrNotPositive)
	return results, factor.Skipped()
}

func compareSymmetric(ctx context.Context, t *testing.T, products []float64, kept dense.Symmetric, size, sides int) (skipped []int) {
	require.NotNil(t, kept)
	defer kept.Release()
	want, skipped := exercise(t, dense.OnHost(ctx, slices.Collect(slices.Chunk(products, size))), size, sides)
	got, gotSkipped := exercise(t, kept, size, sides)
	assert.Equal(t, skipped, gotSkipped)
	for name, values := range want {
		approx.Slices(t, values, got[name], approx.Tolerance{Abs: 1e-12 * max(slices.Max(values), -slices.Min(values))}, name)
	}
	return skipped
}

func checkKeptGram(t *testing.T, cols, targets, sides int) {
	ctx, random, rows := gputest.GPU(t), rand.New(rand.NewPCG(1, 0)), 2*cols+20
	x := kerneltest.Normals(random, rows*cols)
	for i := range x {
		if i%cols%7 == 6 {
			x[i] = 3 * x[i-1]
		}
	}
	request := ops.GramRequest{Targets: matrix.HostOf(rows, targets, targets, kerneltest.Normals(random, rows*targets))}
	onBoth(ctx, t, matrix.HostOf(rows, cols, cols, x), func(cpu ops.Matrix, device ops.Keeper) {
		want, err := cpu.Gram(request)
		require.NoError(t, err)
		sums, kept, err := device.KeepGram(request)
		require.NoError(t, err)
		approx.Slices(t, want[0].Sums, sums, approx.Tolerance{Abs: 1e-11})
		skipped := compareSymmetric(ctx, t, want[0].Products, kept, cols+targets, sides)
		assert.Equal(t, cols > 7, skipped != nil)
	})
}

func TestSmallKeptGramsAgree(t *testing.T) {
	for _, c := range [][3]int{{1, 0, 1}, {63, 1, 3}, {150, 2, 18}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) { checkKeptGram(t, c[0], c[1], c[2]) })
	}
}

func TestLargeKeptGramsAgree(t *testing.T) {
	if gputest.GPU(t); !gputest.Thorough(t) {
		t.Skip("slow on the stand-in")
	}
	checkKeptGram(t, 700, 20, 1100)
}

func TestSmallKeptRowProductsAgree(t *testing.T) {
	ctx, random := gputest.GPU(t), rand.New(rand.NewPCG(1, 0))
	for _, shape := range [][2]int{{5, 40}, {70, 201}} {
		rows, cols := shape[0], shape[1]
		origin := kerneltest.Normals(random, cols)
		onBoth(ctx, t, matrix.HostOf(rows, cols, cols, kerneltest.Normals(random, rows*cols)), func(cpu ops.Matrix, device ops.Keeper) {
			want, err := cpu.RowProducts(origin)
			require.NoError(t, err)
			kept, err := device.KeepRowProducts(origin)
			require.NoError(t, err)
			assert.Empty(t, compareSymmetric(ctx, t, want, kept, rows, 2))
		})
	}
}
