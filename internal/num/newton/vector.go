package newton

import (
	"context"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// serialLength is the most variables that are not worth waking other cores for.
const serialLength = 1 << 15

// SweepSums visits the variables in runs that stay in the cache, on all cores, and adds up the count sums that each visit
// writes. The runs are fixed, so the number of cores changes no bit.
func SweepSums(n, count int, visit func(start, end int, sums []float64)) []float64 {
	run := max(n, 1)
	if n > serialLength {
		run = 1 << 13
	}
	runs := parallel.CeilDiv(n, run)
	sums := hostmemory.Make[float64](max(runs, 1) * count)
	_ = parallel.Blocks(context.Background(), parallel.Workers(), n, run, func(_, start, end int) { visit(start, end, sums[start/run*count:][:count]) })
	for i := 1; i < runs; i++ {
		floats.Add(sums[:count], sums[i*count:][:count])
	}
	return sums[:count]
}

// sweep is SweepSums for one sum.
func sweep(n int, visit func(start, end int) float64) float64 {
	return SweepSums(n, 1, func(start, end int, sums []float64) { sums[0] = visit(start, end) })[0]
}

// dots returns the dot product of each pair of vectors, which have n values.
func dots(n int, pairs [][2][]float64) []float64 {
	if len(pairs) == 0 {
		return nil
	}
	return SweepSums(n, len(pairs), func(start, end int, sums []float64) {
		for i, pair := range pairs {
			sums[i] = floats.Dot(pair[0][start:end], pair[1][start:end])
		}
	})
}

// combination is a linear combination of vectors.
type combination struct {
	factors []float64
	term    func(i int) []float64
}

// addTo adds one run of the combination to that of out.
func (c combination) addTo(out []float64, start, end int) {
	for i, factor := range c.factors {
		floats.AddScaled(out[start:end], factor, c.term(i)[start:end])
	}
}

// combine writes base plus a combination to out.
func combine(out, base []float64, c combination) []float64 {
	SweepSums(len(out), 0, func(start, end int, _ []float64) {
		copy(out[start:end], base[start:end])
		c.addTo(out, start, end)
	})
	return out
}

// clone is a copy on all cores.
func clone(to, from []float64) []float64 { return combine(to, from, combination{}) }

// pool recycles vectors of one length, since touching new memory costs more than the arithmetic on it.
type pool struct {
	length int
	free   [][]float64
}

// take returns a vector that holds anything.
func (p *pool) take() []float64 {
	last := len(p.free) - 1
	if last < 0 {
		return hugepage.Make[float64](p.length)
	}
	v := p.free[last]
	p.free = p.free[:last]
	return v
}

// preallocate makes long vectors in the background until count are free, so that their page faults overlap with a device's work.
// The caller waits before it returns.
func (p *pool) preallocate(count int) (wait func()) {
	if p.length <= serialLength || len(p.free) >= count {
		return func() {}
	}
	var making sync.WaitGroup
	made := make([][]float64, count-len(p.free))
	for i := range made {
		making.Go(func() {
			defer hostmemory.Guard().Recover(new(error)) // the vector is asked for again when it is needed
			made[i] = hugepage.Make[float64](p.length)
			sweep(p.length, func(start, end int) float64 { clear(made[i][start:end]); return 0 })
		})
	}
	return func() {
		making.Wait()
		p.give(made...)
	}
}

func (p *pool) give(vectors ...[]float64) {
	for _, v := range vectors {
		if v != nil {
			p.free = append(p.free, v)
		}
	}
}

func difference(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }
