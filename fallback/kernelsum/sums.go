package kernelsum

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Sum overwrites out, which is queries x groups x outputs, with the weighted sums of the kernel's values.
func (p *Packed) Sum(ctx context.Context, workers int, out []float64, rows *matrix.Storage, list []int32, w ops.KernelWeights) error {
	return sumInto(ctx, p, workers, out, listOf(rows, list), w)
}

// SumRow is [Packed.Sum] for one usable query, on the calling goroutine and with no allocation.
func SumRow[T matrix.Float](p *Packed, out []float64, x []T, w ops.KernelWeights) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	loadRow(p, s, x)
	s.pieces = w.Pieces(s.pieces[:0], p.count)
	addPieces(s, out, s.pieces, w, func(i int) simd.Block[float64] { return p.sumPiece(s, s.pieces[i], w) })
}

func sumInto[Out matrix.Float](ctx context.Context, p *Packed, workers int, out []Out, x *listed, w ops.KernelWeights) error {
	const leastSharedWork = 1 << 17 // multiply-adds, below which it takes longer to wake the workers
	if x.count*p.count*(p.cols+w.Outputs) < leastSharedWork {
		workers = 1
	}
	own := scratches.Get().(*scratch)
	defer scratches.Put(own)
	own.pieces = w.Pieces(own.pieces[:0], p.count)
	pieces, step := own.pieces, p.blockRows(x.count, workers)
	blocks := parallel.CeilDiv(x.count, step)
	load := func(s *scratch, block int) { p.load(s, x, block*step, min((block+1)*step, x.count)) }
	if workers == 1 || blocks >= 2*workers || len(pieces) == 1 {
		return inTasks(ctx, workers, blocks, func(s *scratch, block int) {
			load(s, block)
			addPieces(s, out[s.first*w.Width():], pieces, w, func(i int) simd.Block[float64] {
				if ctx.Err() != nil {
					return simd.Block[float64]{}
				}
				return p.sumPiece(s, pieces[i], w)
			})
		})
	}
	// With few queries, the workers share the pieces too.
	partials := make([]simd.Block[float64], blocks*len(pieces))
	if err := inTasks(ctx, workers, len(partials), func(s *scratch, task int) {
		load(s, task/len(pieces))
		sums := p.sumPiece(s, pieces[task%len(pieces)], w)
		sums.Values = hostmemory.Clone(sums.Values[:sums.Rows*sums.Stride])
		partials[task] = sums
	}); err != nil {
		return err
	}
	return inTasks(ctx, 1, blocks, func(s *scratch, block int) {
		sums := partials[block*len(pieces):]
		s.queries.Rows = sums[0].Rows
		addPieces(s, out[block*step*w.Width():], pieces, w, func(i int) simd.Block[float64] { return sums[i] })
	})
}

// addPieces writes the totals of each group for a block of queries, given the sums of each piece.
func addPieces[Out matrix.Float](s *scratch, out []Out, pieces []ops.KernelPiece, w ops.KernelWeights, sumsOf func(piece int) simd.Block[float64]) {
	for i := 0; i < len(pieces); {
		group, totals := pieces[i].Group, s.totals.Zeros(s.queries.Rows, w.Outputs)
		for ; i < len(pieces) && pieces[i].Group == group; i++ {
			sums := sumsOf(i)
			n := sums.Rows * sums.Stride
			floats.Add(totals.Values[:n], sums.Values[:n])
		}
		for row := range totals.Rows {
			to := out[row*w.Width()+group*w.Outputs:]
			for j, total := range totals.Row(row) {
				to[j] = Out(total)
			}
		}
	}
}

// sumPiece returns the loaded queries' sums over one piece, in scratch memory.
func (p *Packed) sumPiece(s *scratch, piece ops.KernelPiece, w ops.KernelWeights) simd.Block[float64] {
	sums, span := s.partial.Zeros(s.queries.Rows, w.Outputs), p.span(s)
	s.steps = simd.Steps(s.steps, tile, 1)
	for first := piece.First / tile * tile; first < piece.End; first += span {
		end := min(first+span, piece.End)
		values := p.values(s, first, end)
		if diagonal := w.FirstQuery + s.first; w.OffDiagonal {
			for j := max(first, diagonal); j < min(end, diagonal+values.Rows); j++ {
				values.Row(j - diagonal)[j-first] = 0
			}
		}
		for start := first; start < end; start += tile {
			from, to := max(start, piece.First), min(start+tile, end)
			simd.Product{Left: values.Values[from-first:], Stride: values.Stride, Steps: s.steps[:to-from], Right: weightsOf(s, w, from, to)}.AddTo(sums)
		}
	}
	return sums
}

// weightsOf returns the weights of some references, with memory after them for a simd.Product to read.
func weightsOf(s *scratch, w ops.KernelWeights, from, to int) simd.Block[float64] {
	weights := simd.Packed(w.Values, w.Outputs).Slice(from, to)
	if len(weights.Values) >= weights.Rows*w.Outputs+simd.Pad {
		return weights
	}
	padded := s.weights.Zeros(weights.Rows, w.Outputs)
	for i := range weights.Rows {
		copy(padded.Row(i), weights.Row(i))
	}
	return padded
}

// OpenSums returns the operation on queries that are in use, dense or sparse, for the duration of ctx.
func OpenSums(ctx context.Context, t *matrix.Storage, references *Packed) (ops.KernelSums, error) {
	x, err := checkedOnHost(ctx, t)
	return kernelSums{ctx, references, x}, err
}

func checkedOnHost(ctx context.Context, t *matrix.Storage) (*listed, error) {
	rows, err := t.ToHostInUse(ctx)
	if err != nil {
		return nil, err
	}
	return listOf(rows, nil), valid.CheckOnHost("X", rows)
}

type kernelSums struct {
	ctx        context.Context
	references *Packed
	x          *listed
}

func (k kernelSums) Gather(rows []int) ([]float64, error) {
	if k.x.Sparse {
		return k.x.csr.Gather(rows), nil
	}
	return k.x.host.Gather(rows), nil
}

func (k kernelSums) Sums(w ops.KernelWeights) ([]float64, error) {
	if size := k.x.Rows * w.Width(); size <= len(w.Spare) {
		return finiteSums(k, w, w.Spare[:size])
	}
	return finiteSums(k, w, hugepage.Unzeroed[float64](k.x.Rows*w.Width()))
}

func (k kernelSums) Transform(w ops.KernelWeights) (*matrix.Storage, error) {
	if k.x.Float32 {
		return transform[float32](k, w)
	}
	return transform[float64](k, w)
}

func transform[Out matrix.Float](k kernelSums, w ops.KernelWeights) (*matrix.Storage, error) {
	out, err := finiteSums(k, w, hugepage.Unzeroed[Out](k.x.Rows*w.Width()))
	if err != nil {
		return nil, err
	}
	return matrix.OnHost(matrix.HostOf(k.x.Rows, w.Width(), w.Width(), out)), nil
}

func finiteSums[Out matrix.Float](k kernelSums, w ops.KernelWeights, out []Out) ([]Out, error) {
	if err := sumInto(k.ctx, k.references, parallel.Workers(), out, k.x, w); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(out, func(v Out) bool { return v*0 != 0 }) {
		return nil, valid.ErrOverflow
	}
	return out, nil
}
