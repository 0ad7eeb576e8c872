package distance

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// CenterFilter compares the rows of a matrix with a set of centres, for k-means. The rows are quantised a
// block at a time on every pass, so that the matrix is never copied whole.
type CenterFilter[T matrix.Float] struct {
	*simd.Filter
	bounds
	pool      workers.Pool
	x         simd.Block[T]
	centering robust.Centering
	origin    []T
	blockRows int
	scratch   []*block  // one for each worker
	unscored  []float32 // a block's top-2 state before any centre is scored

	centers []float64 // count x cols
	count   int
	panels  []uint32 // the centres, quantised and packed for the micro-kernel
}

// The cache blocking of the GEMM.
const (
	BlockBytes = 192 << 10 // of quantised rows, which stay in the L2 cache
	SlabBytes  = 192 << 10 // of panels, which stay there with them
)

// block is one worker's quantised rows, and the micro-kernel's results for them.
type block struct {
	*simd.Quantized
	listed        []int32
	state, limits []float32
	top2          []simd.Top2
	flags         []uint16
	ambiguous     []ambiguousRow
}

// NewCenterFilter returns a filter for the rows of x, which has no centres yet.
func NewCenterFilter[T matrix.Float](pool workers.Pool, x simd.Block[T], centering robust.Centering, kernel *simd.Filter) *CenterFilter[T] {
	f := &CenterFilter[T]{
		Filter: kernel, bounds: boundsFor(x.Cols), pool: pool, x: x,
		centering: centering, origin: robust.OriginAs[T](centering), scratch: make([]*block, pool.Size),
	}
	f.blockRows = parallel.RoundUp(min(max(BlockBytes/2/x.Cols, 1), 96, x.Rows), f.TileRows)
	f.unscored = slices.Repeat([]float32{float32(math.Inf(1))}, f.blockRows*f.StateSize())
	return f
}

// SetCenters quantises and packs the centres, count x cols, and goes on reading them. It stops short only
// when the context has ended, in which case every later call fails too.
func (f *CenterFilter[T]) SetCenters(centers []float64) {
	f.reserve(centers)
	_ = parallel.Blocks(f.pool.Ctx, f.pool.Size, f.count, parallel.RoundUp(1+workers.TaskElements/f.x.Cols, f.PanelCenters()), f.pack)
}

func (f *CenterFilter[T]) reserve(centers []float64) {
	cols, width := f.x.Cols, f.PanelCenters()
	count := len(centers) / cols
	size := parallel.CeilDiv(count, width) * f.PanelSize(cols)
	f.centers, f.count, f.panels = centers, count, slices.Grow(f.panels[:0], size)[:size]
	for j := count; j%width != 0; j++ {
		f.Fix(f.panels, cols, j, math.MaxFloat32)
	}
}

func (f *CenterFilter[T]) pack(worker, start, end int) {
	b, cols := f.blockOf(worker), f.x.Cols
	for j := start; j < end; j++ {
		quantize(b.Quantized, 0, f.centers[j*cols:][:cols], f.centering.Origin, f.centering.Scale)
		placeCenter(f.Filter, f.panels, cols, j, b.Quantized, 0)
	}
}

// A RowSelector appends some of the rows from start up to end to a list, which has room for them all.
type RowSelector func(list []int32, start, end int) []int32

// AllRows selects every row.
func AllRows(list []int32, start, end int) []int32 {
	for row := start; row < end; row++ {
		list = append(list, int32(row))
	}
	return list
}

// eachBlock quantises the selected rows a block at a time, in parallel.
func (f *CenterFilter[T]) eachBlock(selected RowSelector, visit func(worker int, b *block, list []int32)) error {
	return parallel.Blocks(f.pool.Ctx, f.pool.Size, f.x.Rows, f.taskRows(), func(worker, start, end int) {
		b := f.blockOf(worker)
		b.listed = selected(slices.Grow(b.listed[:0], end-start), start, end)
		f.eachListed(worker, b.listed, visit)
	})
}

func (f *CenterFilter[T]) taskRows() int {
	const taskProducts = 1 << 21
	return f.blockRows * max(1, min(taskProducts/len(f.panels)/f.blockRows, 32))
}

