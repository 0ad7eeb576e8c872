package metrics_test

import (
	"context"
	"errors"
	"fmt"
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
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/internal/testing/testsearch"
	"github.com/gpuaccel/gpuaccel/memres"
	"github.com/gpuaccel/gpuaccel/metrics"
)

var allMetrics = []ops.Metric{ops.Euclidean, ops.Cosine, ops.Manhattan, ops.InnerProduct}

func allKeys(x *data.Matrix, metric ops.Metric) [][]float64 {
	host := matrix.Of(x).OnHost()
	return testsearch.Keys(host, host, metric)
}

func silhouettesByDefinition(x *data.Matrix, labels []int, metric ops.Metric) []float64 {
	scores := make([]float64, len(labels))
	for row, keys := range allKeys(x, metric) {
		distances := map[int][]float64{}
		for other, key := range keys {
			if other != row {
				distances[labels[other]] = append(distances[labels[other]], metric.Distance(key))
			}
		}
		own, nearest := math.NaN(), math.Inf(1)
		for label, list := range distances {
			if mean := floats.SumCompensated(list) / float64(len(list)); label == labels[row] {
				own = mean
			} else {
				nearest = min(nearest, mean)
			}
		}
		if !math.IsNaN(own) && own != nearest {
			scores[row] = (nearest - own) / max(nearest, own)
		}
	}
	return scores
}

func trustByDefinition(x, embedded *data.Matrix, k int, metric ops.Metric) float64 {
	near, keys := testsearch.Find(allKeys(embedded, ops.Euclidean), true, k, math.Inf(1)), allKeys(x, metric)
	penalty, n := 0, len(keys)
	for i, neighbor := range near.Rows {
		rank, row := 1, i/k
		for other, key := range keys[row] {
			if other != row && key < keys[row][neighbor] {
				rank++
			}
		}
		penalty += max(rank-k, 0)
	}
	return 1 - 2*float64(penalty)/(float64(n)*float64(k)*float64(2*n-3*k-1))
}

// drawLabels gives at least two clusters and fewer than n: few or many, and with sizes that are even or far from it.
func drawLabels(random *rand.Rand, n int) []int {
	clusters, skew := []float64{2, 7, float64(n) / 10, float64(3 * n)}[random.IntN(4)], []float64{1, 8}[random.IntN(2)]
	labels := []int{0, 0, -1}
	for len(labels) < n {
		labels = append(labels, int(clusters*math.Pow(random.Float64(), skew)))
	}
	return labels
}

func matrixIn[T float32 | float64](t require.TestingT, rows [][]float64) *data.Matrix {
	var values []T
	for _, v := range slices.Concat(rows...) {
		values = append(values, T(v))
	}
	x, err := data.FromSlice(len(rows), len(rows[0]), values)
	require.NoError(t, err)
	return x
}

// gridRows have few distinct values, and so many ties.
func gridRows(t require.TestingT, random *rand.Rand, n, cols int) *data.Matrix {
	values := make([]float32, n*cols)
	for i := range values {
		values[i] = float32(math.Round(2*random.NormFloat64())) / 10
	}
	x, err := data.FromSlice(n, cols, values)
	require.NoError(t, err)
	return x
}

// checkScores holds both back ends to the definitions, and the GPU to the CPU's bits.
func checkScores(cpu, gpu context.Context, t *rapid.T, x, embedded *data.Matrix, labels []int, k int, metric ops.Metric) {
	want := trustByDefinition(x, embedded, k, metric)
	for _, ctx := range []context.Context{cpu, gpu} {
		got, err := metrics.Trustworthiness(ctx, x, embedded, k, metric.Name())
		require.NoError(t, err)
		approx.Equal(t, want, got, approx.Tolerance{})
	}
	if metric != ops.InnerProduct {
		onCPU, cpuErr := metrics.SilhouetteSamples(cpu, x, labels, metric.Name())
		onGPU, err := metrics.SilhouetteSamples(gpu, x, labels, metric.Name())
		require.NoError(t, errors.Join(cpuErr, err))
		approx.Slices(t, silhouettesByDefinition(x, labels, metric), onCPU, approx.Tolerance{Abs: 1e-14})
		approx.Slices(t, onCPU, onGPU, approx.Tolerance{})
	}
}

