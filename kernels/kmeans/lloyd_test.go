package kmeans_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	cpukmeans "github.com/gpuaccel/gpuaccel/fallback/kmeans"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/kmeans"
)

// farGroups draws normal rows whose first column is in large units, with five levels.
func farGroups(n, cols int) [][]float64 {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([][]float64, n)
	for i := range rows {
		rows[i] = kerneltest.Normals(random, cols)
		rows[i][0] = 1e4 * float64(random.IntN(5))
	}
	return rows
}

// onBoth calls use with the same rows on the GPU and on the CPU.
func onBoth(t *testing.T, rows [][]float64, isFloat32 bool, use func(onGPU, onCPU ops.KMeans)) {
	x := matrix.Of(reference.InPrecision(t, rows, isFloat32))
	onCPU, err := cpukmeans.Open(t.Context(), x)
	require.NoError(t, err)
	require.NoError(t, kerneltest.InSession(gputest.GPU(t), func(s *gpu.Session) error {
		return kmeans.Run(s, x, nil, func(onGPU ops.KMeans) error {
			use(onGPU, onCPU)
			return nil
		})
	}))
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		require.NoError(t, err)
		return v
	}
}

func labelsOf(t *testing.T, state ops.Lloyd) []int {
	return must(state.Assignment(ops.Wanted{Labels: true}))(t).IntLabels()
}

func TestSmallCellsSpareTheRerank(t *testing.T) {
	kmeans.AllowSmallCells(t)
	kerneltest.EachVariant(t, func(t *testing.T) {
		for _, c := range []struct{ cols, clusters int }{{3, 40}, {40, 150}, {140, 70}} {
			t.Run(fmt.Sprint(c), func(t *testing.T) {
				rows := farGroups(1500, c.cols)
				onBoth(t, rows, c.cols != 140, func(onGPU, onCPU ops.KMeans) {
					centers := slices.Concat(rows[:c.clusters]...)
					got, want := onGPU.Lloyd(centers, nil), onCPU.Lloyd(centers, nil)
					defer got.Close()
					require.Equal(t, must(want.Step())(t), must(got.Step())(t))
					require.GreaterOrEqual(t, kmeans.Cells(onGPU), 5)
					require.Less(t, must(kmeans.Ambiguous(got))(t), len(rows)/10)
					require.Equal(t, labelsOf(t, want), labelsOf(t, got))
				})
			})
		}
	})
}

// The far centre would loosen every row's bound, but for the table of lengths.
func TestSmallAFarCenterLeavesTheOthersProved(t *testing.T) {
	kmeans.AllowSmallCells(t)
	random, rows := rand.New(rand.NewPCG(3, 4)), make([][]float64, 1000)
	for i := range rows {
		rows[i] = kerneltest.Normals(random, 50)
	}
	var centers []float64
	for _, v := range slices.Concat(rows[:60]...) {
		centers = append(centers, v/20)
	}
	centers[0] = 1e3
	onBoth(t, rows, true, func(onGPU, onCPU ops.KMeans) {
		got, want := onGPU.Lloyd(centers, nil), onCPU.Lloyd(centers, nil)
		defer got.Close()
		require.Equal(t, must(want.Step())(t), must(got.Step())(t))
		before := must(kmeans.Ambiguous(got))(t)
		got.(ops.PartialLloyd).MoveTo(centers)
		must(got.Assignment(ops.Wanted{}))(t)
		require.Less(t, must(kmeans.Ambiguous(got))(t), before/4)
		require.Equal(t, labelsOf(t, want), labelsOf(t, got))
	})
}

func TestSmallCopiesOfACenterDoNotTie(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(3, 4)), make([][]float64, 1000)
	for i := range rows {
		rows[i] = kerneltest.Normals(random, 5)
	}
	onBoth(t, rows, true, func(onGPU, onCPU ops.KMeans) {
		centers := slices.Repeat(slices.Concat(rows[:4]...), 3)
		got, want := onGPU.Lloyd(centers, nil), onCPU.Lloyd(centers, nil)
		defer got.Close()
		require.Equal(t, must(want.Step())(t), must(got.Step())(t))
		require.Less(t, must(kmeans.Ambiguous(got))(t), len(rows)/20)
		require.Equal(t, labelsOf(t, want), labelsOf(t, got))
	})
}

// Rows on a grid tie, within groups and between them.
func TestSmallFarthestRowsAreTheCPUs(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(5, 6)), make([][]float64, 1003)
	for i := range rows {
		rows[i] = []float64{float64(random.IntN(9)), float64(random.IntN(9))}
	}
	onBoth(t, rows, true, func(onGPU, onCPU ops.KMeans) {
		centers := []float64{2, 2, 5, 6}
		got, want := onGPU.Lloyd(centers, nil), onCPU.Lloyd(centers, nil)
		defer got.Close()
		require.Equal(t, must(want.Step())(t), must(got.Step())(t))
		for _, count := range []int{1, 7, 40, len(rows)} {
			require.Equal(t, must(want.Farthest(count))(t), must(got.Farthest(count))(t), "the farthest %d", count)
		}
	})
}
