package cluster_test

import (
	"cmp"
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/internal/testing/testsearch"
)

// drawRowsAndKeys returns hostile rows, a metric, and the key of each pair of rows: the value by which
// the metric ranks them.
func drawRowsAndKeys(t *rapid.T, maxRows int) (*data.Matrix, ops.Metric, [][]float64) {
	rows := testrows.Hostile(t, maxRows)
	x := reference.InPrecision(t, append(rows, rows[0]), rapid.Bool().Draw(t, "float32"))
	metric := rapid.SampledFrom([]ops.Metric{ops.Euclidean, ops.Cosine, ops.Manhattan}).Draw(t, "metric")
	return x, metric, pairwiseKeys(x, metric)
}

// pairwiseKeys returns the rows x rows matrix of keys, with a diagonal of exactly zero.
func pairwiseKeys(x *data.Matrix, metric ops.Metric) [][]float64 {
	host := matrix.Of(x).OnHost()
	keys := testsearch.Keys(host, host, metric)
	for row := range keys {
		keys[row][row] = 0
	}
	return keys
}

// referenceDBSCAN grows one cluster at a time, as scikit-learn does.
func referenceDBSCAN(keys [][]float64, limit float64, weights []float64, minSamples int) (labels, cores []int) {
	for row := range keys {
		total := 0.0
		for other, key := range keys[row] {
			if key <= limit {
				total += weights[other]
			}
		}
		if total >= float64(minSamples) {
			cores = append(cores, row)
		}
	}
	labels = slices.Repeat([]int{cluster.Noise}, len(keys))
	var grow func(row, label int)
	grow = func(row, label int) {
		labels[row] = label
		if _, core := slices.BinarySearch(cores, row); core {
			for other, key := range keys[row] {
				if key <= limit && labels[other] == cluster.Noise {
					grow(other, label)
				}
			}
		}
	}
	for _, row := range cores {
		if labels[row] == cluster.Noise {
			grow(row, slices.Max(labels)+1)
		}
	}
	return labels, cores
}

func TestDBSCANMatchesTheTextbookAlgorithm(t *testing.T) {
	backends := []context.Context{gputest.CPU(t), gputest.GPU(t)}
	gputest.Check(t, 40, func(t *rapid.T) {
		x, metric, keys := drawRowsAndKeys(t, 300)
		rank := rapid.IntRange(1, min(len(keys)-1, 30)).Draw(t, "rank")
		eps := max(metric.Distance(slices.Sorted(slices.Values(keys[len(keys)/2]))[rank]), 1e-300)
		settings := cluster.DBSCAN{Eps: eps, MinSamples: rapid.IntRange(1, rank+2).Draw(t, "samples"), Metric: metric.Name()}
		weights, given := slices.Repeat([]float64{1}, len(keys)), []float64(nil)
		if rapid.Bool().Draw(t, "weighted") {
			for row := range weights {
				weights[row] = float64((row*7+1)%9) / 4
			}
			given = weights
		}
		labels, cores := referenceDBSCAN(keys, metric.Limit(eps), weights, settings.MinSamples)
		for _, ctx := range backends {
			model := fitDBSCAN(ctx, t, settings, x, data.WithWeights(given))
			require.Equal(t, append([]int{}, cores...), model.CoreSampleIndices(), "core points on %v", model.Placement())
			require.Equal(t, labels, model.Labels(), "labels on %v", model.Placement())
		}
	})
}

// kruskalLambdas runs Kruskal's algorithm on the mutual reachability of every pair. For each row it returns
// the lambda, 1 / distance, at which the row's component first has minSize rows.
func kruskalLambdas(keys [][]float64, metric ops.Metric, alpha float64, minSamples, minSize int) []float64 {
	type pair struct {
		weight, key float64
		a, b        int
	}
	var pairs []pair
	divisor := alpha
	if metric == ops.Euclidean {
		divisor *= alpha
	}
	cores, sets, lambdas := make([]float64, len(keys)), make([][]int, len(keys)), slices.Repeat([]float64{math.NaN()}, len(keys))
	for a := range keys {
		cores[a], sets[a] = slices.Sorted(slices.Values(keys[a]))[minSamples-1], []int{a}
		for b := range a {
			pairs = append(pairs, pair{max(keys[a][b]/divisor, cores[a], cores[b]), keys[a][b], b, a})
		}
	}
	slices.SortFunc(pairs, func(p, q pair) int {
		return cmp.Or(cmp.Compare(p.weight, q.weight), cmp.Compare(p.key, q.key), p.a-q.a, p.b-q.b)
	})
	for _, p := range pairs {
		if sets[p.a][0] == sets[p.b][0] {
			continue
		}
		joined := slices.Concat(sets[p.a], sets[p.b])
		for _, row := range joined {
			if sets[row] = joined; len(joined) >= min(minSize, len(keys)) && math.IsNaN(lambdas[row]) {
				lambdas[row] = 1 / metric.Distance(p.weight)
			}
		}
	}
	return lambdas
}

