package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// Metric is how rows are compared. Searches order rows by its key, a stand-in for the distance that rises
// with it (what scikit-learn calls the reduced distance). Keys are symmetric, and the same bits on every back end.
type Metric int

// The metrics, and their keys for a row x and a query q.
const (
	Euclidean Metric = iota // simd.SquaredDistance(x, q)
	// Cosine is simd.ScaledSquaredDistance(x, InverseNorm(x), q InverseNorm(q)) / 2, which is
	// 1 - cos without the cancellation; or 1, if either inverse norm is zero.
	Cosine
	InnerProduct // 0 - simd.Dot(x, nil, q)
	Manhattan    // simd.AbsoluteDistance(x, q)
)

var metricNames = []data.Metric{Euclidean: data.Euclidean, Cosine: data.Cosine, InnerProduct: data.InnerProduct, Manhattan: data.Manhattan}

// MetricOf checks the setting "Metric" against those allowed, or against all if none is listed.
func MetricOf(name data.Metric, allowed ...data.Metric) (Metric, error) {
	if len(allowed) == 0 {
		allowed = metricNames
	}
	name = cmp.Or(name, data.Euclidean)
	if err := valid.OneOf("Metric", name, allowed...); err != nil {
		return 0, err
	}
	return Metric(slices.Index(metricNames, name)), nil
}

// Name returns the setting that selects the metric.
func (m Metric) Name() data.Metric { return metricNames[m] }

// Distance returns the distance that a key stands for.
func (m Metric) Distance(key float64) float64 {
	if m == Euclidean {
		return math.Sqrt(key)
	}
	return key
}

// Limit returns the greatest key whose Distance is at most radius, which is not NaN.
func (m Metric) Limit(radius float64) float64 {
	if m != Euclidean || radius < 0 || math.IsInf(radius, 1) {
		return radius
	}
	// The square is within a few ulps of the answer.
	limit := min(radius*radius, math.MaxFloat64)
	for math.Sqrt(limit) > radius {
		limit = math.Nextafter(limit, 0)
	}
	for next := limit; math.Sqrt(next) <= radius; next = math.Nextafter(next, math.Inf(1)) {
		limit = next
	}
	return limit
}

// Prepare converts a row to the form that keys take a query in: float64, and of unit length under the cosine.
// It reports false for a row whose norm is zero under the cosine, and which so has no direction.
func Prepare(to []float64, h *matrix.Host, row int, metric Metric) bool {
	if h.Float32 {
		return PrepareRow(to, h.Float32s[row*h.Stride:][:h.Cols], metric)
	}
	return PrepareRow(to, h.Float64s[row*h.Stride:][:h.Cols], metric)
}

// PrepareRow is Prepare for a slice.
func PrepareRow[T matrix.Float](to []float64, x []T, metric Metric) bool {
	scale := 1.0
	if metric == Cosine {
		scale = simd.InverseNorm(x)
	}
	for col, v := range x {
		to[col] = float64(v) * scale
	}
	return scale != 0
}

// MayUnderflow reports whether values of this precision can be so small that their keys round to zero.
func (m Metric) MayUnderflow(shape matrix.Shape) bool {
	return !shape.Float32 && (m == Euclidean || m == InnerProduct)
}

// CheckScale refuses rows whose keys would all round to zero. It reads no further than the first value
// of ordinary size.
func (m Metric) CheckScale(h matrix.Host) error {
	var found valid.Magnitudes
	for row := 0; row < h.Rows && m.MayUnderflow(h.Shape) && !valid.Squarable(found.Greatest); row++ {
		for col := range h.Cols {
			found.Greatest = max(found.Greatest, math.Abs(h.At(row, col)))
		}
	}
	return found.CheckFit()
}
