package density

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/testsearch"
)

// openCopies draws rows of which a third are zeros and a third copy an earlier row. It also returns the keys of all pairs.
func openCopies(t *testing.T, metric ops.Metric) (ops.Density, [][]float64) {
	const n, cols = 240, 20
	random, h := rand.New(rand.NewPCG(1, 1)), matrix.NewHost(matrix.Shape{Rows: n, Cols: cols})
	for i := range n {
		switch row := h.Float64s[i*cols:][:cols]; i % 3 {
		case 0:
			for col := range row {
				row[col] = random.NormFloat64()
			}
		case 2:
			copy(row, h.Float64s[random.IntN(i)*cols:])
		}
	}
	d, err := Open(t.Context(), matrix.OnHost(h), metric)
	require.NoError(t, err)
	require.NotNil(t, d.(*density).rows.FirstCopies(0))
	return d, testsearch.Keys(h, h, metric)
}

func singletons(n int) unionfind.Sets {
	sets := make(unionfind.Sets, n)
	for row := range sets {
		sets[row] = int32(row)
	}
	return sets
}

// coreComponents returns each core row's set.
func coreComponents(sets unionfind.Sets, core []bool) []int32 {
	components := slices.Repeat([]int32{ops.NoComponent}, len(core))
	for row := range core {
		if core[row] {
			components[row] = sets.Find(int32(row))
		}
	}
	return components
}

func checkSearches(t *testing.T, d ops.Density, keys [][]float64, limit float64, need uint64) {
	n := len(keys)
	eachPair := func(visit func(a, b int)) {
		for a := range n {
			for b := range n {
				if a == b || keys[a][b] <= limit {
					visit(a, b)
				}
			}
		}
	}
	masses, sums := make([]uint64, n), make([]uint64, n)
	for row := range masses {
		masses[row] = uint64(row % 5)
	}
	eachPair(func(a, b int) { sums[a] += masses[b] })
	core, err := d.CorePoints(limit, masses, need)
	require.NoError(t, err)
	for row, sum := range sums {
		require.Equal(t, sum >= need, core[row], "row %d", row)
	}

	want, sets := singletons(n), singletons(n)
	eachPair(func(a, b int) {
		if core[a] && core[b] {
			want.Union(int32(a), int32(b))
		}
	})
	require.NoError(t, d.UnionNeighbors(limit, coreComponents(sets, core), slices.Clone(core), sets, false))
	components := coreComponents(sets, core)
	require.Equal(t, coreComponents(want, core), components)

	least := slices.Clone(components)
	eachPair(func(a, b int) {
		if !core[a] && core[b] && (least[a] == ops.NoComponent || components[b] < least[a]) {
			least[a] = components[b]
		}
	})
	got, err := d.MinComponents(limit, components)
	require.NoError(t, err)
	require.Equal(t, least, got)
}

func TestSearchesAmongCopiesMatchAllPairs(t *testing.T) {
	for metric, limits := range map[ops.Metric][]float64{ops.Euclidean: {0.5, 14}, ops.Cosine: {0.01, 0.5, 1}} {
		d, keys := openCopies(t, metric)
		for _, limit := range limits {
			for _, need := range []uint64{3, 12, 360} {
				t.Run(fmt.Sprint(metric.Name(), limit, need), func(t *testing.T) { checkSearches(t, d, keys, limit, need) })
			}
		}
	}
}

// primWeights returns the sorted weights of the minimum spanning tree, by Prim's algorithm.
func primWeights(keys [][]float64, cores []float64, scale float64) (weights []float64) {
	reach, joined := slices.Repeat([]float64{math.Inf(1)}, len(keys)), make([]bool, len(keys))
	for last := 0; len(weights) < len(keys)-1; {
		joined[last], reach[last] = true, math.Inf(1)
		for row, key := range keys[last] {
			if !joined[row] {
				reach[row] = min(reach[row], max(key, scale*cores[row], scale*cores[last]))
			}
		}
		last = slices.Index(reach, slices.Min(reach))
		weights = append(weights, reach[last])
	}
	slices.Sort(weights)
	return weights
}

func TestSpanningTreesAmongCopiesMatchPrims(t *testing.T) {
	for _, metric := range []ops.Metric{ops.Euclidean, ops.Cosine} {
		for _, scale := range []float64{0.5, 1, 2} {
			d, keys := openCopies(t, metric)
			tree, err := d.SpanningTree(ops.SpanningTreeRequest{MinSamples: 4, CoreScale: scale, Report: func(int) {}})
			require.NoError(t, err)
			for i, want := range primWeights(keys, tree.CoreKeys, scale) {
				require.InDelta(t, want, tree.Edges[i].Weight, 1e-12, "edge %d under %s, scale %v", i, metric.Name(), scale)
			}
		}
	}
}
