package cluster_test

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestSmallHardInputs(t *testing.T) {
	for _, c := range []struct {
		name     string
		x        *data.Matrix
		settings cluster.KMeans
		weights  []float64
		centers  []float64 // sorted
		inertia  float64
	}{
		{"order of summation", matrixOf[float32](t, 1, 1<<24, 1, 1, -1<<24), cluster.KMeans{NClusters: 1}, nil, []float64{0.5}, 1<<49 + 1},
		{"cancellation past float64", matrixOf(t, 1, 0x1p200, 1, 1, -0x1p200), cluster.KMeans{NClusters: 1}, nil, []float64{0.5}, 0x1p401},
		{"large offset", matrixOf[float32](t, 1, 65536, 65537, 65546, 65547), cluster.KMeans{NClusters: 2}, nil, []float64{65536.5, 65546.5}, 1},
		{"weights as given", matrixOf(t, 1, 0.0, 4, 20, 22), cluster.KMeans{NClusters: 2}, []float64{3, 1, 2, 2}, []float64{1, 21}, 16},
		{"tiny weights", matrixOf(t, 1, 0.0, 4, 20, 22), cluster.KMeans{NClusters: 2}, []float64{0x3p-1060, 0x1p-1060, 0x2p-1060, 0x2p-1060}, []float64{1, 21}, 0x10p-1060},
		{"empty cluster", matrixOf(t, 1, 0.0, 0, 3, 4, 4), cluster.KMeans{InitCenters: matrixOf(t, 1, 2.0, 3, 9)}, nil, []float64{0, 3, 4}, 0},
		{"two empty clusters", matrixOf(t, 1, 0.0, 1, 10, 30), cluster.KMeans{InitCenters: matrixOf(t, 1, 0.0, 500, 600)}, nil, []float64{0.5, 10, 30}, 0.5},
		{"outlier of zero weight", matrixOf(t, 1, 0.0, 2, 10, 12, 1e9), cluster.KMeans{InitCenters: matrixOf(t, 1, 0.0, -50)}, []float64{1, 1, 1, 1, 0}, []float64{1, 11}, 4},
		{"sentinel value", matrixOf[float32](t, 1, 0, 1, 10, 11, math.MaxFloat32), cluster.KMeans{NClusters: 3, Tol: new(0.0)}, nil, []float64{0.5, 10.5, math.MaxFloat32}, 1},
		{"equal weighted rows", matrixOf(t, 1, 0.1, 0.1, 0.1), cluster.KMeans{NClusters: 2}, []float64{0.3, 0.7, 1.9}, []float64{0.1, 0.1}, 0},
		{"one row has weight", matrixOf(t, 1, 1.0, 2, 3), cluster.KMeans{NClusters: 2, Init: cluster.Random}, []float64{0, 1, 0}, []float64{2, 2}, 0},
		{"all zeros", matrixOf(t, 1, 0.0, 0, 0), cluster.KMeans{NClusters: 2}, nil, []float64{0, 0}, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				model := fit(ctx, t, c.settings, c.x, data.WithWeights(c.weights))
				approx.Slices(t, c.centers, slices.Sorted(slices.Values(reference.Elements(model.ClusterCenters()))), approx.Tolerance{}, "centres")
				require.Equal(t, predict(ctx, t, model, c.x), model.Labels(), "labels")
				score, err := model.Score(ctx, c.x, data.WithWeights(c.weights))
				require.NoError(t, err)
				approx.Equal(t, c.inertia, model.Inertia(), approx.Tolerance{}, "inertia")
				approx.Equal(t, -c.inertia, score, approx.Tolerance{}, "score")
				assert.True(t, model.Converged())
			})
		})
	}
}

func TestRowsTimesCentersPast32Bits(t *testing.T) {
	run := func(ctx context.Context, t *testing.T, n int) {
		points, centers, want := make([]float32, n), make([]float64, n/2), make([]int, n)
		for i := range points {
			points[i], centers[i/2], want[i] = float32(i), float64(i/2*2)+0.5, i/2
		}
		model := fit(ctx, t, cluster.KMeans{InitCenters: matrixOf(t, 1, centers...)}, matrixOf(t, 1, points...))
		require.Equal(t, want, model.Labels(), "labels")
		approx.Equal(t, float64(n)/4, model.Inertia(), approx.Tolerance{}, "inertia")
	}
	t.Run("cpu", func(t *testing.T) {
		n := 20000 // these rows defeat the distance prefilter, so the full size takes half a minute of one core
		if gputest.Thorough(t) {
			n = 70000
		}
		run(gputest.CPU(t), t, n)
	})
	t.Run("gpu", func(t *testing.T) {
		n := 4200 // 2,100 centres: more than one pass of the argmin kernel covers, and than the sort has buckets
		if gputest.Thorough(t) {
			n = 70000
		}
		run(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 64<<20)), t, n)
	})
}

