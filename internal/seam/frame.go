package seam

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/table"
)

// Frame is the coordinates that the distance filter works in: (x - Origin) x Scale, in which a
// typical row's largest coordinate is near 1. A poor frame makes the filter slow, never wrong.
type Frame struct {
	Origin []float64 // values from the data, so that they are exact in its precision
	Scale  float64   // a power of two
}

// FrameSample returns the rows that NewFrame wants from a matrix of this many.
func FrameSample(rows int) []int {
	sample := make([]int, min(rows, 31))
	for i := range sample {
		sample[i] = int((2*int64(i) + 1) * int64(rows) / int64(2*len(sample)))
	}
	return sample
}

// NewFrame takes medians over sampled rows, so that outliers do not cost the others their precision.
func NewFrame(sample []float64, cols int, single bool) Frame {
	rows := len(sample) / cols
	frame := Frame{Origin: make([]float64, cols), Scale: 1}
	column, extents := make([]float64, rows), make([]float64, rows)
	for col := range cols {
		for row := range column {
			column[row] = sample[row*cols+col]
		}
		frame.Origin[col] = median(column)
		for row := range extents {
			extents[row] = max(extents[row], math.Abs(sample[row*cols+col]-frame.Origin[col]))
		}
	}
	extents = slices.DeleteFunc(extents, func(e float64) bool { return e == 0 || !Usable(e) })
	if len(extents) > 0 {
		limit := 480
		if single {
			limit = 120
		}
		frame.Scale = math.Ldexp(1, max(-limit, min(-math.Ilogb(median(extents)), limit)))
	}
	return frame
}

// OriginAs returns the origin in the precision of the data.
func OriginAs[T table.Float](f Frame) []T {
	origin := make([]T, len(f.Origin))
	for col, v := range f.Origin {
		origin[col] = T(v)
	}
	return origin
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
