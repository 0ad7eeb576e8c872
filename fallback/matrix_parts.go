package fallback

import (
	"context"
	"iter"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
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

// All the parts together are about partialBytes to clear and add, unless that would be too few for the cores.
const (
	partialBytes = 36 << 20
	fewestParts  = 16
	mostParts    = 256
)

var partialSums = sync.Pool{New: func() any { return new(simd.Buffer) }}

// partialSum is one part of a summation.
type partialSum struct {
	*summation
	over   span
	tally  *tally
	memory *simd.Buffer
	sum    doubles
	done   bool // under the tally's mutex
}

// tally adds each part into the first as soon as its turn comes, so that the next can have its memory.
type tally struct {
	mutex  sync.Mutex
	parts  []partialSum
	merged int
	busy   bool // some goroutine is merging, and will go on to any part that is done by then
}

// sumAll finishes each summation, unless ctx ends.
func sumAll(ctx context.Context, all ...summation) error {
	var tasks []*partialSum
	for i := range all {
		s := &all[i]
		share := parallel.CeilDiv(min(max(partialBytes/(8*s.rows*s.cols), fewestParts), mostParts), len(all))
		parts := make([]partialSum, min(max(s.over.len()/max(s.leastPart, s.step), 1), share))
		t := &tally{parts: parts}
		steps := parallel.CeilDiv(s.over.len(), s.step)
		boundary := func(j int) int { return min(s.over.start+j*steps/len(parts)*s.step, s.over.end) }
		for j := range parts {
			parts[j] = partialSum{summation: s, over: span{boundary(j), boundary(j + 1)}, tally: t}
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
	p.tally.enter(p)
}

func (t *tally) enter(p *partialSum) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if p.done = true; t.busy {
		return
	}
	for t.busy = true; t.merged < len(t.parts) && t.parts[t.merged].done; t.merged++ {
		t.mutex.Unlock()
		t.take(t.merged)
		t.mutex.Lock()
	}
	t.busy = false
}

func (t *tally) take(i int) {
	first, p := &t.parts[0], &t.parts[i]
	if i > 0 {
		p.addTo(first.sum)
		partialSums.Put(p.memory)
	}
	if i == len(t.parts)-1 {
		p.finish(first.sum)
		partialSums.Put(first.memory)
	}
}

func (p *partialSum) addTo(total doubles) {
	if p.merge != nil {
		p.merge(total, p.sum)
		return
	}
	for i := range total.Rows {
		floats.Add(total.Row(i), p.sum.Row(i))
	}
}
