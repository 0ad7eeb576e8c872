package cluster

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/num/topk"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// drawRows draws distinct rows in proportion to their weight. If too few have any, they repeat.
func (p problem) drawRows(count int, random *rand.Rand) []int {
	rows := make([]int, 0, count)
	if p.weights == nil {
		for taken := make(map[int]bool, count); len(rows) < count; {
			if row := random.IntN(p.n); !taken[row] {
				taken[row], rows = true, append(rows, row)
			}
		}
		return rows
	}
	// Weighted sampling without replacement (Efraimidis and Spirakis, 2006): keep the rows with the greatest
	// weight / Exp(1). Every rank draws a number for every row of positive weight, so the sample does not depend
	// on the number of ranks.
	ranking, draws := topk.New(count), 0
	for ; draws < p.weights.PositiveBefore; draws++ { // the rows of earlier ranks
		random.ExpFloat64()
	}
	for row := range p.weights.Values {
		if weight := p.weights.At(row); p.weights.Values[row] > 0 {
			ranking.Offer(ops.Ranked{Row: p.weights.First + row, Key: weight / random.ExpFloat64()})
			draws++
		}
	}
	for ; draws < p.weights.Positive; draws++ {
		random.ExpFloat64()
	}
	drawn, err := p.group.Best(ranking.Best(), count, nil)
	for err == nil && len(rows) < count { // the next use of the rows reports a failure
		rows = append(rows, drawn[len(rows)%len(drawn)].Row)
	}
	return rows
}

// localTrials is how many candidates greedy k-means++ compares for each centre, as in scikit-learn.
func localTrials(clusters int) int { return 2 + int(math.Log(float64(clusters))) }

// poolSize is how many candidates to draw at once. It is no more than are likely to be used, and keeps both their
// values and the prefilter, which has a bit for each candidate and row, small compared with X.
func poolSize(n, cols, clusters int) int {
	const smallPool = 1 << 17 // elements
	byBits, byValues, byNeed := max(cols/32*32, 32), max(n/32, smallPool/cols), 2*(clusters-1)*localTrials(clusters)
	return max(min(ops.MaxPool, byBits, byValues, byNeed), localTrials(clusters))
}

// kMeansPlusPlus chooses centres by greedy k-means++ (Arthur and Vassilvitskii, 2007).
//
// The textbook form reads all of X for each centre. Here one pass serves a pool of candidates for several centres,
// which are therefore drawn from distances that go out of date. Rejection sampling restores the exact
// distribution: a candidate is accepted with probability (its squared distance now) / (that when it was drawn).
func (p problem) kMeansPlusPlus(clusters int, random *rand.Rand) ([]float64, error) {
	first, err := p.rows.Gather(p.drawRows(1, random))
	if err != nil || clusters == 1 {
		return first, err
	}
	seeding, err := p.rows.Seeding(first, p.weights)
	if err != nil {
		return nil, err
	}
	defer seeding.Close()
	centers := append(make([]float64, 0, clusters*p.cols), first...)
	for len(centers) < cap(centers) {
		pool, err := p.drawPool(seeding, poolSize(p.n, p.cols, clusters), random)
		if err != nil {
			return nil, err
		}
		if pool == nil { // every row sits on a centre
			return append(centers, slices.Repeat(first, clusters-len(centers)/p.cols)...), nil
		}
		for drawnAt := len(centers); len(centers) < cap(centers); {
			candidates := pool.take(localTrials(clusters), centers[drawnAt:], random)
			if candidates == nil {
				break
			}
			gains, err := seeding.Gains(pool.scale, candidates)
			if err != nil {
				return nil, err
			}
			best := candidates[slices.Index(gains, slices.Max(gains))]
			if err := seeding.Choose(best); err != nil {
				return nil, err
			}
			centers = append(centers, pool.row(best)...)
			p.report("seeding", len(centers)/p.cols, clusters)
		}
	}
	return centers, nil
}

// pool is candidates for the next few centres.
type pool struct {
	drawn  []ops.Located
	values []float64 // candidates x columns
	scale  float64   // turns weight x squared distance into an integer mass
	next   int       // the first candidate not yet tried
}

func (p *pool) row(candidate int) []float64 {
	cols := len(p.values) / len(p.drawn)
	return p.values[candidate*cols:][:cols]
}

// take accepts count candidates by rejection sampling, given the centres chosen since the pool was drawn. It
// returns nil if the pool runs out.
func (p *pool) take(count int, newCenters []float64, random *rand.Rand) []int {
	var taken []int
	for ; len(taken) < count; p.next++ {
		if p.next == len(p.drawn) {
			return nil
		}
		x, threshold := p.row(p.next), random.Float64()*p.drawn[p.next].Distance
		if len(newCenters) == 0 || threshold < simd.SquaredDistance(x, newCenters[simd.Nearest(x, newCenters)*len(x):]) {
			taken = append(taken, p.next)
		}
	}
	return taken
}

// drawPool draws rows in proportion to their mass, which is weight x squared distance to the nearest centre, and
// runs the prefilter that marks the rows to which each candidate may be nearer. It returns nil if no row has any
// mass.
func (p problem) drawPool(seeding ops.Seeding, size int, random *rand.Rand) (*pool, error) {
	peak, err := seeding.Peak()
	if err != nil || peak == 0 {
		return nil, err
	}
	// Masses are fixed point, so that their sums are exact. This is the finest scale that keeps the total below
	// 2^62.
	next := &pool{scale: math.Ldexp(1, min(61-bits.Len(uint(p.n))-math.Ilogb(peak), 1023))}
	masses, err := seeding.Masses(next.scale)
	if err != nil {
		return nil, err
	}
	before := make([]uint64, len(masses)+1)
	for block, mass := range masses {
		before[block+1] = before[block] + mass
	}
	total := before[len(masses)]
	if total == 0 {
		return nil, nil
	}
	targets := make([]ops.Target, size)
	for i := range targets {
		point := random.Uint64N(total)
		block := sort.Search(len(masses), func(b int) bool { return before[b+1] > point })
		targets[i] = ops.Target{Block: uint64(block), Offset: point - before[block]}
	}
	if next.drawn, err = seeding.Locate(next.scale, targets); err != nil {
		return nil, err
	}
	rows := make([]int, len(targets))
	for i, candidate := range next.drawn {
		rows[i] = candidate.Row
	}
	if next.values, err = p.rows.Gather(rows); err != nil {
		return nil, err
	}
	return next, seeding.Prefilter(next.values)
}
