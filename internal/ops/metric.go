package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

var metricNames = []data.Metric{Euclidean: data.Euclidean, Cosine: data.Cosine, InnerProduct: data.InnerProduct, Manhattan: data.Manhattan}

// MetricOf checks the setting "Metric" against those allowed, or against all if none is listed.
func MetricOf(name data.Metric, allowed ...data.Metric) (Metric, error) {
	if len(allowed) == 0 {
		allowed = metricNames
	}
	name = cmp.Or(name, data.Euclidean)
	if err := setting.OneOf("Metric", name, allowed...); err != nil {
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
	// The square is within a few steps of the answer.
	limit := min(radius*radius, math.MaxFloat64)
	for math.Sqrt(limit) > radius {
		limit = math.Nextafter(limit, 0)
	}
	for next := limit; math.Sqrt(next) <= radius; next = math.Nextafter(next, math.Inf(1)) {
		limit = next
	}
	return limit
}

// Prepare writes a row as the keys take a query: in float64, and of unit length under the cosine. It
// reports false for a row that the cosine can give no direction.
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

// MayUnderflow reports whether rows of this precision can be too small for the keys.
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
