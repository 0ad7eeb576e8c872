// Package testsearch answers searches from the definitions of the keys, for tests to compare with.
package testsearch

import (
	"cmp"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/simd"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// Keys returns each query's key to each row.
func Keys(rows, queries table.Host, metric seam.Metric) [][]float64 {
	keys := make([][]float64, queries.Rows)
	for row := range rows.Rows {
		x := rows.Gather([]int{row})
		for i := range keys {
			keys[i] = append(keys[i], key(x, queries.Gather([]int{i}), metric))
		}
	}
	return keys
}

func key(x, q []float64, metric seam.Metric) float64 {
	switch metric {
	case seam.Euclidean:
		return simd.SquaredDistance(x, q)
	case seam.InnerProduct:
		return 0 - simd.Dot(x, nil, q)
	case seam.Manhattan:
		return simd.AbsoluteDistance(x, q)
	}
	scale := simd.InverseNorm(x)
	if !seam.PrepareRow(q, q, seam.Cosine) || scale == 0 {
		return 1
	}
	return simd.ScaledSquaredDistance(x, scale, q) / 2
}

// Find lists up to k rows whose key is at most limit for each query. Own queries leave themselves out.
func Find(keys [][]float64, own bool, k int, limit float64) (found seam.Neighborhoods) {
	for query, keys := range keys {
		var rows []int32
		for row, key := range keys {
			if key <= limit && (!own || row != query) {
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