func (f *CenterFilter[T]) eachListed(worker int, rows []int32, visit func(worker int, b *block, list []int32)) {
	b := f.blockOf(worker)
	for list := range slices.Chunk(rows, f.blockRows) {
		simd.Quantize(b.Quantized, 0, f.x, list, f.origin, T(f.centering.Scale))
		visit(worker, b, list)
	}
}

func (f *CenterFilter[T]) blockOf(worker int) *block {
	if f.scratch[worker] == nil {
		n := f.blockRows
		f.scratch[worker] = &block{
			Quantized: simd.NewQuantized(n, f.x.Cols), state: make([]float32, len(f.unscored)), limits: make([]float32, n),
			top2: make([]simd.Top2, n), flags: make([]uint16, n*ops.MaxPool/16),
		}
	}
	return f.scratch[worker]
}

// Match is a row's nearest centre.
type Match struct {
	Center int
	Margin float32 // every other centre is farther by at least this, in centred and scaled units
}

// score finds the top-2 of a block's rows. It reports false if the context has ended.
func (f *CenterFilter[T]) score(b *block, rows int) bool {
	panelSize := f.PanelSize(f.x.Cols)
	slab := max(1, SlabBytes/4/panelSize) * panelSize
	copy(b.state[:parallel.RoundUp(rows, f.TileRows)*f.StateSize()], f.unscored)
	for offset := 0; offset < len(f.panels); offset += slab {
		if offset > 0 && f.pool.Ctx.Err() != nil {
			return false
		}
		panels := f.panels[offset:min(offset+slab, len(f.panels))]
		for i := 0; i < rows; i += f.TileRows {
			f.Track(simd.Tile{Rows: b.Quantized, First: i, Panels: panels}, offset/panelSize*f.PanelCenters(), b.state[i*f.StateSize():])
		}
	}
	f.ReduceTop2(b.state, b.top2[:rows])
	return true
}

// prove calls found for the rows of a block whose scores prove their labels, and lists the others as ambiguous.
func (f *CenterFilter[T]) prove(worker int, b *block, list []int32, found func(worker, row int, v Match)) {
	if b.ambiguous = b.ambiguous[:0]; !f.score(b, len(list)) {
		return
	}
	for i, row := range list {
		own, best := f.row(b.Quantized, i), b.top2[i]
		upper := own.upper(best.Least)
		if margin := float32(own.lower(best.Second) - upper); margin > 0 {
			found(worker, int(row), Match{int(best.Center), margin})
		} else {
			b.ambiguous = append(b.ambiguous, ambiguousRow{i: i, row: int(row), limit: own.limit(upper), distance: math.Inf(1)})
		}
	}
}

// label calls found for all the rows of a block.
func (f *CenterFilter[T]) label(worker int, b *block, list []int32, found func(worker, row int, v Match)) {
	f.prove(worker, b, list, found)
	f.rerank(b, b.ambiguous)
	for _, d := range b.ambiguous {
		found(worker, d.row, Match{Center: d.center})
	}
}

// Prefilter flags each centre, of at most ops.MaxPool, that may be nearer to a row than its radius.
// The flag of row i and centre j is bit j % 16 of flags[j / 16 x rows + i].
func (f *CenterFilter[T]) Prefilter(squaredRadii []float64, flags []uint16) error {
	planes := parallel.CeilDiv(f.count, 16)
	return f.eachBlock(AllRows, func(_ int, b *block, list []int32) {
		for i, row := range list {
			b.limits[i] = f.row(b.Quantized, i).limit(math.Sqrt(squaredRadii[row]) * f.centering.Scale)
		}
		for i := 0; i < len(list); i += f.TileRows {
			f.Within(simd.Tile{Rows: b.Quantized, First: i, Panels: f.panels}, b.limits[i:], b.flags[i:], f.blockRows)
		}
		for plane := range planes {
			copy(flags[plane*f.x.Rows+int(list[0]):], b.flags[plane*f.blockRows:][:len(list)])
		}
	})
}
