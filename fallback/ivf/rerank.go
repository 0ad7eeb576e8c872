package ivf

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/num/sq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Rerank measures the candidates of checked queries, and fills found with the nearest. Every query has as many
// candidates, in any order and padded with -1. If the queries are the rows from firstOwn on, each is left out of its
// own result; for others firstOwn is -1.
func Rerank(ctx context.Context, rows matrix.Host, metric ops.Metric, queries matrix.Host, firstOwn int, candidates []int32, found ops.Neighbors) error {
	each := len(candidates) / queries.Rows
	return workers.New(ctx).Each(queries.Rows, each*rows.Cols, func(start, end int) {
		var r reranker
		for i := start; i < end; i++ {
			own := -1
			if firstOwn >= 0 {
				own = firstOwn + i
			}
			r.measure(&rows, metric, &queries, i, own, candidates[i*each:][:each], found)
		}
	})
}

// rowsAhead is how early a listed row is prefetched, since the processor cannot predict it.
const rowsAhead = 4

func prefetchRow(h *matrix.Host, row int32) {
	switch {
	case row < 0:
	case h.Float32:
		sq.Prefetch(h.Float32s[int(row)*h.Stride:][:h.Cols])
	default:
		sq.Prefetch(h.Float64s[int(row)*h.Stride:][:h.Cols])
	}
}

// reranker is the scratch memory for measuring candidates.
type reranker struct{ query []float64 }

// measure fills one query's part of found. It passes over the row own.
func (r *reranker) measure(rows *matrix.Host, metric ops.Metric, queries *matrix.Host, query, own int, candidates []int32, found ops.Neighbors) {
	for _, row := range candidates[:min(rowsAhead, len(candidates))] {
		prefetchRow(rows, row)
	}
	r.query = hostmemory.Resize(r.query, rows.Cols)
	isDirected := ops.Prepare(r.query, queries, query, metric)
	best := ranking{rows: found.Rows[query*found.K:][:found.K], keys: found.Keys[query*found.K:][:found.K]}
	for i, row := range candidates {
		if i+rowsAhead < len(candidates) {
			prefetchRow(rows, candidates[i+rowsAhead])
		}
		switch at := int(row) * rows.Stride; {
		case row < 0 || int(row) == own:
		case rows.Float32:
			best.insert(row, keyOf(metric, rows.Float32s[at:][:rows.Cols], r.query, isDirected))
		default:
			best.insert(row, keyOf(metric, rows.Float64s[at:][:rows.Cols], r.query, isDirected))
		}
	}
	for i := best.count; i < found.K; i++ {
		best.rows[i], best.keys[i] = -1, math.Inf(1)
	}
}

// ranking is the nearest rows so far, by key and then row.
type ranking struct {
	rows  []int32
	keys  []float64
	count int
}

// insert is a step of insertion sort. It looks for the place in long strides first.
func (r *ranking) insert(row int32, key float64) {
	at := r.count
	for _, stride := range [...]int{16, 1} {
		for at >= stride && (key < r.keys[at-stride] || key == r.keys[at-stride] && row < r.rows[at-stride]) {
			at -= stride
		}
	}
	if at == len(r.rows) {
		return
	}
	r.count = min(r.count+1, len(r.rows))
	copy(r.rows[at+1:r.count], r.rows[at:])
	copy(r.keys[at+1:r.count], r.keys[at:])
	r.rows[at], r.keys[at] = row, key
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
