package backend_test

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/spectral"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testsearch"
)

type arcLists [][]ops.Arc

func (l arcLists) connect(a, b int, weight float32) {
	l[a] = append(l[a], ops.Arc{To: int32(b), Weight: weight})
	l[b] = append(l[b], ops.Arc{To: int32(a), Weight: weight})
}

func (l arcLists) adjacency() ops.Adjacency {
	a := ops.Adjacency{Offsets: []int64{0}}
	for _, list := range l {
		a.List = append(a.List, list...)
		a.Offsets = append(a.Offsets, int64(len(a.List)))
	}
	return a
}

// randomGraph has no order among a vertex's arcs, and a quarter of its edges have no weight. With a hub, many of
// them end at one vertex.
func randomGraph(random *rand.Rand, n, edges int, hub bool) arcLists {
	lists := make(arcLists, n)
	for range edges {
		a, b, weight := random.IntN(n), random.IntN(n), float32(random.IntN(4))/3
		if hub && random.IntN(2) == 0 {
			b = n / 2
		}
		lists.connect(a, b, weight)
	}
	return lists
}

// breadthFirst returns the least vertex that each can reach by edges of positive weight.
func (l arcLists) breadthFirst() []int32 {
	roots := slices.Repeat([]int32{-1}, len(l))
	for root := range int32(len(l)) {
		for queue := []int32{root}; len(queue) > 0; queue = queue[1:] {
			if v := queue[0]; roots[v] < 0 {
				roots[v] = root
				for _, arc := range l[v] {
					if arc.Weight > 0 {
						queue = append(queue, arc.To)
					}
				}
			}
		}
	}
	return roots
}

func onGraph(ctx context.Context, t require.TestingT, lists arcLists, algorithm func(ops.Graph) error) {
	_, err := backend.Run(ctx, backend.Local("Test.Graph", new(data.Matrix), dispatch.Work{}), backend.Graph(lists.adjacency()), algorithm)
	require.NoError(t, err)
}

func TestComponentsAreThoseOfBreadthFirstSearch(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		gputest.Check(t, 30, func(t *rapid.T) {
			random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
			n := 1 + random.IntN(5000)
			lists := randomGraph(random, n, random.IntN(2)+n*[]int{0, 1, 2, 20}[random.IntN(4)]/2, random.IntN(2) == 0)
			want := lists.breadthFirst()
			if slices.Max(want) == 0 {
				want = nil
			}
			onGraph(ctx, t, lists, func(g ops.Graph) error {
				got, err := g.Components()
				assert.Equal(t, want, got)
				return err
			})
		})
	})
}

func TestSubspaceGivesTheSameBitsOnBothBackEnds(t *testing.T) {
	const n, width, seed = 300, 8, 7
	random := rand.New(rand.NewPCG(1, 1))
	lists, rotation := randomGraph(random, n, 20*n, true), make([]float32, width*width)
	for i := range rotation {
		rotation[i] = random.Float32()
	}
	iterate := func(ctx context.Context) (upper []float64, vectors []float32) {
		onGraph(ctx, t, lists, func(g ops.Graph) error {
			subspace, err := g.Subspace(ops.Groups{RunEnds: []int32{n / 3, n}}, width, seed)
			require.NoError(t, err)
			require.NoError(t, subspace.Refine(rotation, []ops.Chebyshev{{Centre: -0.25, Gain: 1.25, Degree: 3}}, 3))
			products, err := subspace.Products()
			require.NoError(t, err)
			for i, v := range products {
				if i/width%width <= i%width {
					upper = append(upper, v)
				}
			}
			vectors, err = subspace.Vectors(2, 3)
			return err
		})
		return upper, vectors
	}
	wantProducts, wantVectors := iterate(gputest.CPU(t))
	products, vectors := iterate(gputest.GPU(t))
	approx.Slices(t, wantProducts, products, approx.Tolerance{})
	approx.Slices(t, wantVectors, vectors, approx.Tolerance{})
}

// eigenvectors returns those of the normalised adjacency of one component, as columns in increasing order of eigenvalue.
func (l arcLists) eigenvectors(t *testing.T, members []int) *mat.Dense {
	degrees := make([]float64, len(l))
	for v, list := range l {
		for _, arc := range list {
			degrees[v] += float64(arc.Weight)
		}
	}
	normalized := mat.NewSymDense(len(members), nil)
	for i, v := range members {
		for _, arc := range l[v] {
			normalized.SetSym(i, slices.Index(members, int(arc.To)), float64(arc.Weight)/math.Sqrt(degrees[v]*degrees[arc.To]))
		}
	}
	var eigen mat.EigenSym
	var vectors mat.Dense
	require.True(t, eigen.Factorize(normalized, true))
	eigen.VectorsTo(&vectors)
	return &vectors
}

func TestSpectralEmbeddingHasTheEigenvectorsOfEachComponent(t *testing.T) {
	// Two grids, whose unequal sides keep the eigenvalues apart, and a pair and a lone vertex, all shuffled.
	const n, dims = 12*7 + 8*5 + 3, 3
	random, lists := rand.New(rand.NewPCG(2, 2)), make(arcLists, n)
	order := random.Perm(n)
	grids, rest := [][]int{order[:12*7], order[12*7:][:8*5]}, order[n-3:]
	for c, width := range []int{7, 5} {
		for i, v := range grids[c] {
			if i%width > 0 {
				lists.connect(v, grids[c][i-1], 0.5+random.Float32())
			}
			if i >= width {
				lists.connect(v, grids[c][i-width], 0.5+random.Float32())
			}
		}
	}
	lists.connect(rest[0], rest[1], 1)

	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		var got []float32
		var parts spectral.Partition
		onGraph(ctx, t, lists, func(g ops.Graph) (err error) {
			got, parts, err = spectral.Embed(ctx, g, n, dims, 1, func(int, int) {})
			return err
		})
		require.Equal(t, []int{12 * 7, 8 * 5, 2, 1}, parts.Sizes)
		require.Equal(t, 2, parts.Solved)
		for c, members := range grids {
			vectors := lists.eigenvectors(t, members)
			for j := range dims {
				want, column := mat.Col(nil, len(members)-2-j, vectors), make([]float64, len(members))
				for i, v := range members {
					require.Equal(t, c, parts.ComponentOf(v))
					column[i] = float64(got[v*dims+j])
				}
				floats.Scale(math.Copysign(1, floats.Dot(want, column)), column)
				approx.Slices(t, want, column, approx.Tolerance{Abs: 1e-4}, "component %d, vector %d", c, j)
			}
		}
		for _, v := range rest {
			approx.Slices(t, make([]float32, dims), got[v*dims:][:dims], approx.Tolerance{})
		}
	})
}

func normalRows(t *testing.T, seed uint64, rows, cols int) *data.Matrix {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float64, rows*cols)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	x, err := data.FromSlice(rows, cols, values)
	require.NoError(t, err)
	return x
}

func searchGraph(ctx context.Context, t *testing.T, x *data.Matrix, metric ops.Metric, r ops.KNNRequest) (found ops.Neighbors, approximate bool, p accel.Placement) {
	op := backend.KNNGraph(backend.NewCorpus(matrix.Of(x), metric))
	p, err := backend.Run(ctx, backend.Local("Test.Search", x, dispatch.Work{}), op, func(g ops.KNNGraph) (err error) {
		var lists ops.NeighborLists
		if lists, approximate, err = g.Search(r); err == nil {
			found, err = lists.OnHost()
		}
		return err
	})
	require.NoError(t, err)
	return found, approximate, p
}

func TestKNNGraphIsThatOfBruteForce(t *testing.T) {
	const k = 6
	x, queries := normalRows(t, 1, 150, 20), matrix.Of(normalRows(t, 2, 9, 20))
	check := func(ctx context.Context, t *testing.T) (p accel.Placement) {
		for _, metric := range []ops.Metric{ops.Euclidean, ops.Cosine, ops.Manhattan} {
			for _, q := range []*matrix.Storage{nil, queries} {
				want := testsearch.Find(testsearch.Keys(matrix.Of(x).OnHost(), cmp.Or(q, matrix.Of(x)).OnHost(), metric), q == nil, k, math.Inf(1))
				got, approximate, placement := searchGraph(ctx, t, x, metric, ops.KNNRequest{K: k, Queries: q, MayApproximate: true})
				assert.False(t, approximate)
				assert.Equal(t, k, got.K)
				assert.Equal(t, want.Rows, got.Rows)
				approx.Slices(t, want.Keys, got.Keys, approx.Tolerance{})
				p = placement
			}
		}
		return p
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) { check(ctx, t) })
	t.Run("two devices", func(t *testing.T) {
		assert.Equal(t, "rows: 75 on GPU 0, 75 on GPU 0", check(accel.WithDevices(gputest.GPU(t), 0, 0), t).Detail)
	})
}

func TestKNNGraphOfFewColumnsWalksATree(t *testing.T) {
	defer func(usual float64) { backend.MinWalkedPairs = usual }(backend.MinWalkedPairs)
	backend.MinWalkedPairs = 0
	x, ctx := normalRows(t, 1, 300, 2), gputest.GPU(t)
	for _, queries := range []*matrix.Storage{nil, matrix.Of(normalRows(t, 2, 9, 2))} {
		request, usage := ops.KNNRequest{K: 4, Queries: queries}, &gpu.Usage{Tracing: true}
		want, _, _ := searchGraph(gputest.CPU(t), t, x, ops.Euclidean, request)
		got, _, _ := searchGraph(gpu.WithUsage(ctx, usage), t, x, ops.Euclidean, request)
		assert.Equal(t, want, got)
		assert.True(t, slices.ContainsFunc(usage.Spans, func(s gpu.Span) bool { return s.Name == "walk_nearest_squared" }))
	}
}

func TestKNNGraphUsesNNDescentOnlyIfAllowed(t *testing.T) {
	const n, cols, k = 5000, 320, 5
	// The rows lie in four dimensions, where NN-descent should miss next to nothing.
	var rows mat.Dense
	rows.Mul(normalRows(t, 3, n, 4), normalRows(t, 4, 4, cols))
	x, err := data.FromMatrix(&rows)
	require.NoError(t, err)
	want, approximate, _ := searchGraph(gputest.CPU(t), t, x, ops.Manhattan, ops.KNNRequest{K: k})
	require.False(t, approximate)
	got, approximate, _ := searchGraph(gputest.CPU(t), t, x, ops.Manhattan, ops.KNNRequest{K: k, MayApproximate: true, Report: func(int, int) {}})
	require.True(t, approximate)
	hits := 0
	for i, row := range want.Rows {
		if slices.Contains(got.Rows[i/k*k:][:k], row) {
			hits++
		}
	}
	assert.GreaterOrEqual(t, float64(hits)/(n*k), 0.99, "recall")
}
