package fallback

import (
	"math"
	"math/bits"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/parallel"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/simd"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// filter is the distance engine on the CPU. It ranks centres by the float32 score |c|^2/2 - x.c,
// and evaluates exactly only those that the score's error bound cannot rule out.
//
// A score is off by at most g (|x| + |c|)^2 / 2, for g = (cols + 8) / 2^24. A centre that matters is
// no farther from x than some distance r, so |c| <= |x| + r, and the error is under g (4 |x|^2 + r^2).
// The margins below are built on that, with room for their own rounding.
type filter[T table.Float] struct {
	*simd.Filter
	rows      *rows[T]
	frame     seam.Frame
	origin    []T
	roundoff  float32 // g
	stride    int     // of a block's rows; padded so that they fall in different cache sets
	blockRows int
	scratch   []*block

	centers []float64
	panels  []float32
}

const (
	blockBytes = 192 << 10 // of reframed rows, which stay in the L2 cache
	slabBytes  = 192 << 10 // of panels, which stay there beside them

	// Centres with a squared norm past maxCenterNorm are left out of the panels, where they could
	// overflow. None of them can matter to a row whose norm and limit are under maxRowNorm.
	maxCenterNorm = 1e30
	maxRowNorm    = 1e28
	maxRoundoff   = 1.0 / 32
	underflow     = 1e-30
)

// block is one worker's rows in the filter's frame, and what the kernel says of them.
type block struct {
	values, norms, state, limits []float32
	lanes                        []uint32
	flags                        []uint16
}

// filterFor returns the rows' filter, set to these centres.
func (r *rows[T]) filterFor(centers []float64) *filter[T] {
	if r.filter == nil {
		f := &filter[T]{Filter: r.kernel, rows: r, scratch: make([]*block, r.workers)}
		f.frame, f.origin = r.frame(), seam.OriginAs[T](r.frame())
		f.roundoff = float32(r.Cols+8) / (1 << 24)
		f.stride = (parallel.CeilDiv(r.Cols, 16) | 1) * 16
		f.blockRows = parallel.RoundUp(min(max(blockBytes/4/f.stride, 1), 96, r.Rows), f.TileRows)
		r.filter = f
	}
	r.filter.pack(centers)
	return r.filter
}

func (f *filter[T]) pack(centers []float64) {
	cols, width := f.rows.Cols, f.PanelCenters()
	count := len(centers) / cols
	size := parallel.CeilDiv(count, width) * f.PanelSize(cols)
	f.centers, f.panels = centers, slices.Grow(f.panels[:0], size)[:size]
	framed := make([]float32, cols)
	for j := range parallel.RoundUp(count, width) {
		norm := float32(math.Inf(1))
		if j < count {
			norm = simd.Reframe(framed, centers[j*cols:][:cols], f.frame.Origin, f.frame.Scale)
		}
		slot := f.panels[j/width*f.PanelSize(cols)+j%width:]
		if slot[0] = norm / 2; !(norm < maxCenterNorm) {
			slot[0] = math.MaxFloat32
			clear(framed)
		}
		for col, v := range framed {
			slot[(col+1)*width] = -v
		}
	}
}

// eachBlock reframes the rows a block at a time, in parallel.
func (f *filter[T]) eachBlock(visit func(worker, first int, b *block, count int)) error {
	const taskOperations = 1 << 21
	r := f.rows
	blocks := max(1, min(taskOperations/len(f.panels)/f.blockRows, 16))
	return parallel.Blocks(r.ctx, r.workers, r.Rows, blocks*f.blockRows, func(worker, start, end int) {
		b := f.blockOf(worker)
		for first := start; first < end; first += f.blockRows {
			count := min(f.blockRows, end-first)
			for i := range count {
				b.norms[i] = simd.Reframe(b.values[i*f.stride:], r.row(first+i), f.origin, T(f.frame.Scale))
			}
			visit(worker, first, b, count)
		}
	})
}

func (f *filter[T]) blockOf(worker int) *block {
	if f.scratch[worker] == nil {
		n := f.blockRows
		f.scratch[worker] = &block{
			values: make([]float32, n*f.stride), norms: make([]float32, n), limits: make([]float32, n),
			state: slices.Repeat([]float32{float32(math.Inf(1))}, n*f.StateSize()),
			lanes: make([]uint32, n), flags: make([]uint16, n*seam.MaxPool/16),
		}
	}
	return f.scratch[worker]
}

func (f *filter[T]) tile(b *block, row int, panels []float32) simd.Tile {
	return simd.Tile{Rows: b.values[row*f.stride:], Stride: f.stride, Cols: f.rows.Cols, Panels: panels}
}

// trusts reports whether the error bound holds for a row of the block.
func (f *filter[T]) trusts(b *block, i int) bool {
	return b.norms[i] < maxRowNorm && b.limits[i] < maxRowNorm && f.roundoff < maxRoundoff
}

// nearest calls found with each row's nearest centre, from several workers at once.
func (f *filter[T]) nearest(found func(worker, row, center int)) error {
	panelSize := f.PanelSize(f.rows.Cols)
	slab := max(1, slabBytes/4/panelSize) * panelSize
	// Both the least score and the true winner's can be off, with r^2 = |x|^2 + 2 score.
	margin := simd.Margin{PerNorm: 12 * f.roundoff, PerScore: 1 + 6*f.roundoff, Floor: underflow}
	return f.eachBlock(func(worker, first int, b *block, count int) {
		padded := parallel.RoundUp(count, f.TileRows)
		for offset := 0; offset < len(f.panels) && f.rows.ctx.Err() == nil; offset += slab {
			panels := f.panels[offset:min(offset+slab, len(f.panels))]
			for i := 0; i < padded; i += f.TileRows {
				f.Track(f.tile(b, i, panels), offset/panelSize*f.PanelCenters(), b.state[i*f.StateSize():])
			}
		}
		f.Lead(b.state, b.norms[:padded], margin, b.limits, b.lanes)
		if f.rows.ctx.Err() != nil {
			return
		}
		for i, lanes := range b.lanes[:count] {
			switch state := b.state[i*f.StateSize():]; {
			case !f.trusts(b, i):
				found(worker, first+i, simd.Nearest(f.rows.row(first+i), f.centers))
			case lanes&(lanes-1) == 0:
				found(worker, first+i, f.Center(state, bits.TrailingZeros32(lanes)))
			default:
				found(worker, first+i, f.verify(f.rows.row(first+i), state, lanes))
			}
		}
	})
}

// verify picks the nearest among the leaders of the flagged lanes. Where a lane's runner-up is in
// reach too, the state no longer says who else is, so the whole lane is tried.
func (f *filter[T]) verify(x []T, state []float32, lanes uint32) int {
	best, least := 0, math.Inf(1)
	try := func(j int) {
		if d := simd.SquaredDistance(x, f.centers[j*len(x):]); d < least || d == least && j < best {
			best, least = j, d
		}
	}
	for leaders := uint16(lanes); leaders != 0; leaders &= leaders - 1 {
		lane := bits.TrailingZeros16(leaders)
		if lanes>>(16+lane)&1 == 0 {
			try(f.Center(state, lane))
			continue
		}
		for j := lane; j < len(f.centers)/len(x); j += f.Lanes {
			try(j)
		}
	}
	return best
}

// within flags each centre, of at most seam.MaxPool, that may be nearer to a row than its radius.
// The flag of row i and centre j is bit j % 16 of flags[j / 16 x rows + i].
func (f *filter[T]) within(squaredRadii []float64, flags []uint16) error {
	planes := parallel.CeilDiv(len(f.centers)/f.rows.Cols, 16)
	return f.eachBlock(func(_, first int, b *block, count int) {
		for i, norm := range b.norms[:count] {
			radius := float32(min(squaredRadii[first+i]*f.frame.Scale*f.frame.Scale, math.MaxFloat32))
			b.limits[i] = (radius-norm)/2 + f.roundoff*(6*norm+2*radius) + underflow
			if !f.trusts(b, i) {
				b.limits[i] = float32(math.Inf(1))
			}
		}
		for i := 0; i < count; i += f.TileRows {
			f.Within(f.tile(b, i, f.panels), b.limits[i:], b.flags[i:], f.blockRows)
		}
		for plane := range planes {
			copy(flags[plane*f.rows.Rows+first:], b.flags[plane*f.blockRows:][:count])
		}
	})
}
