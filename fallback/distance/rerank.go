package distance

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// ambiguousRow is a row whose scores did not prove which centre is nearest, and the nearest measured so far.
type ambiguousRow struct {
	i, row   int     // its index in the block, and in the matrix
	limit    float32 // no centre that scores above it can be the nearest
	center   int
	distance float64
}

func (f *CenterFilter[T]) measure(d *ambiguousRow, center int) {
	x := f.x.Row(d.row)
	if distance := simd.SquaredDistance(x, f.centers[center*len(x):]); distance < d.distance || distance == d.distance && center < d.center {
		d.center, d.distance = center, distance
	}
}

// rerank finds the nearest centres of a block's ambiguous rows, which are in order, by exact distances.
func (f *CenterFilter[T]) rerank(b *block, ambiguous []ambiguousRow) {
	for len(ambiguous) > 0 {
		tile, count, unresolved := ambiguous[0].i/f.TileRows*f.TileRows, 0, 0
		for ; count < len(ambiguous) && ambiguous[count].i < tile+f.TileRows; count++ {
			for lane := range f.Lanes {
				if !(f.Lane(b.state[ambiguous[count].i*f.StateSize():], lane).Second > ambiguous[count].limit) {
					unresolved++
				}
			}
		}
		if 2*unresolved >= f.Lanes { // measuring that many whole lanes would take longer than scoring the tile
			f.rescore(b, tile, ambiguous[:count])
		} else {
			for i := range count {
				f.searchLanes(b.state[ambiguous[i].i*f.StateSize():], &ambiguous[i])
			}
		}
		ambiguous = ambiguous[count:]
	}
}

// searchLanes measures each SIMD lane's best centre, if it scores within the limit. Where the lane's
// runner-up does too, its top-2 cannot say which others might, so all the lane's centres are measured.
func (f *CenterFilter[T]) searchLanes(state []float32, d *ambiguousRow) {
	for lane := range f.Lanes {
		if best := f.Lane(state, lane); !(best.Second > d.limit) {
			for j := lane; j < f.count; j += f.Lanes {
				f.measure(d, j)
			}
		} else if best.Least <= d.limit {
			f.measure(d, int(best.Center))
		}
	}
}

// rescore runs the GEMM on one tile again, and measures just the centres that score within each row's limit.
func (f *CenterFilter[T]) rescore(b *block, tile int, ambiguous []ambiguousRow) {
	for _, d := range ambiguous {
		b.limits[d.i] = d.limit
	}
	width, size := f.PanelCenters(), f.PanelSize(f.x.Cols)
	for first := 0; first < f.count; first += ops.MaxPool {
		end := min(first+ops.MaxPool, f.count)
		panels := f.panels[first/width*size : parallel.CeilDiv(end, width)*size]
		f.Within(simd.Tile{Rows: b.Quantized, First: tile, Panels: panels}, b.limits[tile:], b.flags, f.TileRows)
		for i := range ambiguous {
			for plane := range parallel.CeilDiv(end-first, 16) {
				for flags := b.flags[plane*f.TileRows+ambiguous[i].i-tile]; flags != 0; flags &= flags - 1 {
					if j := first + 16*plane + bits.TrailingZeros16(flags); j < end {
						f.measure(&ambiguous[i], j)
					}
				}
			}
		}
	}
}
