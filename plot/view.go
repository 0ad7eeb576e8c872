package plot

import (
	"math"
	"slices"
)

// view is the part of the plane that is drawn.
type view struct {
	low, high [2]float64
	outliers  int
}

const (
	outlierTail     = 0.01 // the share of the points, at each end of an axis, that may be left out
	outlierDistance = 1    // how far beyond the rest they must lie, in multiples of the range of the rest
)

func viewOf(points []float64, keepOutliers bool) view {
	var v view
	values := make([]float64, len(points)/2)
	for axis := range 2 {
		for i := range values {
			values[i] = points[2*i+axis]
		}
		slices.Sort(values)
		kept := values
		if tail := int(math.Ceil(outlierTail * float64(len(values)))); !keepOutliers && len(values) >= 20 {
			low, high := values[tail], values[len(values)-1-tail]
			if reach := outlierDistance * (high - low); reach > 0 {
				first, _ := slices.BinarySearch(values, low-reach)
				end, _ := slices.BinarySearch(values, math.Nextafter(high+reach, math.Inf(1)))
				kept = values[first:end]
			}
		}
		low, high := kept[0], kept[len(kept)-1]
		pad := max(0.03*(high-low), 1e-12*max(-low, high), 1e-300)
		if low == high {
			pad = max(pad, 1)
		}
		v.low[axis], v.high[axis] = low-pad, high+pad
	}
	for i := range values {
		if _, _, inside := v.place(points[2*i], points[2*i+1]); !inside {
			v.outliers++
		}
	}
	return v
}

// place returns where a point lies, from 0 to 1 if it is inside.
func (v *view) place(x, y float64) (across, up float64, inside bool) {
	across, up = (x-v.low[0])/(v.high[0]-v.low[0]), (y-v.low[1])/(v.high[1]-v.low[1])
	return across, up, across >= 0 && across <= 1 && up >= 0 && up <= 1
}
