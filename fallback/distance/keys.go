package distance

import (
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Keys evaluates the exact keys (see ops.Metric) between queries and the rows of a matrix.
type Keys struct {
	Host         matrix.Host
	Metric       ops.Metric
	InverseNorms []float64 // of each row, for the cosine
}

// Query is one query. The caller fills in its exported fields with ops.Prepare.
type Query struct {
	Values   []float64
	Directed bool // false for a zero vector under the cosine

	// Set by [Panels.Quantize].
	bounds                 rowBounds
	inverseNorm, originKey float64 // for the inner product
}

// Key returns the key between a query and a row.
func (k *Keys) Key(q *Query, row int) float64 {
	h := &k.Host
	if h.Float32 {
		return keyOf(k, q, row, h.Float32s[row*h.Stride:][:h.Cols])
	}
	return keyOf(k, q, row, h.Float64s[row*h.Stride:][:h.Cols])
}

func keyOf[T matrix.Float](k *Keys, q *Query, row int, x []T) float64 {
	switch {
	case k.Metric == ops.Euclidean:
		return simd.SquaredDistance(x, q.Values)
	case k.Metric == ops.Manhattan:
		return simd.AbsoluteDistance(x, q.Values)
	case k.Metric == ops.InnerProduct:
		return simd.NegatedProduct(x, q.Values)
	case !q.Directed || k.InverseNorms[row] == 0:
		return 1
	default:
		return simd.ScaledSquaredDistance(x, k.InverseNorms[row], q.Values) / 2
	}
}
