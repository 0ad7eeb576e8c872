package fallback

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/parallel"
	"github.com/gpuaccel/gpuaccel/internal/simd"
)

// span is the indices from start up to end.
type span struct{ start, end int }

func (s span) len() int { return s.end - s.start }

// runs cuts a span into consecutive pieces.
func (s span) runs(length int) iter.Seq[span] {
	return func(yield func(span) bool) {
		for start := s.start; start < s.end; start += length {
			if !yield(span{start, min(start+length, s.end)}) {
				return
			}
		}
	}
}

// summation is a matrix that is summed over a range in parts. How the range is cut depends only on
// the shapes, and the parts are added in order, so the number of workers changes no bit.
type summation struct {
	over       span
	rows, cols int // of the sum
	step       int // how much of the range one call of add takes
	leastPart  int // and how much is worth a part of its own

	begin  func(partial doubles) // optional; a partial sum starts as zeros
	add    func(w *workspace, partial doubles, over span)
	merge  func(total, partial doubles) // optional; it adds by default
	finish func(total doubles)
}

// The parts in hand at once take about partialBytes, unless that would be too few for the cores.
const (
	partialBytes = 36 << 20
	fewestParts  = 16
	mostParts    = 256
)

var partialSums = sync.Pool{New: func() any { return new(simd.Buffer) }}

// partialSum is one part of a summation.
type partialSum struct {
	*summation
	over     span
	siblings []partialSum
	pending  *atomic.Int64
	memory   *simd.Buffer
	sum      doubles
}

// sumAll finishes each summation, unless ctx ends.
func sumAll(ctx context.Context, all ...summation) error {
	var tasks []*partialSum
	for i := range all {
		s := &all[i]
		share := parallel.CeilDiv(min(max(partialBytes/(8*s.rows*s.cols), fewestParts), mostParts), len(all))
		parts, pending := make([]partialSum, min(max(s.over.len()/max(s.leastPart, s.step), 1), share)), new(atomic.Int64)
		pending.Store(int64(len(parts)))
		steps := parallel.CeilDiv(s.over.len(), s.step)
		boundary := func(j int) int { return min(s.over.start+j*steps/len(parts)*s.step, s.over.end) }
		for j := range parts {
			parts[j] = partialSum{summation: s, over: span{boundary(j), boundary(j + 1)}, siblings: parts, pending: pending}
			tasks = append(tasks, &parts[j])
		}
	}
	return parallel.Blocks(ctx, parallel.Workers(), len(tasks), 1, func(_, i, _ int) { tasks[i].run(ctx) })
}

func (p *partialSum) run(ctx context.Context) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	p.memory = partialSums.Get().(*simd.Buffer)
	if p.sum = p.memory.Zeros(p.rows, p.cols); p.begin != nil {
		p.begin(p.sum)
	}
	for run := range p.over.runs(p.step) {
		if ctx.Err() != nil {
			return
		}
		p.add(w, p.sum, run)
	}
	if p.pending.Add(-1) > 0 {
		return
	}
	total := p.siblings[0].sum
	for _, other := range p.siblings[1:] {
		if p.merge != nil {
			p.merge(total, other.sum)
			continue
		}
		for i := range total.Rows {
			floats.Add(total.Row(i), other.sum.Row(i))
		}
	}
	p.finish(total)
	for i := range p.siblings {
		partialSums.Put(p.siblings[i].memory)
	}
}
