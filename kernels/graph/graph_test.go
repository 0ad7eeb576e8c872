package graph_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	cpugraph "github.com/gpuaccel/gpuaccel/fallback/graph"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/graph"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
)

// randomGraph returns a CSR adjacency with no order among a vertex's arcs, and each vertex's component. A quarter of
// the edges have no weight. With a hub, many of them end at one vertex.
func randomGraph(random *rand.Rand, n, edges int, hub bool) (ops.Adjacency, []int32) {
	lists, sets := make([][]ops.Arc, n), unionfind.New(n)
	for range edges {
		a, b, weight := int32(random.IntN(n)), int32(random.IntN(n)), float32(random.IntN(4))/3
		if hub && random.IntN(2) == 0 {
			b = int32(n / 2)
		}
		lists[a] = append(lists[a], ops.Arc{To: b, Weight: weight})
		lists[b] = append(lists[b], ops.Arc{To: a, Weight: weight})
		if weight > 0 {
			sets.Union(a, b)
		}
	}
	adjacency, components := ops.Adjacency{Offsets: []int64{0}}, make([]int32, n)
	for v, list := range lists {
		adjacency.List = append(adjacency.List, list...)
		adjacency.Offsets = append(adjacency.Offsets, int64(len(adjacency.List)))
		components[v] = sets.Find(int32(v))
	}
	return adjacency, components
}

func upload(s *gpu.Session, a ops.Adjacency) *graph.CSR {
	return &graph.CSR{Session: s, Vertices: len(a.Offsets) - 1, Offsets: gpu.Put(s, a.Offsets), Arcs: gpu.Put(s, a.List), MaxArcs: len(a.List)}
}

func TestComponentsOfAPlainAdjacency(t *testing.T) {
	ctx := gputest.GPU(t)
	gputest.Check(t, 30, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		n := 1 + random.IntN(5000)
		adjacency, want := randomGraph(random, n, 1+n*[]int{0, 1, 2, 20}[random.IntN(4)]/2, random.IntN(2) == 0)
		if slices.Max(want) == 0 {
			want = nil
		}
		require.NoError(t, kerneltest.InSession(ctx, func(s *gpu.Session) error {
			got, err := upload(s, adjacency).Components()
			assert.Equal(t, want, got)
			return err
		}))
	})
}

func TestSubspaceOfAPlainAdjacencyAgreesWithTheCPU(t *testing.T) {
	const n, width, seed = 300, 8, 7
	ctx, random := gputest.GPU(t), rand.New(rand.NewPCG(1, 1))
	adjacency, _ := randomGraph(random, n, 20*n, true)
	groups, rotation := ops.Groups{RunEnds: []int32{n / 3, n}}, make([]float32, width*width)
	for i := range rotation {
		rotation[i] = random.Float32()
	}
	iterate := func(subspace ops.Subspace, err error) (upper []float64, vectors []float32) {
		require.NoError(t, err)
		require.NoError(t, subspace.Refine(rotation, []ops.Chebyshev{{Centre: -0.25, Gain: 1.25, Degree: 3}}))
		products, err := subspace.Products()
		require.NoError(t, err)
		for i, v := range products {
			if i/width%width <= i%width {
				upper = append(upper, v)
			}
		}
		vectors, err = subspace.Vectors(2, 3)
		require.NoError(t, err)
		return upper, vectors
	}
	wantProducts, wantVectors := iterate(cpugraph.NewSubspace(ctx, adjacency, groups, width, seed))
	require.NoError(t, kerneltest.InSession(ctx, func(s *gpu.Session) error {
		products, vectors := iterate(upload(s, adjacency).Subspace(groups, width, seed))
		approx.Slices(t, wantProducts, products, approx.Tolerance{})
		approx.Slices(t, wantVectors, vectors, approx.Tolerance{})
		return nil
	}))
}
