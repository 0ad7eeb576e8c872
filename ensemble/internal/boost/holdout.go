package boost

import (
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Holdout is whether a fit may stop early, and which rows it then keeps out of training.
type Holdout struct {
	Enabled *bool   // nil means if more than autoRows rows have weight
	Size    float64 // a fraction of the rows, or from 1 on a number of them
	Seed    uint64
}

const autoRows = 10_000

// classCounts counts the rows that have weight, by class. A regression has one class, and nil codes.
type classCounts struct {
	codes  []int32
	rows   int
	block  int
	before [][]int64 // for each block of this process's rows, the counts of all earlier rows
	totals []int64   // over all ranks
}

func (c *classCounts) classOf(row int) int32 {
	if c.codes == nil {
		return 0
	}
	return c.codes[row]
}

func (t *Targets) countClasses(ctx context.Context, codes []int32, rows, classes int) (*classCounts, error) {
	c := &classCounts{codes: codes, rows: rows, block: max(block, 64*classes), totals: make([]int64, classes)}
	c.before = make([][]int64, parallel.CeilDiv(rows, c.block))
	if err := parallel.Blocks(ctx, parallel.Workers(), rows, c.block, func(_, start, end int) {
		counts := padded[int64](classes)
		for row := start; row < end; row++ {
			if t.sample == nil || t.sample.Values[row] > 0 {
				counts[c.classOf(row)]++
			}
		}
		c.before[start/c.block] = counts
	}); err != nil {
		return nil, err
	}
	own := make([]int64, classes)
	for _, counts := range c.before {
		add(own, counts)
	}
	all, err := ranks.GatherEqual(t.group, "rows of each class", own, nil)
	for rank, theirs := range all {
		if rank != t.group.Rank() {
			add(c.totals, theirs)
			continue
		}
		for i, counts := range c.before {
			c.before[i] = slices.Clone(c.totals)
			add(c.totals, counts)
		}
	}
	return c, err
}

// stratum draws some of a class's rows by stratified sampling: it divides them into runs of equal length, and takes one
// from each at random. A row is known by its place among those of its class that have weight, so neither the ranks nor
// the rows without weight change the draw.
type stratum struct {
	rows, drawn int64
	key         uint64
	place, next int64 // of the next row, and of the next to be drawn
	run         int64 // that next is in
}

// seek prepares to visit the rows from a place on.
func (s *stratum) seek(place int64) {
	s.place, s.next = place, -1
	if s.drawn > 0 {
		for s.run = place*s.drawn/s.rows - 1; s.next < place; {
			s.draw()
		}
	}
}

func (s *stratum) draw() {
	s.run++
	start, end := s.run*s.rows/s.drawn, (s.run+1)*s.rows/s.drawn
	s.next = start + int64(rng.SplitMix64(s.key, uint64(s.run))>>32*uint64(end-start)>>32)
}

// strata divides the held-out rows among the classes, each of which keeps a row for training. Classes whose factor is zero
// take no part.
func (h Holdout) strata(counts []int64, factors []float64) (strata []stratum, enabled bool, err error) {
	strata = make([]stratum, len(counts))
	var total int64
	for class, count := range counts {
		if factors[class] > 0 {
			strata[class].rows, total = count, total+count
		}
	}
	if h.Enabled == nil && total <= autoRows || h.Enabled != nil && !*h.Enabled {
		return strata, false, nil
	}
	wanted := h.Size
	if wanted < 1 {
		wanted = math.Ceil(wanted * float64(total))
	} else if wanted >= float64(total) {
		return nil, false, &data.SettingError{Field: "ValidationFraction", Value: h.Size, Want: "a fraction, or fewer than the rows that have weight"}
	}
	// Rounding the running total gives each class its share to within a row, and carries over what a class cannot give.
	var passed, given int64
	for class, key := 0, rng.SplitMix64(^h.Seed, 0); class < len(strata); class++ {
		if s := &strata[class]; s.rows > 0 {
			passed, key = passed+s.rows, rng.SplitMix64(key, 0)
			s.drawn, s.key = min((int64(wanted)*passed+total/2)/total-given, s.rows-1), key
			given += s.drawn
		}
	}
	return strata, true, nil
}

// A weight stays under 2 when it is rounded, and does not vanish.
const leastWeight, greatestWeight = 0x1p-100, 2 - 0x1p-23

// weigh sets the rows' weights: their own, times a factor of at most 1 for their class, and negative if they are held out.
func (t *Targets) weigh(ctx context.Context, c *classCounts, factors []float64, h Holdout) (strata []stratum, err error) {
	strata, t.scored, err = h.strata(c.totals, factors)
	t.weighted = t.sample != nil || slices.Min(factors) < 1
	if err != nil || !t.weighted && !slices.ContainsFunc(strata, func(s stratum) bool { return s.drawn > 0 }) {
		return strata, err
	}
	t.Weights = hugepage.Make[float32](c.rows)
	return strata, parallel.Blocks(ctx, parallel.Workers(), c.rows, c.block, func(_, start, end int) {
		own := padded[stratum](len(strata))
		for class := range own {
			own[class] = strata[class]
			own[class].seek(c.before[start/c.block][class])
		}
		for row := start; row < end; row++ {
			class := c.classOf(row)
			if factors[class] == 0 || t.sample != nil && t.sample.Values[row] == 0 {
				continue
			}
			s, weight := &own[class], float32(t.sample.At(row)*factors[class])
			if weight < leastWeight || weight > greatestWeight {
				weight = min(max(weight, leastWeight), greatestWeight)
			}
			if s.place == s.next {
				weight = -weight
				s.draw()
			}
			t.Weights[row], s.place = weight, s.place+1
		}
	})
}