func TestScoresOverPairsAgreeWithTheirDefinitions(t *testing.T) {
	cpu, gpu := gputest.CPU(t), gputest.GPU(t)
	cases := 20
	if gputest.Large(t) {
		cases = 60
	}
	gputest.Check(t, cases, func(t *rapid.T) {
		rows, random := testrows.Hostile(t, 300), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		rows = append(rows, rows[0], make([]float64, len(rows[0])), make([]float64, len(rows[0])))
		n, x := len(rows), matrixIn[float64](t, rows)
		if random.IntN(2) == 0 {
			x = matrixIn[float32](t, rows)
		}
		k := min([]int{1, 5, 20, 64, n}[random.IntN(5)], (n-1)/2)
		checkScores(cpu, gpu, t, x, gridRows(t, random, n, 1+random.IntN(3)), drawLabels(random, n), k, allMetrics[random.IntN(len(allMetrics))])
	})
}

// bothScores returns the silhouettes and then the trustworthiness.
func bothScores(ctx context.Context, x, embedded mat.Matrix, labels []int, k int, metric data.Metric) (scores []float64, err error) {
	if metric != data.InnerProduct {
		if scores, err = metrics.SilhouetteSamples(ctx, x, labels, metric); err != nil {
			return nil, err
		}
	}
	trust, err := metrics.Trustworthiness(ctx, x, embedded, k, metric)
	return append(scores, trust), err
}

func sameAsOnCPU(ctx context.Context, t *testing.T, x, embedded mat.Matrix, labels []int, k int, metric data.Metric) {
	t.Helper()
	want, wantErr := bothScores(gputest.CPU(t), x, embedded, labels, k, metric)
	got, err := bothScores(ctx, x, embedded, labels, k, metric)
	require.NoError(t, errors.Join(wantErr, err))
	approx.Slices(t, want, got, approx.Tolerance{}, metric)
}

func TestSmallScoresOverPairsOfDeviceRows(t *testing.T) {
	const n = 70
	ctx, random := gputest.GPU(t), rand.New(rand.NewPCG(1, 1))
	x, err := data.ToDevice(ctx, gridRows(t, random, n, 35))
	require.NoError(t, err)
	defer func() { assert.NoError(t, x.Close()) }()
	embedded, err := data.ToDevice(ctx, gridRows(t, random, n, 2))
	require.NoError(t, err)
	defer func() { assert.NoError(t, embedded.Close()) }()
	for _, metric := range allMetrics {
		sameAsOnCPU(ctx, t, x, embedded, slices.Repeat(truth, n/len(truth)), 3, metric.Name())
	}
}

func TestScoresOverManyPairsAgree(t *testing.T) {
	gputest.RequireReal(t)
	random := rand.New(rand.NewPCG(2, 2))
	for _, c := range [][3]int{{20_001, 37, 5}, {13_000, 2, 100}, {1500, 3001, 749}} {
		n, cols, k := c[0], c[1], c[2]
		sameAsOnCPU(gputest.GPU(t), t, gridRows(t, random, n, cols), gridRows(t, random, n, 20), drawLabels(random, n), k, allMetrics[cols%3].Name())
	}
}

func TestTrustworthinessSearchesTheEmbeddingThroughATree(t *testing.T) {
	defer func(pairs float64) { backend.MinWalkedPairs = pairs }(backend.MinWalkedPairs)
	backend.MinWalkedPairs = 0
	const n = 2100
	random, usage := rand.New(rand.NewPCG(4, 4)), gpu.Usage{Tracing: true}
	x, embedded := gridRows(t, random, n, 3), gridRows(t, random, n, 2)
	sameAsOnCPU(gpu.WithUsage(gputest.GPU(t), &usage), t, x, embedded, nil, 5, data.InnerProduct)
	assert.True(t, slices.ContainsFunc(usage.Spans, func(s gpu.Span) bool { return s.Name == "walk_nearest_squared" }))
}