func TestHDBSCANMatchesKruskalsSpanningTree(t *testing.T) {
	onCPU, onGPU := gputest.CPU(t), gputest.GPU(t)
	gputest.Check(t, 40, func(t *rapid.T) {
		x, metric, keys := drawRowsAndKeys(t, 270)
		settings := cluster.HDBSCAN{
			MinClusterSize: rapid.IntRange(2, 60).Draw(t, "size"), Metric: metric.Name(),
			MinSamples: min(rapid.SampledFrom([]int{1, 2, 5, 14, 45}).Draw(t, "samples"), len(keys)),
			Alpha:      rapid.SampledFrom([]float64{1, 1, 2, 0.5}).Draw(t, "alpha"),
		}
		model := fitHDBSCAN(onCPU, t, settings, x)
		approx.Slices(t, kruskalLambdas(keys, metric, settings.Alpha, settings.MinSamples, settings.MinClusterSize), rowLambdas(model), approx.Tolerance{}, "lambdas")
		requireSameHierarchy(t, model, fitHDBSCAN(onGPU, t, settings, x))
	})
}

func TestDensityWithRowsOfZerosUnderCosineDistance(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, every := range []int{1, 2, 70} {
			rows := blobs(1, 150, 3, 3)
			for row := every - 1; row < len(rows); row += every {
				clear(rows[row])
			}
			x := reference.InPrecision(t, rows, true)
			keys := pairwiseKeys(x, ops.Cosine)
			for eps, minSamples := range map[float64]int{0.02: 4, 1: 125, 1.2: 3} {
				labels, _ := referenceDBSCAN(keys, eps, slices.Repeat([]float64{1}, len(rows)), minSamples)
				model := fitDBSCAN(ctx, t, cluster.DBSCAN{Eps: eps, MinSamples: minSamples, Metric: data.Cosine}, x)
				require.Equal(t, labels, model.Labels(), "a zero row in every %d, Eps %v", every, eps)
			}
			for _, minSamples := range []int{1, 45} {
				model := fitHDBSCAN(ctx, t, cluster.HDBSCAN{MinClusterSize: 60, MinSamples: minSamples, Metric: data.Cosine}, x)
				want := kruskalLambdas(keys, ops.Cosine, 1, minSamples, 60)
				approx.Slices(t, want, rowLambdas(model), approx.Tolerance{}, "a zero row in every %d, MinSamples %d", every, minSamples)
			}
		}
	})
}

// The CPU puts such rows in a ball tree, and scans only the first of each row's copies.
func TestDensityOfFarGroupsWithCopies(t *testing.T) {
	gputest.RequireThorough(t)
	rows := blobs(1, 1000, 20, 3)
	for i, row := range rows {
		if row[0] = 1e4 * float64(i%3); i%7 == 0 {
			copy(row, rows[i%4])
		}
	}
	x, ctx := reference.InPrecision(t, rows, true), gputest.CPU(t)
	for _, metric := range []ops.Metric{ops.Euclidean, ops.Cosine, ops.Manhattan} {
		keys := pairwiseKeys(x, metric)
		eps := metric.Distance(slices.Sorted(slices.Values(keys[5]))[8])
		labels, _ := referenceDBSCAN(keys, metric.Limit(eps), slices.Repeat([]float64{1}, len(rows)), 8)
		require.Equal(t, labels, fitDBSCAN(ctx, t, cluster.DBSCAN{Eps: eps, MinSamples: 8, Metric: metric.Name()}, x).Labels())

		minSamples := 5 + 20*int(metric)
		model := fitHDBSCAN(ctx, t, cluster.HDBSCAN{MinClusterSize: 400, MinSamples: minSamples, Metric: metric.Name()}, x)
		approx.Slices(t, kruskalLambdas(keys, metric, 1, minSamples, 400), rowLambdas(model), approx.Tolerance{}, "under %s", metric.Name())
	}
}

