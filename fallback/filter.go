package fallback

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// filter is the distance engine on the CPU. It ranks centres by a score in 16-bit integers, and evaluates
// exactly only those that [bounds] cannot rule out.
type filter[T matrix.Float] struct {
	*simd.Filter
	bounds
	rows      *rows[T]
	frame     ops.Centering
	origin    []T
	blockRows int
	scratch   []*block
	unscored  []float32 // a block's first state

	centers []float64
	count   int
	panels  []uint32
}

const (
	blockBytes = 192 << 10 // of rounded rows, which stay in the L2 cache
	slabBytes  = 192 << 10 // of panels, which stay there beside them
)

// block is one worker's rounded rows, and what the kernel says of them.
type block struct {
	*simd.Rounded
	listed        []int32
	state, limits []float32
	leads         []simd.Lead
	flags         []uint16
	doubts        []doubt
}

// filterFor returns the rows' filter, set to these centres.
func (r *rows[T]) filterFor(centers []float64) *filter[T] {
	if r.filter == nil {
		f := &filter[T]{Filter: r.kernel, bounds: boundsFor(r.Cols), rows: r, scratch: make([]*block, r.workers)}
		f.frame, f.origin = r.frame(), ops.OriginAs[T](r.frame())
		f.blockRows = parallel.RoundUp(min(max(blockBytes/2/r.Cols, 1), 96, r.Rows), f.TileRows)
		f.unscored = slices.Repeat([]float32{float32(math.Inf(1))}, f.blockRows*f.StateSize())
		r.filter = f
	}
	r.filter.pack(centers)
	return r.filter
}

// pack leaves the panels unfinished only when the context has ended, which stops any use of them.
func (f *filter[T]) pack(centers []float64) {
	r, width := f.rows, f.PanelCenters()
	count := len(centers) / r.Cols
	size := parallel.CeilDiv(count, width) * f.PanelSize(r.Cols)
	f.centers, f.count, f.panels = centers, count, slices.Grow(f.panels[:0], size)[:size]
	_ = parallel.Blocks(r.ctx, r.workers, count, parallel.RoundUp(1+taskElements/r.Cols, width), func(worker, start, end int) {
		b := f.blockOf(worker)
		for j := start; j < end; j++ {
			roundOne(b.Rounded, 0, centers[j*r.Cols:][:r.Cols], f.frame.Origin, f.frame.Scale)
			placeCenter(f.Filter, f.panels, r.Cols, j, b.Rounded, 0)
		}
	})
	for j := count; j%width != 0; j++ {
		f.Fix(f.panels, r.Cols, j, math.MaxFloat32)
	}
}

// A rowChoice appends some of the rows from start up to end to a list, which has room for them all.
type rowChoice func(list []int32, start, end int) []int32

func everyRow(list []int32, start, end int) []int32 {
	for row := start; row < end; row++ {
		list = append(list, int32(row))
	}
	return list
}

// eachBlock rounds the chosen rows a block at a time, in parallel.
func (f *filter[T]) eachBlock(choose rowChoice, visit func(worker int, b *block, list []int32)) error {
	const taskProducts = 1 << 21
	r := f.rows
	x := simd.Block[T]{Values: r.values, Rows: r.Rows, Cols: r.Cols, Stride: r.Stride}
	taskRows := f.blockRows * max(1, min(taskProducts/len(f.panels)/f.blockRows, 32))
	return parallel.Blocks(r.ctx, r.workers, r.Rows, taskRows, func(worker, start, end int) {
		b := f.blockOf(worker)
		b.listed = choose(slices.Grow(b.listed[:0], end-start), start, end)
		for list := range slices.Chunk(b.listed, f.blockRows) {
			simd.Round(b.Rounded, 0, x, list, f.origin, T(f.frame.Scale))
			visit(worker, b, list)
		}
	})
}

func (f *filter[T]) blockOf(worker int) *block {
	if f.scratch[worker] == nil {
		n := f.blockRows
		f.scratch[worker] = &block{
			Rounded: simd.NewRounded(n, f.rows.Cols), state: make([]float32, len(f.unscored)), limits: make([]float32, n),
			leads: make([]simd.Lead, n), flags: make([]uint16, n*ops.MaxPool/16),
		}
	}
	return f.scratch[worker]
}

// verdict is a row's nearest centre. Every other is farther by at least gap, in the frame's units.
type verdict struct {
	center int
	gap    float32
}

// nearest calls found with each chosen row's verdict, from several workers at once.
func (f *filter[T]) nearest(choose rowChoice, found func(worker, row int, v verdict)) error {
	panelSize := f.PanelSize(f.rows.Cols)
	slab := max(1, slabBytes/4/panelSize) * panelSize
	return f.eachBlock(choose, func(worker int, b *block, list []int32) {
		copy(b.state, f.unscored)
		for offset := 0; offset < len(f.panels); offset += slab {
			if offset > 0 && f.rows.ctx.Err() != nil {
				return
			}
			panels := f.panels[offset:min(offset+slab, len(f.panels))]
			for i := 0; i < len(list); i += f.TileRows {
				f.Track(simd.Tile{Rows: b.Rounded, First: i, Panels: panels}, offset/panelSize*f.PanelCenters(), b.state[i*f.StateSize():])
			}
		}
		f.Leads(b.state, b.leads[:len(list)])
		b.doubts = b.doubts[:0]
		for i, row := range list {
			own, lead := f.row(b.Rounded, i), b.leads[i]
			farthest := own.farthest(lead.Least)
			if gap := float32(own.nearest(lead.Second) - farthest); gap > 0 {
				found(worker, int(row), verdict{int(lead.Center), gap})
			} else {
				b.doubts = append(b.doubts, doubt{i: i, row: int(row), limit: own.limit(farthest), distance: math.Inf(1)})
			}
		}
		f.verify(b, b.doubts)
		for _, d := range b.doubts {
			found(worker, d.row, verdict{center: d.center})
		}
	})
}

// within flags each centre, of at most ops.MaxPool, that may be nearer to a row than its radius.
// The flag of row i and centre j is bit j % 16 of flags[j / 16 x rows + i].
func (f *filter[T]) within(squaredRadii []float64, flags []uint16) error {
	planes := parallel.CeilDiv(f.count, 16)
	return f.eachBlock(everyRow, func(_ int, b *block, list []int32) {
		for i, row := range list {
			b.limits[i] = f.row(b.Rounded, i).limit(math.Sqrt(squaredRadii[row]) * f.frame.Scale)
		}
		for i := 0; i < len(list); i += f.TileRows {
			f.Within(simd.Tile{Rows: b.Rounded, First: i, Panels: f.panels}, b.limits[i:], b.flags[i:], f.blockRows)
		}
		for plane := range planes {
			copy(flags[plane*f.rows.Rows+int(list[0]):], b.flags[plane*f.blockRows:][:len(list)])
		}
	})
}
