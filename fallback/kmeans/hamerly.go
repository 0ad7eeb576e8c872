package kmeans

import (
	"math"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// hamerly is the bounds of Hamerly (2010), which spare a row its search until the centres have moved
// far enough to change its label. Only the difference of the two bounds is kept, in the filter's scaled units.
type hamerly struct {
	margins []float32 // for each row, a lower bound on how much farther every other centre is than its own
	centers []float64 // for which the margins hold
	shrink  []float32 // for each cluster, an upper bound on what the last move took from its rows' margins
}

// moveTo records the centres' move, which costs a margin its own centre's shift plus the greatest shift
// of any other. scale is that of the filter's centring.
func (h *hamerly) moveTo(centers []float64, scale float64) {
	cols := len(centers) / len(h.shrink)
	var most, next float32
	for j := range h.shrink {
		moved := math.Sqrt(simd.SquaredDistance(h.centers[j*cols:][:cols], centers[j*cols:]))
		h.shrink[j] = float32(moved*scale*(1+0x1p-20) + distance.Tiny)
		most, next = max(most, h.shrink[j]), max(next, min(most, h.shrink[j]))
	}
	for j, own := range h.shrink {
		if own == most {
			h.shrink[j] += next
		} else {
			h.shrink[j] += most
		}
	}
	copy(h.centers, centers)
}

// stale shrinks the margins by the last move, and selects the rows whose margin is used up.
func (h *hamerly) stale(labels []int32) distance.RowSelector {
	return func(list []int32, start, end int) []int32 {
		list, count := list[:end-start], 0
		for i, label := range labels[start:end] {
			margin := h.margins[start+i]*(1-0x1p-22) - h.shrink[label] // the factor covers float32 round-off
			h.margins[start+i], list[count] = margin, int32(start+i)
			count += int(math.Float32bits(margin) >> 31) // by its sign, with no branch to mispredict
		}
		return list[:count]
	}
}
