package newton

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// serialLength is the most variables that are not worth waking other cores for.
const serialLength = 1 << 15

// sweepSums visits the variables in runs that stay in the cache, on all cores, and adds up the count sums that each visit
// writes. The runs are fixed, so the number of cores changes no bit.
func sweepSums(n, count int, visit func(start, end int, sums []float64)) []float64 {
	run := max(n, 1)
	if n > serialLength {
		run = 1 << 13
	}
	runs := parallel.CeilDiv(n, run)
	sums := make([]float64, runs*count)
	_ = parallel.Blocks(context.Background(), parallel.Workers(), n, run, func(_, start, end int) { visit(start, end, sums[start/run*count:][:count]) })
	for i := 1; i < runs; i++ {
		floats.Add(sums[:count], sums[i*count:][:count])
	}
	return sums[:count]
}

// sweep is sweepSums for one sum.
func sweep(n int, visit func(start, end int) float64) float64 {
	return sweepSums(n, 1, func(start, end int, sums []float64) { sums[0] = visit(start, end) })[0]
}

// dots returns the dot product of each pair of vectors, which have n values.
func dots(n int, pairs [][2][]float64) []float64 {
	if len(pairs) == 0 {
		return nil
	}
	return sweepSums(n, len(pairs), func(start, end int, sums []float64) {
		for i, pair := range pairs {
			sums[i] = floats.Dot(pair[0][start:end], pair[1][start:end])
		}
	})
}

// combine writes base plus a linear combination of the terms to out, which may be base.
func combine(out, base, factors []float64, term func(i int) []float64) []float64 {
	sweepSums(len(out), 0, func(start, end int, _ []float64) {
		copy(out[start:end], base[start:end])
		for i, factor := range factors {
			floats.AddScaled(out[start:end], factor, term(i)[start:end])
		}
	})
	return out
}

// clone is a copy on all cores.
func clone(to, from []float64) []float64 { return combine(to, from, nil, nil) }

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

func (p *pool) give(vectors ...[]float64) {
	for _, v := range vectors {
		if v != nil {
			p.free = append(p.free, v)
		}
	}
}

func difference(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }
