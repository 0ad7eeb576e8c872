package cluster

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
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
	// The order in which exponential clocks ring, each at its row's rate, is such a draw.
	ranking, clocks := ops.NewRanking(count), 0
	for ; clocks < p.weights.PositiveBefore; clocks++ { // other ranks' rows take their turns
		random.ExpFloat64()
	}
	for row := range p.weights.Values {
		if weight := p.weights.At(row); p.weights.Values[row] > 0 {
			ranking.Offer(ops.Ranked{Row: p.weights.First + row, Key: weight / random.ExpFloat64()})
			clocks++
		}
	}
	for ; clocks < p.weights.Positive; clocks++ {
		random.ExpFloat64()
	}
	drawn, err := p.group.Best(ranking.Best(), count, nil)
	for err == nil && len(rows) < count { // the next use of the rows reports a failure
		rows = append(rows, drawn[len(rows)%len(drawn)].Row)
	}
	return rows
}

// trials is how many candidates greedy k-means++ compares for each centre.
func trials(clusters int) int { return 2 + int(math.Log(float64(clusters))) }

// poolSize is how many candidates to draw at once: no more than are likely to be used, and few enough
// that neither their values nor a bit for each of them and each row come to much beside the input.
func poolSize(n, cols, clusters int) int {
	const smallPool = 1 << 17 // elements
	byBits, byValues, byNeed := max(cols/32*32, 32), max(n/32, smallPool/cols), 2*(clusters-1)*trials(clusters)
	return max(min(ops.MaxPool, byBits, byValues, byNeed), trials(clusters))
}

// plusPlus chooses centres by greedy k-means++.
//
// Done plainly, that reads all of X for each centre. Here one reading serves a pool of candidates,
// drawn ahead of time and so from distances that are out of date. Each is kept with probability
// (its distance now) / (its distance when drawn), which restores the exact distribution.
func (p problem) plusPlus(clusters int, random *rand.Rand) ([]float64, error) {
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
			candidates := pool.take(trials(clusters), centers[drawnAt:], random)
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
	values []float64
	scale  float64
	next   int
}

func (p *pool) row(candidate int) []float64 {
	cols := len(p.values) / len(p.drawn)
	return p.values[candidate*cols:][:cols]
}

// take returns count candidates, given the centres chosen since the pool was drawn, or nil if it runs out.
func (p *pool) take(count int, newCenters []float64, random *rand.Rand) []int {
	var taken []int
	for ; len(taken) < count; p.next++ {
		if p.next == len(p.drawn) {
			return nil
		}
		x, bar := p.row(p.next), random.Float64()*p.drawn[p.next].Distance
		if len(newCenters) == 0 || bar < simd.SquaredDistance(x, newCenters[simd.Nearest(x, newCenters)*len(x):]) {
			taken = append(taken, p.next)
		}
	}
	return taken
}

// drawPool draws rows in proportion to their mass and scouts them. It returns nil if none has any.
func (p problem) drawPool(seeding ops.Seeding, size int, random *rand.Rand) (*pool, error) {
	peak, err := seeding.Peak()
	if err != nil || peak == 0 {
		return nil, err
	}
	// As fine as masses can be counted without their total passing 2^62.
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
