// Package testsearch is a brute-force neighbour search, for tests to compare with. It works on keys, the
// values by which a metric ranks rows: for the Euclidean metric, the squared distance.
package testsearch

import (
	"cmp"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Keys returns the key of every pair, as queries.Rows x rows.Rows.
func Keys(rows, queries matrix.Host, metric ops.Metric) [][]float64 {
	keys := make([][]float64, queries.Rows)
	for row := range rows.Rows {
		x := rows.Gather([]int{row})
		for i := range keys {
			keys[i] = append(keys[i], key(x, queries.Gather([]int{i}), metric))
		}
	}
	return keys
}

func key(x, q []float64, metric ops.Metric) float64 {
	switch metric {
	case ops.Euclidean:
		return simd.SquaredDistance(x, q)
	case ops.InnerProduct:
		return 0 - simd.Dot(x, nil, q)
	case ops.Manhattan:
		return simd.AbsoluteDistance(x, q)
	}
	scale := simd.InverseNorm(x)
	if !ops.PrepareRow(q, q, ops.Cosine) || scale == 0 {
		return 1
	}
	return simd.ScaledSquaredDistance(x, scale, q) / 2
}

// Find lists, for each query, the k nearest rows whose key is at most limit, with ties to the lower index.
// With excludeSelf the queries are the rows themselves, and none is its own neighbour.
func Find(keys [][]float64, excludeSelf bool, k int, limit float64) (found ops.Neighborhoods) {
	for query, keys := range keys {
		var rows []int32
		for row, key := range keys {
			if key <= limit && (!excludeSelf || row != query) {
				rows = append(rows, int32(row))
			}
		}
		slices.SortStableFunc(rows, func(a, b int32) int { return cmp.Compare(keys[a], keys[b]) })
		for _, row := range rows[:min(k, len(rows))] {
			found.Rows, found.Keys = append(found.Rows, row), append(found.Keys, keys[row])
		}
		found.Ends = append(found.Ends, len(found.Rows))
	}
	return found
}