func TestTinyRowsScoreAsLargerOnesDo(t *testing.T) {
	x, labels := scattered(100), slices.Repeat(truth, 10)
	var tiny mat.Dense
	tiny.Scale(0x1p-700, x)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, metric := range allMetrics {
			want, wantErr := bothScores(ctx, x, x.Slice(0, 100, 0, 2), labels, 4, metric.Name())
			got, err := bothScores(ctx, &tiny, tiny.Slice(0, 100, 0, 2), labels, 4, metric.Name())
			require.NoError(t, errors.Join(wantErr, err))
			approx.Slices(t, want, got, approx.Tolerance{}, metric.Name())
		}
	})
}

func TestScoresOverPairsNameABadValue(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, bad := range []float64{math.NaN(), math.Inf(-1), 1e200} {
			x := scattered(100)
			x.Set(77, 2, bad)
			_, silhouetteErr := metrics.SilhouetteScore(ctx, x, slices.Repeat(truth, 10), data.Cosine)
			_, trustErr := metrics.Trustworthiness(ctx, x, scattered(100), 0, "")
			_, embeddedErr := metrics.Trustworthiness(ctx, scattered(100), x, 0, "")
			for i, err := range []error{silhouetteErr, trustErr, embeddedErr} {
				assert.ErrorIs(t, err, data.ErrInvalidInput)
				assert.ErrorContains(t, err, fmt.Sprintf("%s has %v at row 77", []string{"X", "X", "embedded"}[i], bad))
			}
		}
	})
}

func TestScoresOverPairsAreDispatched(t *testing.T) {
	for name, score := range map[string]func(context.Context) (any, error){
		"SilhouetteScore":   func(ctx context.Context) (any, error) { return metrics.SilhouetteScore(ctx, proba, truth, "") },
		"SilhouetteSamples": func(ctx context.Context) (any, error) { return metrics.SilhouetteSamples(ctx, proba, truth, "") },
		"Trustworthiness":   func(ctx context.Context) (any, error) { return metrics.Trustworthiness(ctx, proba, proba, 2, "") },
	} {
		var profile accel.Profile
		ctx := accel.WithProfile(gputest.GPU(t), &profile)
		_, err := score(ctx)
		require.NoError(t, err, name)
		_, err = score(accel.WithMode(ctx, accel.Auto))
		require.NoError(t, err, name)
		rows := profile.Methods()
		require.Len(t, rows, 1, name)
		assert.Equal(t, name, rows[0].Method)
		assert.Equal(t, map[accel.Reason]int{accel.FasterOnCPU: 1}, rows[0].Fallbacks, name)
	}
}

func TestScoresOverPairsWhenMemoryIsShort(t *testing.T) {
	const n, cols, copyBytes = 1280, 16, 8 * 1280 * 16
	random := rand.New(rand.NewPCG(3, 3))
	x, embedded, labels := gridRows(t, random, n, cols), gridRows(t, random, n, 2), drawLabels(random, n)
	limited := func(bytes int) context.Context {
		return memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), bytes))
	}
	var usage gpu.Usage
	sameAsOnCPU(gpu.WithUsage(limited(2*copyBytes), &usage), t, x, embedded, labels, 2, "")
	assert.True(t, usage.Streamed)

	_, err := metrics.SilhouetteScore(limited(copyBytes), x, labels, "")
	var refusal *accel.UnavailableError
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, accel.OutOfMemory, refusal.Reason)

	// Auto keeps a device matrix on the GPU however small it is, until memory runs out.
	onDevice, err := data.ToDevice(gputest.GPU(t), x)
	require.NoError(t, err)
	defer func() { assert.NoError(t, onDevice.Close()) }()
	var profile accel.Profile
	sameAsOnCPU(accel.WithProfile(accel.WithMode(limited(copyBytes), accel.Auto), &profile), t, onDevice, embedded, labels, 2, "")
	require.Len(t, profile.Methods(), 2)
	for _, row := range profile.Methods() {
		assert.Equal(t, 1, row.Fallbacks[accel.OutOfMemory], row.Method)
	}
}

func TestScoresOverPairsSurviveFaults(t *testing.T) {
	x, labels := scattered(70), slices.Repeat(truth, 7)
	call := func(ctx context.Context) (any, error) {
		return bothScores(ctx, x, x.Slice(0, 70, 0, 2), labels, 2, data.Cosine)
	}
	faults.Run(t, 0, call)
}
