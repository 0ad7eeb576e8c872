package knn_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	cpuknn "github.com/gpuaccel/gpuaccel/fallback/knn"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
	"github.com/gpuaccel/gpuaccel/memres"
)

var searchMetrics = []ops.Metric{ops.Euclidean, ops.Cosine, ops.InnerProduct, ops.Manhattan}

// checkSearch holds the GPU to the CPU's bits: for k rows, and for the radius of a typical k-th.
// With a limit, in bytes, its device memory is held under that.
func checkSearch(ctx context.Context, t require.TestingT, limit int, x, queries *data.Matrix, metric ops.Metric, k int) {
	cpu, err := cpuknn.Open(ctx, matrix.Of(x), metric)
	require.NoError(t, err)
	nearest, err := cpu.Nearest(matrix.Of(queries), k)
	require.NoError(t, err)
	var last []float64
	for keys := range slices.Chunk(nearest.Keys, k) {
		last = append(last, keys[k-1])
	}
	slices.Sort(last)
	radius := last[len(last)/2]
	within, err := cpu.Within(matrix.Of(queries), radius)
	require.NoError(t, err)

	if limit > 0 {
		ctx = memres.WithResource(ctx, memres.Limit(memres.Default(), limit))
	}
	var gotNearest ops.Neighbors
	var gotWithin ops.Neighborhoods
	name := fmt.Sprintf("metric %d, k %d, within %d bytes", metric, k, limit)
	require.NoError(t, kerneltest.InSession(ctx, func(s *gpu.Session) error {
		return knn.Run(s, matrix.Of(x), metric, func(index ops.Index) (err error) {
			if gotNearest, err = index.Nearest(matrix.Of(queries), k); err == nil {
				gotWithin, err = index.Within(matrix.Of(queries), radius)
			}
			return err
		})
	}), name)
	require.Equal(t, nearest.Rows, gotNearest.Rows, name)
	approx.Slices(t, nearest.Keys, gotNearest.Keys, approx.Tolerance{}, name)
	require.Equal(t, within.Ends, gotWithin.Ends, name)
	require.Equal(t, within.Rows, gotWithin.Rows, name)
	approx.Slices(t, within.Keys, gotWithin.Keys, approx.Tolerance{}, name)
}

func TestSearchIsExactOnHostileRows(t *testing.T) { kerneltest.EachVariant(t, testHostileSearch) }

func testHostileSearch(t *testing.T) {
	ctx, cases, most, few := gputest.GPU(t), 150, 900, 6
	if gputest.Large(t) {
		cases, most, few = 200, 6000, 200
	}
	gputest.Check(t, cases, func(t *rapid.T) {
		rows := testrows.Hostile(t, most)
		x, k := reference.InPrecision(t, rows, rapid.Bool().Draw(t, "float32")), rapid.SampledFrom([]int{1, 3, 15, 200}).Draw(t, "k")
		var queries *data.Matrix
		if len(rows) == 1 || len(rows) > 15*few || rapid.Bool().Draw(t, "new rows") {
			queries = reference.InPrecision(t, slices.Collect(slices.Chunk(testrows.Centers(t, rows, few), len(rows[0]))), false)
			if rapid.Bool().Draw(t, "its own, as new") {
				queries = reference.InPrecision(t, rows[:min(few, len(rows))], x.IsFloat32())
			}
		}
		checkSearch(ctx, t, 0, x, queries, rapid.SampledFrom(searchMetrics).Draw(t, "metric"), max(1, min(k, len(rows)-1)))
	})
}

// Sorted rows, masses of duplicates, zeros and outliers, in an index long enough to be split.
func TestSearchIsExactInALongIndex(t *testing.T) {
	gputest.RequireThorough(t)
	n, queryRows := 4200, 5
	if gputest.Large(t) {
		n, queryRows = 200_000, 700
	}
	random := rand.New(rand.NewPCG(2, 2))
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = kerneltest.Normals(random, 20)
		switch rows[i][0] += 20 * float64(i) / float64(n); {
		case i%997 == 1:
			clear(rows[i])
		case i%1000 == 2:
			rows[i][1] *= 1e7
		case i%5 == 3:
			rows[i] = rows[3]
		}
	}
	x, queries := reference.InPrecision(t, rows, true), reference.InPrecision(t, rows[:queryRows], true)
	kerneltest.EachVariant(t, func(t *testing.T) {
		for _, metric := range searchMetrics {
			for _, limit := range []int{0, max(4*20*n, 300<<10)} {
				checkSearch(gputest.GPU(t), t, limit, x, queries, metric, 10)
			}
		}
		checkSearch(gputest.GPU(t), t, 0, x, queries, ops.Euclidean, 2500)
	})
}

func TestSearchNamesABadQuery(t *testing.T) {
	x, queries := reference.InPrecision(t, [][]float64{{1, 2}, {3, 4}}, true), reference.InPrecision(t, [][]float64{{0, 0}, {1, math.NaN()}}, false)
	err := kerneltest.InSession(gputest.GPU(t), func(s *gpu.Session) error {
		kept, err := knn.Keep(s, matrix.Of(x), ops.Cosine)
		if err != nil {
			return err
		}
		defer kept.Close()
		return kept.Run(s, func(index ops.Index) error {
			_, err := index.Nearest(matrix.Of(queries), 1)
			return err
		})
	})
	var found *data.ValueError
	require.ErrorAs(t, err, &found)
	assert.Equal(t, [2]int{1, 1}, [2]int{found.Row, found.Col})
}

// BenchmarkSearch builds an index and finds 15 neighbours, with both sides on the device.
func BenchmarkSearch(b *testing.B) {
	for _, c := range []struct {
		rows, queries, cols int
		metric              ops.Metric
	}{
		{1e6, 1e5, 128, ops.Euclidean}, {1e6, 1e5, 128, ops.Cosine}, {1e6, 1e5, 100, ops.InnerProduct}, {1e6, 1e4, 128, ops.Manhattan},
		{1e6, 1, 128, ops.Euclidean}, {1e6, 1e3, 128, ops.Euclidean}, {7e4, 7e4, 784, ops.Euclidean}, {1e6, 1e5, 3, ops.Euclidean},
	} {
		b.Run(fmt.Sprintf("%dx%d/queries=%d/metric=%d", c.rows, c.cols, c.queries, c.metric), func(b *testing.B) {
			x, queries := kerneltest.UniformOnDevice[float32](b, c.rows, c.cols), kerneltest.UniformOnDevice[float32](b, c.queries, c.cols)
			ctx := memres.WithResource(gputest.GPU(b), memres.Async())
			for b.Loop() {
				err := gpu.Run(ctx, matrix.Of(x).Device(), func(s *gpu.Session) error {
					return knn.Run(s, matrix.Of(x), c.metric, func(index ops.Index) error {
						_, err := index.Nearest(matrix.Of(queries), 15)
						return err
					})
				})
				require.NoError(b, err)
			}
		})
	}
}
