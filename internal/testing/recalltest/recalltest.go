// Package recalltest has rows for approximate search to be tested on, and measures its recall.
package recalltest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// SmallBuilds lets a few hundred rows get an inverted file until the test ends, so that the stand-in driver can build one.
// Its recall is measured only roughly. The test must not run in parallel with others.
func SmallBuilds(t testing.TB) {
	usual := ivf.Limits
	ivf.Limits = ivf.Sizes{Rows: 256, ListRows: 16, Queries: 16}
	t.Cleanup(func() { ivf.Limits = usual })
}

// SmallGraphs makes every k-NN graph that can come from an inverted file do so, until the test ends.
func SmallGraphs(t testing.TB) {
	usual := ivf.MinGraphWork
	ivf.MinGraphWork = 0
	t.Cleanup(func() { ivf.MinGraphWork = usual })
}

// Embeddings returns float32 rows near a space of few dimensions, in overlapping topics. Rows of any seed come from one
// distribution. Row r has topic r modulo topics.
func Embeddings(seed uint64, rows, cols, dimensions, topics int) matrix.Host {
	normals := func(random *rand.Rand, n int) []float32 {
		values := make([]float32, n)
		for i := range values {
			values[i] = float32(random.NormFloat64())
		}
		return values
	}
	shared, random := rand.New(rand.NewPCG(0, 1)), rand.New(rand.NewPCG(seed, 2))
	basis, centers := normals(shared, dimensions*cols), normals(shared, topics*dimensions)
	values := normals(random, rows*cols)
	for row := range rows {
		own := values[row*cols:][:cols]
		for i, v := range normals(random, dimensions) {
			for col, b := range basis[i*cols:][:cols] {
				own[col] += 8 * (v + 2*centers[row%topics*dimensions+i]) * b
			}
		}
	}
	return matrix.HostOf(rows, cols, cols, values)
}

// Recall returns the share of results that are as near as the exact ones, of which there may be more for each query.
func Recall(exact, found ops.Neighbors) float64 {
	hits, query := 0, 0
	for keys := range slices.Chunk(found.Keys, found.K) {
		for _, key := range keys {
			if key <= exact.Keys[query*exact.K+found.K-1] {
				hits++
			}
		}
		query++
	}
	return float64(hits) / float64(len(found.Keys))
}
