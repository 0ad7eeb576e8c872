package fallback

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// gaps spares a row its search while the centres have not moved far enough to change its label: Hamerly's
// bounds, kept as their difference alone.
type gaps struct {
	left    []float32 // for each row, at most how much farther than its centre every other is
	centers []float64 // that this holds for
	closing []float32 // for each cluster, at least what their last move took from a gap
}

// follow notes that the centres have moved. scale is the frame's.
func (g *gaps) follow(centers []float64, scale float64) {
	cols := len(centers) / len(g.closing)
	var most, next float32
	for j := range g.closing {
		moved := math.Sqrt(simd.SquaredDistance(g.centers[j*cols:][:cols], centers[j*cols:]))
		g.closing[j] = float32(moved*scale*(1+0x1p-20) + tinyDistance)
		most, next = max(most, g.closing[j]), max(next, min(most, g.closing[j]))
	}
	for j, own := range g.closing {
		if own == most {
			g.closing[j] += next
		} else {
			g.closing[j] += most
		}
	}
	copy(g.centers, centers)
}

// closed narrows the gaps by the last move, and chooses the rows that have none left.
func (g *gaps) closed(labels []int32) rowChoice {
	return func(list []int32, start, end int) []int32 {
		list, count := list[:end-start], 0
		for i, label := range labels[start:end] {
			gap := g.left[start+i]*(1-0x1p-22) - g.closing[label] // the factor outweighs round-off
			g.left[start+i], list[count] = gap, int32(start+i)
			count += int(math.Float32bits(gap) >> 31) // by its sign, with no branch to mispredict
		}
		return list[:count]
	}
}
