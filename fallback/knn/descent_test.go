package knn

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
)

var descentMetrics = []ops.Metric{ops.Euclidean, ops.Cosine, ops.Manhattan}

// descendAndSearch returns the approximate neighbours, and then this many exact ones.
func descendAndSearch(t *testing.T, h matrix.Host, metric ops.Metric, workers, k, exactK int) (got, want ops.Neighbors) {
	previous := runtime.GOMAXPROCS(workers)
	got, err := Descend(t.Context(), h, metric, k, 7, func(int, int) {})
	runtime.GOMAXPROCS(previous)
	require.NoError(t, err)
	exact, err := Open(t.Context(), matrix.OnHost(h), metric)
	require.NoError(t, err)
	want, err = exact.Nearest(nil, exactK)
	require.NoError(t, err)
	return got, want
}

func TestDescentFindsNearlyAllNeighborsWithAnyWorkers(t *testing.T) {
	const n, cols, k = 2500, 13, 10
	random, values := rand.New(rand.NewPCG(1, 1)), make([]float32, n*cols)
	for i := range values {
		values[i] = 65536 + float32(random.NormFloat64())
	}
	h := matrix.HostOf(n, cols, cols, values)
	for _, metric := range descentMetrics {
		got, want := descendAndSearch(t, h, metric, 1, k, k)
		hits := 0
		for i, row := range want.Rows {
			if slices.Contains(got.Rows[i/k*k:][:k], row) {
				hits++
			}
		}
		assert.GreaterOrEqual(t, float64(hits)/(n*k), 0.97, "%s: recall", metric.Name())
		again, _ := descendAndSearch(t, h, metric, 8, k, 1)
		assert.Equal(t, got, again, "%s: 8 workers against one", metric.Name())
	}
}

func TestDescentListsDistinctOtherRowsInOrderOfExactKeys(outer *testing.T) {
	gputest.Check(outer, 60, func(t *rapid.T) {
		rows, k := testrows.Hostile(t, 150), rapid.IntRange(1, 20).Draw(t, "k")
		for len(rows) <= descentSize(k) {
			rows = append(rows, rows...)
		}
		n, cols := len(rows), len(rows[0])
		got, all := descendAndSearch(outer, matrix.HostOf(n, cols, cols, slices.Concat(rows...)), rapid.SampledFrom(descentMetrics).Draw(t, "metric"), 2, k, n-1)
		for i := range n {
			last := -1
			for j := i * k; j < (i+1)*k; j++ {
				place := slices.Index(all.Rows[i*(n-1):][:n-1], got.Rows[j])
				if place <= last || all.Keys[i*(n-1)+place] != got.Keys[j] {
					t.Fatalf("row %d has the neighbours %v at %v", i, got.Rows[i*k:][:k], got.Keys[i*k:][:k])
				}
				last = place
			}
		}
	})
}