// Columns of zeros change no key, but make the CPU walk a kd-tree of projections in place of one of the rows.
func TestDensityIsTheSameWithColumnsOfZeros(t *testing.T) {
	rows := blobs(1, 5000, 3, 4)
	narrow, ctx := reference.InPrecision(t, rows, true), gputest.CPU(t)
	for i := range rows {
		rows[i] = slices.Concat(rows[i], make([]float64, 17))
	}
	wide := reference.InPrecision(t, rows, true)
	dbscan := cluster.DBSCAN{Eps: 0.25, MinSamples: 6}
	want := fitDBSCAN(ctx, t, dbscan, narrow)
	require.Greater(t, want.NClusters(), 1)
	require.Equal(t, want.Labels(), fitDBSCAN(ctx, t, dbscan, wide).Labels())
	for _, h := range []cluster.HDBSCAN{{MinSamples: 5}, {MinSamples: 50}, {MinSamples: 5, Metric: data.Cosine}} {
		requireSameHierarchy(t, fitHDBSCAN(ctx, t, h, narrow), fitHDBSCAN(ctx, t, h, wide))
	}
}

func rowLambdas(model *cluster.HDBSCANModel) (lambdas []float64) {
	for _, edge := range model.CondensedTree()[:len(model.Labels())] {
		lambdas = append(lambdas, edge.Lambda)
	}
	return lambdas
}

// Core distances past the size of the k-NN graph are found by selection, which ties, copies and far-off rows all test.
func TestHDBSCANWithLargeMinSamplesOnSmallInputs(t *testing.T) {
	gputest.RequireThorough(t)
	for name, change := range map[string]func(row int, v float64) float64{
		"groups":         func(_ int, v float64) float64 { return v },
		"integers":       func(_ int, v float64) float64 { return math.Round(v / 3) },
		"half zero":      func(row int, v float64) float64 { return v * float64(row%2) },
		"a far-off few":  func(row int, v float64) float64 { return v + 1e9*float64(row/190) },
		"scales of rows": func(row int, v float64) float64 { return math.Ldexp(v, row%40*8-160) },
	} {
		for cols, metric := range map[int]ops.Metric{2: ops.Euclidean, 3: ops.Cosine, 5: ops.Manhattan, 17: ops.Euclidean} {
			rows := blobs(1, 200, cols, 3)
			for i, row := range rows {
				for col, v := range row {
					row[col] = change(i, v)
				}
			}
			x := reference.InPrecision(t, rows, false)
			minSamples := map[int]int{2: 70, 3: 41, 5: len(rows), 17: 101}[cols]
			want := kruskalLambdas(pairwiseKeys(x, metric), metric, 1, minSamples, 2)
			for _, ctx := range []context.Context{gputest.CPU(t), gputest.GPU(t)} {
				model := fitHDBSCAN(ctx, t, cluster.HDBSCAN{MinClusterSize: 2, MinSamples: minSamples, Metric: metric.Name()}, x)
				approx.Slices(t, want, rowLambdas(model), approx.Tolerance{}, "%s in %d columns on %v", name, cols, model.Placement())
			}
		}
	}
}

// Enough rows and columns that the build takes a radix sort, and that trial searches choose between the tree and brute force.
func TestSmallTreesOnTheDeviceGiveTheCPUsClusters(t *testing.T) {
	gputest.RequireThorough(t)
	x, hierarchical, flat := reference.InPrecision(t, blobs(2, 4200, 5, 30), true), cluster.HDBSCAN{}, cluster.DBSCAN{Eps: 1}
	requireSameHierarchy(t, fitHDBSCAN(gputest.CPU(t), t, hierarchical, x), fitHDBSCAN(gputest.GPU(t), t, hierarchical, x))
	want := fitDBSCAN(gputest.CPU(t), t, flat, x)
	require.Greater(t, want.NClusters(), 1)
	require.Equal(t, want.Labels(), fitDBSCAN(gputest.GPU(t), t, flat, x).Labels())
}

func TestDensityWithSlowFloat64(t *testing.T) {
	gputest.SlowFloat64(t)
	t.Run("DBSCAN", TestDBSCANMatchesTheTextbookAlgorithm)
	t.Run("zeros", TestDensityWithRowsOfZerosUnderCosineDistance)
}
