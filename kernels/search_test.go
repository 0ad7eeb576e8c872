package kernels_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/kernels"
	"github.com/gpuaccel/gpuaccel/memres"
)

var searchMetrics = []ops.Metric{ops.Euclidean, ops.Cosine, ops.InnerProduct, ops.Manhattan}

// checkSearch holds the GPU to the CPU's bits: for k rows, and for the radius of a typical k-th.
// With a limit, in bytes, its device memory is held under that.
func checkSearch(t *testing.T, limit int, x, queries *data.Matrix, metric ops.Metric, k int) error {
	index, err := fallback.OpenIndex(t.Context(), matrix.Of(x), metric)
	if err != nil {
		return err
	}
	nearest, err := index.Nearest(matrix.Of(queries), k)
	if err != nil {
		return err
	}
	var last []float64
	for keys := range slices.Chunk(nearest.Keys, k) {
		last = append(last, keys[k-1])
	}
	slices.Sort(last)
	within, err := index.Within(matrix.Of(queries), last[len(last)/2])
	ctx := gputest.GPU(t)
	if limit > 0 {
		ctx = memres.WithResource(ctx, memres.Limit(memres.Default(), limit))
	}
	device, deviceErr := gpu.Chosen(ctx)
	if err = errors.Join(err, deviceErr); err != nil {
		return err
	}
	return gpu.Run(ctx, device, func(s *gpu.Session) error {
		return kernels.RunIndex(s, matrix.Of(x), metric, func(index ops.Index) error {
			got, err := index.Nearest(matrix.Of(queries), k)
			for i := 0; err == nil && i < len(nearest.Rows); i++ {
				if got.Rows[i] != nearest.Rows[i] || got.Keys[i] != nearest.Keys[i] {
					return fmt.Errorf("query %d, rank %d: got row %d at %v, want row %d at %v", i/k, i%k, got.Rows[i], got.Keys[i], nearest.Rows[i], nearest.Keys[i])
				}
			}
			near, withinErr := index.Within(matrix.Of(queries), last[len(last)/2])
			if err = cmp.Or(err, withinErr); err == nil && !reflect.DeepEqual(near, within) {
				return fmt.Errorf("got %d rows within the radius, which differ from the %d wanted", len(near.Rows), len(within.Rows))
			}
			return err
		})
	})
}

func TestSearchIsExactOnHostileRows(t *testing.T) { kernels.EachVariant(t, testHostileSearch) }

func testHostileSearch(outer *testing.T) {
	cases, most, few := 150, 900, 6
	if gputest.IsReal(outer) {
		cases, most, few = 200, 6000, 200
	}
	gputest.Check(outer, cases, func(t *rapid.T) {
		rows := testrows.Hostile(t, most)
		x, k := reference.InPrecision(t, rows, rapid.Bool().Draw(t, "single")), rapid.SampledFrom([]int{1, 3, 15, 200}).Draw(t, "k")
		var queries *data.Matrix
		if len(rows) == 1 || len(rows) > 15*few || rapid.Bool().Draw(t, "new rows") {
			queries = reference.InPrecision(t, slices.Collect(slices.Chunk(testrows.Centers(t, rows, few), len(rows[0]))), false)
			if rapid.Bool().Draw(t, "its own, as new") {
				queries = reference.InPrecision(t, rows[:min(few, len(rows))], x.IsFloat32())
			}
		}
		if err := checkSearch(outer, 0, x, queries, rapid.SampledFrom(searchMetrics).Draw(t, "metric"), max(1, min(k, len(rows)-1))); err != nil {
			t.Fatal(err)
		}
	})
}

// Sorted rows, masses of duplicates, zeros and outliers, in an index long enough to be split.
func TestSearchIsExactInALongIndex(t *testing.T) {
	n, asked := 4200, 5
	if gputest.IsReal(t) {
		n, asked = 200_000, 700
	}
	random := rand.New(rand.NewPCG(2, 2))
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = normals(random, 20)
		switch rows[i][0] += 20 * float64(i) / float64(n); {
		case i%997 == 1:
			clear(rows[i])
		case i%1000 == 2:
			rows[i][1] *= 1e7
		case i%5 == 3:
			rows[i] = rows[3]
		}
	}
	x, queries := reference.InPrecision(t, rows, true), reference.InPrecision(t, rows[:asked], true)
	kernels.EachVariant(t, func(t *testing.T) {
		for _, metric := range searchMetrics {
			for _, limit := range []int{0, max(4*20*n, 300<<10)} {
				if err := checkSearch(t, limit, x, queries, metric, 10); err != nil {
					t.Errorf("metric %d within %d bytes: %v", metric, limit, err)
				}
			}
		}
		if err := checkSearch(t, 0, x, queries, ops.Euclidean, 2500); err != nil {
			t.Error(err)
		}
	})
}

func TestSearchNamesABadQuery(t *testing.T) {
	x, queries := reference.InPrecision(t, [][]float64{{1, 2}, {3, 4}}, true), reference.InPrecision(t, [][]float64{{0, 0}, {1, math.NaN()}}, false)
	err := onGPU(t)(func(s *gpu.Session) error {
		kept, err := kernels.KeepIndex(s, matrix.Of(x), ops.Cosine)
		if err != nil {
			return err
		}
		defer kept.Close()
		return kept.Run(s, func(index ops.Index) error {
			_, err := index.Nearest(matrix.Of(queries), 1)
			return err
		})
	})
	if found, ok := errors.AsType[*data.ValueError](err); !ok || found.Row != 1 || found.Col != 1 {
		t.Errorf("got %v", err)
	}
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
			x, queries := uniformOnDevice[float32](b, c.rows, c.cols), uniformOnDevice[float32](b, c.queries, c.cols)
			ctx := memres.WithResource(gputest.GPU(b), memres.Async())
			for b.Loop() {
				err := gpu.Run(ctx, matrix.Of(x).Device(), func(s *gpu.Session) error {
					return kernels.RunIndex(s, matrix.Of(x), c.metric, func(index ops.Index) error {
						_, err := index.Nearest(matrix.Of(queries), 15)
						return err
					})
				})
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
