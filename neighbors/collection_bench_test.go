package neighbors_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

var collectionRows = flag.Int("collection-rows", 100_000, "the vectors in BenchmarkCollection")

// timed runs a benchmark of one call, and reports percentiles beside the mean.
func timed(b *testing.B, name string, call func(i int) error) {
	b.Run(name, func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			began := time.Now()
			require.NoError(b, call(len(times)))
			times = append(times, time.Since(began))
		}
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2]), "p50-ns")
		b.ReportMetric(float64(times[len(times)*999/1000]), "p99.9-ns")
	})
}

// BenchmarkCollection runs on the GPU if there is one.
func BenchmarkCollection(b *testing.B) {
	const cols, k, spare = 256, 10, 4096
	ctx, n := accel.WithMode(context.Background(), accel.Auto), *collectionRows
	values := recalltest.Embeddings(1, n+spare, cols, 12, 200).Float32s
	x, vector := matrix(b, cols, values[:n*cols]...), func(i int) []float32 { return values[(n+i%spare)*cols:][:cols] }
	for _, recall := range []float64{0, 0.95} {
		b.Run(fmt.Sprint("recall=", recall), func(b *testing.B) {
			settings := neighbors.NearestNeighbors{NNeighbors: k, Metric: data.Cosine, Recall: recall}
			index, err := settings.Index(ctx, x)
			require.NoError(b, err)
			timed(b, "Index", func(i int) error { _, err := index.KNeighbors(ctx, matrix(b, cols, vector(i)...), k); return err })
			require.NoError(b, index.Close())

			c, err := neighbors.NewCollection[int](settings, cols)
			require.NoError(b, err)
			defer c.Close()
			require.NoError(b, c.PutBatch(ctx, count(0, n), x))
			search := func(filter *neighbors.Filter[int]) func(int) error {
				return func(i int) error { _, err := c.Search(ctx, vector(i), k, filter); return err }
			}
			timed(b, "Search", search(nil))
			for _, oneIn := range []int{3, 101, 10007} {
				timed(b, fmt.Sprint("Search_1_in_", oneIn), search(neighbors.FilterFunc(func(id int) bool { return id%oneIn == 0 })))
			}
			timed(b, "Search_100_new_ids", func(i int) error { return search(neighbors.FilterIDs(count(i%(n-100), 100)...))(i) })
			timed(b, "replace_and_Search", func(i int) error {
				if err := c.Put(ctx, i*7919%n, values[i*7919%n*cols:][:cols]); err != nil {
					return err
				}
				return search(nil)(i)
			})
			timed(b, "Put", func(i int) error { return c.Put(ctx, n+i, values[i%n*cols:][:cols]) })
			require.NoError(b, c.Wait(ctx))
			timed(b, "Search_after_Puts", search(nil))
			timed(b, "Delete", func(i int) error { _, err := c.Delete(ctx, i*7919%n); return err })
		})
	}
}
