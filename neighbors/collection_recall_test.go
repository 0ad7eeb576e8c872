package neighbors_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/neighbors"
	"github.com/gpuaccel/gpuaccel/neighbors/internal/collection"
)

// recallAgainst returns the share of an exact collection's hits that an approximate one matches.
func recallAgainst(ctx context.Context, t *testing.T, exact, approximate *neighbors.Collection[int], queries *data.Matrix, filter *neighbors.Filter[int]) float64 {
	t.Helper()
	want, err := exact.SearchBatch(ctx, queries, 0, filter)
	require.NoError(t, err)
	got, err := approximate.SearchBatch(ctx, queries, 0, filter)
	require.NoError(t, err)
	found, k := 0, len(want[0])
	require.Equal(t, 10, k)
	for i := range want {
		require.Len(t, got[i], k)
		for _, hit := range got[i] {
			if slices.Contains(want[i], hit) {
				found++
			}
		}
	}
	return float64(found) / float64(k*len(want))
}

func TestACollectionsRecallHoldsUnderFiltersDriftAndReplacement(t *testing.T) {
	gputest.RequireThorough(t)
	const recall, cols, topics = 0.9, 24, 40
	ctx, n, all := gputest.CPU(t), 10_000, []neighbors.NearestNeighbors{{Metric: data.Cosine}}
	if gputest.Long() {
		n, all = 100_000, []neighbors.NearestNeighbors{{}, {Metric: data.Cosine, Compress: true}, {Metric: data.InnerProduct}}
	}
	defer func(usual collection.Sizes) { collection.Limits = usual }(collection.Limits)
	collection.Limits.ApproximateRows = n / 2
	// Drift moves the rows, and turns them into other directions.
	drifted := func(seed uint64, rows, drift int) []float32 {
		values := recalltest.Embeddings(seed, rows, cols, 8, topics).Float32s
		for row := range slices.Chunk(values, cols) {
			slices.Reverse(row[:8*drift])
			row[0] += 40 * float32(drift)
		}
		return values
	}
	for _, settings := range all {
		t.Run(fmt.Sprint(settings), func(t *testing.T) {
			settings.NNeighbors = 10
			exact := newMirrored[int](ctx, t, neighbors.NearestNeighbors{NNeighbors: 10, Metric: settings.Metric}, cols).Collection
			settings.Recall = recall
			c := newMirrored[int](ctx, t, settings, cols).Collection
			put := func(first int, values []float32) {
				for _, each := range []*neighbors.Collection[int]{exact, c} {
					require.NoError(t, each.PutBatch(ctx, count(first, len(values)/cols), matrix(t, cols, values...)))
				}
			}
			check := func(what string, queries []float32, filter *neighbors.Filter[int]) float64 {
				got := recallAgainst(ctx, t, exact, c, matrix(t, cols, queries...), filter)
				t.Logf("%s: %.3f", what, got)
				assert.GreaterOrEqual(t, got, recall-0.01, what)
				return got
			}

			queries := drifted(99, 1000, 0)
			put(0, drifted(1, n, 0))
			assert.Less(t, check("at first", queries, nil), 1.0, "the search is exact")
			for what, allows := range map[string]func(id int) bool{
				"half at random": func(id int) bool { return id/topics%2 == 0 },
				"1% at random":   func(id int) bool { return id%101 == 0 },
				"ten vectors":    func(id int) bool { return id%(n/10) == 7 },
				"most topics":    func(id int) bool { return id%topics >= 8 },
				"one topic":      func(id int) bool { return id%topics == 0 },
			} {
				check(what, queries, neighbors.FilterFunc(allows))
			}

			gone := slices.DeleteFunc(count(0, n), func(id int) bool { return id%topics >= 4 })
			for _, each := range []*neighbors.Collection[int]{exact, c} {
				_, err := each.Delete(ctx, gone...)
				require.NoError(t, err)
			}
			check("with whole topics deleted", queries, nil)

			for drift := 1; drift <= 3; drift++ {
				put((drift-1)*3*n/10, drifted(uint64(1+drift), 3*n/10, drift))
				check("during a merge", drifted(99, 1000, drift), nil)
			}
			require.NoError(t, c.Wait(ctx))
			check("with most replaced, near the newest", drifted(99, 1000, 3), nil)
			check("with most replaced, near any", slices.Concat(drifted(96, 100, 0), drifted(97, 300, 1), drifted(98, 300, 2), drifted(99, 300, 3)), nil)
			assert.Less(t, c.MeasuredRecall(), 1.0)
		})
	}
}
