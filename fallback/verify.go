package fallback

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// doubt is a row of a block whose scores did not prove its label, and the nearest centre measured so far.
type doubt struct {
	i, row   int
	limit    float32 // no centre that scores above it can be the nearest
	center   int
	distance float64
}

func (f *filter[T]) measure(d *doubt, center int) {
	x := f.rows.row(d.row)
	if distance := simd.SquaredDistance(x, f.centers[center*len(x):]); distance < d.distance || distance == d.distance && center < d.center {
		d.center, d.distance = center, distance
	}
}

// verify finds the nearest centres of a block's doubts, which are in order.
func (f *filter[T]) verify(b *block, doubts []doubt) {
	for len(doubts) > 0 {
		tile, count, crowded := doubts[0].i/f.TileRows*f.TileRows, 0, 0
		for ; count < len(doubts) && doubts[count].i < tile+f.TileRows; count++ {
			for lane := range f.Lanes {
				if !(f.Lane(b.state[doubts[count].i*f.StateSize():], lane).Second > doubts[count].limit) {
					crowded++
				}
			}
		}
		if 2*crowded >= f.Lanes { // measuring that many whole lanes would take longer than scoring the tile
			f.scoreAgain(b, tile, doubts[:count])
		} else {
			for i := range count {
				f.searchLanes(b.state[doubts[i].i*f.StateSize():], &doubts[i])
			}
		}
		doubts = doubts[count:]
	}
}

// searchLanes measures each lane's leader that is within the limit. Where its runner-up is too, the state no
// longer says who else may be, so the whole lane is measured.
func (f *filter[T]) searchLanes(state []float32, d *doubt) {
	for lane := range f.Lanes {
		if lead := f.Lane(state, lane); !(lead.Second > d.limit) {
			for j := lane; j < f.count; j += f.Lanes {
				f.measure(d, j)
			}
		} else if lead.Least <= d.limit {
			f.measure(d, int(lead.Center))
		}
	}
}

// scoreAgain measures just the centres that are within each limit.
func (f *filter[T]) scoreAgain(b *block, tile int, doubts []doubt) {
	for _, d := range doubts {
		b.limits[d.i] = d.limit
	}
	width, size := f.PanelCenters(), f.PanelSize(f.rows.Cols)
	for first := 0; first < f.count; first += ops.MaxPool {
		end := min(first+ops.MaxPool, f.count)
		panels := f.panels[first/width*size : parallel.CeilDiv(end, width)*size]
		f.Within(simd.Tile{Rows: b.Rounded, First: tile, Panels: panels}, b.limits[tile:], b.flags, f.TileRows)
		for i := range doubts {
			for plane := range parallel.CeilDiv(end-first, 16) {
				for flags := b.flags[plane*f.TileRows+doubts[i].i-tile]; flags != 0; flags &= flags - 1 {
					if j := first + 16*plane + bits.TrailingZeros16(flags); j < end {
						f.measure(&doubts[i], j)
					}
				}
			}
		}
	}
}
