// Package kernelsum is the CPU's kernel methods: the values of an ops.Kernel between queries and references, their weighted sums, and
// kernel density estimates. It computes a block of values that fits in the cache, and uses it at once.
package kernelsum

import (
	"context"
	"slices"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const tile = ops.KernelTile

// Packed is references, laid out for their kernel values with any queries. It is safe for concurrent use.
//
// Its methods take queries as usable host rows, dense or sparse, with a list of those to take, or nil for all. With one worker they
// stay on the calling goroutine.
type Packed struct {
	plan        ops.KernelPlan
	count, cols int
	origin      []float64 // which may be zeros
	norms       []float64 // the squared lengths, in whole tiles
	panels      simd.ChainPanels
	sparse      *sparseRows // takes the place of panels
}

// Pack copies the listed host rows, or all of them if list is nil.
func Pack(ctx context.Context, plan ops.KernelPlan, rows *matrix.Storage, list []int32) (*Packed, error) {
	shape, x := rows.Shape(), listOf(rows, list)
	p := &Packed{plan: plan, count: x.count, cols: shape.Cols, norms: hostmemory.Make[float64](parallel.RoundUp(x.count, tile))}
	if ops.KernelStaysSparse(shape) && plan.Origin == nil {
		p.sparse = newSparseRows(x, p.norms)
		return p, nil
	}
	p.origin = ops.OrZeros(plan.Origin, p.cols)
	p.panels = simd.ChainPanels{Values: hugepage.Make[float64](len(p.norms) * p.cols), Cols: p.cols}
	err := inTasks(ctx, parallel.Workers(), parallel.CeilDiv(x.count, tile), func(s *scratch, panel int) {
		first := panel * tile
		p.load(s, x, first, min(first+tile, x.count))
		p.panels.Put(first, s.queries)
		copy(p.norms[first:], s.norms)
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// listed is some rows of a host matrix.
type listed struct {
	matrix.Shape
	host  matrix.Host
	csr   matrix.CSR
	list  []int32
	count int
}

func listOf(rows *matrix.Storage, list []int32) *listed {
	x := &listed{Shape: rows.Shape(), list: list, count: len(list)}
	if list == nil {
		x.count = x.Rows
	}
	if x.Sparse {
		x.csr = rows.OnHostCSR()
	} else {
		x.host = rows.OnHost()
	}
	return x
}

func (x *listed) row(i int) int {
	if x.list == nil {
		return i
	}
	return int(x.list[i])
}

// scratch is one goroutine's block of queries, and room for what it computes of them.
type scratch struct {
	first   int                 // the number of the first query
	queries simd.Block[float64] // less the origin; only its Rows is set if the references are sparse
	sparse  matrix.CSR          // the queries in that case
	norms   []float64

	values, spare            []float64
	pieces                   []ops.KernelPiece
	steps                    []int
	weights, partial, totals simd.Buffer

	sums   []simd.BinnedSum // of a density
	search search
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func inTasks(ctx context.Context, workers, tasks int, task func(s *scratch, i int)) error {
	return parallel.Blocks(ctx, workers, tasks, 1, func(_, i, _ int) {
		s := scratches.Get().(*scratch)
		defer scratches.Put(s)
		task(s, i)
	})
}

// begin makes room for the queries from start up to end.
func (p *Packed) begin(s *scratch, start, end int) {
	s.first, s.queries.Rows, s.norms = start, end-start, hostmemory.Resize(s.norms, end-start)
	if p.sparse != nil {
		s.sparse = matrix.CSR{Offsets: append(s.sparse.Offsets[:0], 0), Indices: s.sparse.Indices[:0], Float64s: s.sparse.Float64s[:0]}
		return
	}
	s.queries = simd.Packed(hostmemory.Resize(s.queries.Values, (end-start)*p.cols), p.cols)
}

// load prepares the queries from start up to end.
func (p *Packed) load(s *scratch, x *listed, start, end int) {
	p.begin(s, start, end)
	for i := range end - start {
		switch row, h := x.row(start+i), &x.host; {
		case x.Sparse:
			p.loadSparse(s, i, &x.csr, row)
		case x.Float32:
			loadDense(p, s, i, h.Float32s[row*h.Stride:][:h.Cols])
		default:
			loadDense(p, s, i, h.Float64s[row*h.Stride:][:h.Cols])
		}
	}
	p.finish(s)
}

// loadRow prepares a lone query.
func loadRow[T matrix.Float](p *Packed, s *scratch, x []T) {
	p.begin(s, 0, 1)
	loadDense(p, s, 0, x)
	p.finish(s)
}

// finish finds the squared lengths of dense queries, if the kernel needs them.
func (p *Packed) finish(s *scratch) {
	if p.sparse == nil && p.plan.Expands() {
		simd.ChainNorms(s.norms, s.queries)
	}
}

func loadDense[T matrix.Float](p *Packed, s *scratch, i int, x []T) {
	if p.sparse != nil {
		s.norms[i] = appendDense(&s.sparse, x)
		return
	}
	simd.Shift(s.queries.Slice(i, i+1), simd.Packed(x, len(x)), p.origin)
}

func (p *Packed) loadSparse(s *scratch, i int, x *matrix.CSR, row int) {
	if p.sparse != nil {
		s.norms[i] = appendSparse(&s.sparse, x, row)
		return
	}
	dense := s.queries.Row(i)
	clear(dense)
	for at := x.Offsets[row]; at < x.Offsets[row+1]; at++ {
		dense[x.Indices[at]] = x.Value(at)
	}
	loadDense(p, s, i, dense)
}

// blockRows returns how many queries to take together, so that each reference is used often once it is in the cache, and every
// worker has several blocks.
func (p *Packed) blockRows(queries, workers int) int {
	const multiple, most, cachedValues = 24, 96, 1 << 16 // the multiple suits the tiles of both products
	if p.sparse != nil {
		return 8
	}
	if workers > 1 {
		queries /= 4 * workers
	}
	return parallel.RoundUp(max(1, min(queries, most, cachedValues/p.cols)), multiple)
}

// span returns how many references to take together with the loaded queries.
func (p *Packed) span(s *scratch) int {
	if p.sparse != nil {
		return 64 * tile // which repays the search for their start in each column
	}
	return tile * max(1, 16/s.queries.Rows)
}

// keys returns the dot products or distances of the loaded queries with the references from first, which starts a tile, up to end.
// Euclidean distances are squared. The block is contiguous and has whole tiles, and memory for a simd.Product to read.
func (p *Packed) keys(s *scratch, first, end int) simd.Block[float64] {
	rows, width := s.queries.Rows, parallel.RoundUp(end-first, tile)
	s.values = slices.Grow(s.values[:0], parallel.RoundUp(rows, simd.Pad)*width)
	keys := simd.Block[float64]{Values: s.values[:cap(s.values)], Rows: rows, Cols: width, Stride: width}
	if p.sparse != nil {
		p.sparse.sum(p.plan.Term(), keys, &s.sparse, first)
	} else {
		p.panels.Sum(p.plan.Term(), keys, s.queries, first)
	}
	if p.plan.Expands() {
		for i, norm := range s.norms {
			simd.Expand(keys.Row(i), norm, p.norms[first:])
		}
	}
	return keys
}
