package ivf

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Rerank measures the candidates of checked queries, and fills found with the nearest. Every query has as many
// candidates, in any order and padded with -1. If the queries are the rows from firstOwn on, each is left out of its
// own result; for others firstOwn is -1.
func Rerank(ctx context.Context, rows matrix.Host, metric ops.Metric, queries matrix.Host, firstOwn int, candidates []int32, found ops.Neighbors) error {
	each := len(candidates) / queries.Rows
	return workers.New(ctx).Each(queries.Rows, each*rows.Cols, func(start, end int) {
		query, measured := make([]float64, rows.Cols), make([]ops.Ranked, 0, each)
		for i := start; i < end; i++ {
			isDirected := ops.Prepare(query, &queries, i, metric)
			measured = measured[:0]
			for _, candidate := range candidates[i*each:][:each] {
				switch row := int(candidate); {
				case row < 0 || firstOwn >= 0 && row == firstOwn+i:
				case rows.Float32:
					measured = append(measured, ops.Ranked{Row: row, Key: keyOf(metric, rows.Float32s[row*rows.Stride:][:rows.Cols], query, isDirected)})
				default:
					measured = append(measured, ops.Ranked{Row: row, Key: keyOf(metric, rows.Float64s[row*rows.Stride:][:rows.Cols], query, isDirected)})
				}
			}
			slices.SortFunc(measured, func(a, b ops.Ranked) int { return cmp.Or(cmp.Compare(a.Key, b.Key), a.Row-b.Row) })
			for j := range found.K {
				result := ops.Ranked{Row: -1, Key: math.Inf(1)}
				if j < len(measured) {
					result = measured[j]
				}
				found.Rows[i*found.K+j], found.Keys[i*found.K+j] = int32(result.Row), result.Key
			}
		}
	})
}

func keyOf[T matrix.Float](metric ops.Metric, x []T, query []float64, isDirected bool) float64 {
	switch metric {
	case ops.Euclidean:
		return simd.SquaredDistance(x, query)
	case ops.InnerProduct:
		return simd.NegatedProduct(x, query)
	}
	inverseNorm := simd.InverseNorm(x)
	if !isDirected || inverseNorm == 0 {
		return 1
	}
	return simd.ScaledSquaredDistance(x, inverseNorm, query) / 2
}
