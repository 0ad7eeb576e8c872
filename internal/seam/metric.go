package seam

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
)

var metricNames = []data.Metric{Euclidean: data.Euclidean, Cosine: data.Cosine, InnerProduct: data.InnerProduct, Manhattan: data.Manhattan}

// MetricOf checks the setting "Metric" against those allowed, or against all if none is listed.
func MetricOf(name data.Metric, allowed ...data.Metric) (Metric, error) {
	if len(allowed) == 0 {
		allowed = metricNames
	}
	if name = cmp.Or(name, data.Euclidean); !slices.Contains(allowed, name) {
		return 0, &data.SettingError{Field: "Metric", Value: fmt.Sprintf("%q", name), Want: fmt.Sprintf("one of %q", allowed)}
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