func TestElementsPast32Bits(t *testing.T) {
	gputest.RequireReal(t)
	const n, cols = 1<<24 + 1<<10, 128
	values := make([]float32, n*cols)
	values[len(values)-1] = 5
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		model := fit(ctx, t, cluster.KMeans{NClusters: 2, Tol: new(0.0)}, matrixOf(t, cols, values...))
		labels := model.Labels()
		last := labels[n-1]
		require.Equal(t, n-1, slices.Index(labels, last), "the last row must have a cluster of its own")
		assert.Equal(t, 5.0, model.ClusterCenters().At(last, cols-1))
		assert.Zero(t, model.Inertia())
	})
}

func TestVeryWideRows(t *testing.T) {
	gputest.RequireThorough(t)
	const cols = 40001
	x := mat.NewDense(18, cols, nil)
	for i := range 18 {
		x.Set(i, cols-1, float64(i/6*100+i%3))
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		model := fit(ctx, t, cluster.KMeans{NClusters: 3}, x)
		approx.Slices(t, []float64{1, 101, 201}, slices.Sorted(slices.Values(mat.Col(nil, cols-1, model.ClusterCenters()))), approx.Tolerance{}, "last column")
	})
}

func TestHostMemoryStaysUnderATenthOfTheInput(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for _, shape := range [][2]int{{200_000, 32}, {2000, 4000}} {
		n, cols := shape[0], shape[1]
		x := reference.InPrecision(t, blobs(1, n, cols, 4), true)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		fit(gputest.CPU(t), t, cluster.KMeans{NClusters: 2, MaxIter: 3}, x)
		runtime.ReadMemStats(&after)
		const fixed = 4 << 20 // the workers' scratch, and the sample that sets the centring and scale
		assert.LessOrEqual(t, int(after.TotalAlloc-before.TotalAlloc), 4*n*cols/10+4*n+fixed, "bytes allocated for %d x %d", n, cols)
	}
}

func TestWorkersDoNotChangeTheBits(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	x, settings := reference.InPrecision(t, blobs(1, 40000, 12, 30), false), cluster.KMeans{NClusters: 40, MaxIter: 10}
	want := fit(gputest.CPU(t), t, settings, x)
	for _, workers := range []int{2, 8} {
		runtime.GOMAXPROCS(workers)
		requireSameModel(t, want, fit(gputest.CPU(t), t, settings, x), "%d workers", workers)
	}
}

func TestDeviceMemoryDoesNotWaitForTheCollector(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	meter := memres.Statistics(memres.Default())
	ctx, x := memres.WithResource(gputest.GPU(t), meter), matrixOf(t, 1, 0.0, 1, 10, 11)
	settings, fits := cluster.KMeans{InitCenters: matrixOf(t, 1, 0.0, 10), Tol: new(0.0)}, 100
	if gputest.Thorough(t) {
		fits = 1000
	}
	for i := range fits {
		fit(ctx, t, settings, x)
		require.Zero(t, meter.Bytes().Current, "device bytes held after fit %d", i)
		require.NotZero(t, meter.Bytes().Peak, "peak device bytes after fit %d", i)
	}
}

func TestInputsAreUntouched(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		values, weights, centers := slices.Concat(blobs(2, 60, 3, 4)...), slices.Repeat([]float64{3, 0.5, 0}, 20), []float64{0, 0, 0, 1, 1, 1}
		before := slices.Concat(values, weights, centers)
		model := fit(ctx, t, cluster.KMeans{InitCenters: matrixOf(t, 3, centers...)}, matrixOf(t, 3, values...), data.WithWeights(weights))
		approx.Slices(t, before, slices.Concat(values, weights, centers), approx.Tolerance{}, "inputs")

		want := slices.Concat(reference.Elements(model.ClusterCenters()), reference.Numbers(model.Labels()), reference.Elements(model.Settings().InitCenters))
		clear(centers)
		clear(model.Labels())
		model.ClusterCenters().Zero()
		model.Settings().InitCenters.(*mat.Dense).Zero()
		approx.Slices(t, want, slices.Concat(reference.Elements(model.ClusterCenters()), reference.Numbers(model.Labels()), reference.Elements(model.Settings().InitCenters)), approx.Tolerance{}, "model")
	})
}
