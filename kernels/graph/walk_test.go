package graph_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	cpugraph "github.com/gpuaccel/gpuaccel/fallback/graph"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/graph"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// eachStep symmetrises some lists, and returns the result of each step of a walk on them.
func eachStep(t *testing.T, stages ops.NeighborGraph, lists ops.Neighbors, width int) (results [][]float64) {
	keep := func(values []float64, err error) []float64 {
		require.NoError(t, err)
		require.True(t, valid.Finite(values...))
		results = append(results, values)
		return values
	}
	g, err := stages.Symmetrize(lists, nil)
	require.NoError(t, err)
	walk, err := g.Walk(ops.BlockShape{Degrees: keep(g.Degrees()), Width: width, Count: 4})
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	polynomial := ops.Polynomial{Scale: 2.3, Shift: 0.1}
	for range 3 * width {
		polynomial.Drives = append(polynomial.Drives, random.Float32())
	}
	require.NoError(t, walk.Start(2, nil, 1, 7))
	require.NoError(t, walk.Step(0, 2))
	require.NoError(t, walk.Precondition(3, 0, polynomial))
	require.NoError(t, walk.Combine(1, []int{3, 0}, kerneltest.Normals(random, 2*width*width)))
	for block := range 4 {
		keep(walk.Read(block))
	}
	keep(walk.Products([]int{2, 1}, 3))
	return results
}

// Every vertex chooses the first, which then has more than two segments of arcs.
func TestSmallWalksHaveTheBitsOfTheCPUInLaunchesOfAnyLength(t *testing.T) {
	const n, k = 1101, 2
	lists := ops.Neighbors{K: k, Keys: make([]float64, n*k), Rows: []int32{1, 2}}
	for v := 1; v < n; v++ {
		lists.Rows = append(lists.Rows, 0, int32(1+v%(n-1)))
	}
	ctx := gputest.GPU(t)
	defer func(usual time.Duration) { launch.Longest = usual }(launch.Longest)
	for width, longest := range map[int]time.Duration{8: 0, 40: launch.Longest} {
		launch.Longest = longest
		want := eachStep(t, cpugraph.OfNeighbors(context.Background(), nil), lists, width)
		require.NoError(t, kerneltest.InSession(ctx, func(s *gpu.Session) error {
			require.Equal(t, want, eachStep(t, graph.OfNeighbors(s, nil), lists, width))
			return nil
		}))
	}
}
