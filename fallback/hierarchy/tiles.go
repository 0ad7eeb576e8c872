package hierarchy

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

const tileClusters = simd.ScreenCols

// box is a bounding box in the lead columns.
type box struct{ low, high [ops.MaxLeadColumns]float64 }

func boxOf(point []float64, leads []int) (b box) {
	for i, col := range leads {
		b.low[i], b.high[i] = point[col], point[col]
	}
	return b
}

func (b *box) widen(other *box) {
	for i := range b.low {
		b.low[i], b.high[i] = min(b.low[i], other.low[i]), max(b.high[i], other.high[i])
	}
}

func (b *box) squaredGap(other *box) (sum float64) {
	for i := range b.low {
		if gap := b.low[i] - other.high[i]; gap > 0 {
			sum += gap * gap
		} else if gap := other.low[i] - b.high[i]; gap > 0 {
			sum += gap * gap
		}
	}
	return sum
}

// tile is consecutive live clusters. Their centroids are kept in float32 as residuals from one of them, so the filter's error
// is in proportion to the tile's own extent.
type tile struct {
	box
	weight  float64 // the greatest of its clusters'
	scale   float64 // of the residuals: a power of two
	slots   []int32
	weights [tileClusters]float64
	origin  []float64
	operand []float32 // the right one of a simd.Screen. Its steps are -2 x the residual, its squared length, and 1
}

// center writes a cluster's rounded centroid.
func center(to []float64, c *ops.Centroids, slot int32) {
	anchor, offset := c.Row(slot)
	for col, origin := range c.Origin {
		to[col] = (anchor[col] - origin) + offset[col]
	}
}

// pack fills the tile from its slots. centers is scratch for a row of each.
func (t *tile) pack(c *ops.Centroids, centers []float64) {
	center(t.origin, c, t.slots[len(t.slots)/2])
	t.box, t.weight = boxOf(t.origin, c.Leads), 0
	greatest := ops.CentroidMargin(0)
	for i, slot := range t.slots {
		x := centers[i*c.Cols:][:c.Cols]
		center(x, c, slot)
		point := boxOf(x, c.Leads)
		t.widen(&point)
		t.weights[i] = c.Weight(slot)
		t.weight, greatest = max(t.weight, t.weights[i]), max(greatest, simd.SquaredDistance(x, t.origin))
	}
	t.scale = math.Ldexp(1, -math.Ilogb(greatest)/2)
	for i := range t.slots {
		column, squared := t.operand[i/simd.ScreenStrip*simd.ScreenStrip*(c.Cols+3)+i%simd.ScreenStrip:], 0.0
		for col, v := range centers[i*c.Cols:][:c.Cols] {
			residual := (v - t.origin[col]) * t.scale
			column[col*simd.ScreenStrip], squared = float32(-2*residual), squared+residual*residual
		}
		for step, v := range [...]float64{squared * shrink(c.Cols), 1, t.weights[i]} {
			column[(c.Cols+step)*simd.ScreenStrip] = float32(v)
		}
	}
}

// shrink multiplies both squared lengths in |x|^2 + |c|^2 - 2 x.c, which makes its value in float32 a lower bound. Each
// term's rounding is within 2^-24 of a partial sum, which is at most twice the squared lengths.
func shrink(cols int) float64 { return 1 - float64(cols+8)*0x1p-23 }

// left writes a query's row of the left operand, but for the limits.
func (t *tile) left(to []float32, x []float64) {
	const underflow, overflow = 0x1p-100, 0x1p100
	origin, residuals, scale := t.origin[:len(x)], to[:len(x)], t.scale
	for col, v := range x {
		residuals[col] = float32((v - origin[col]) * scale)
	}
	squared := simd.SquaredDistance(x, origin) * scale * scale
	if squared > overflow {
		squared = math.NaN() // which proves nothing
	}
	to[len(x)], to[len(x)+1] = 1, float32(squared*shrink(len(x))-underflow)
}
