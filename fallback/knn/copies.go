package knn

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// copies links each row to the next that is equal to it, or to kdtree.NoRow. No filter can tell such rows apart, so only
// the first of them is scanned, and its key serves for all. It is nil if each row is taken to be distinct.
type copies []int32

// after returns a row's next copy.
func (c copies) after(row int32) int32 {
	if c == nil {
		return kdtree.NoRow
	}
	return c[row]
}

// FirstCopies returns each row's first copy, or nil if the index knows of no copies. Under the cosine, rows of zeros are
// at 1 from each other, so they count as copies only if limit reaches that.
func (p *Prepared) FirstCopies(limit float64) []int32 {
	if p.balls == nil || p.balls.copies == nil {
		return nil
	}
	firsts := distance.AllRows(hostmemory.Make[int32](p.host.Rows)[:0], 0, p.host.Rows)
	for row, later := range p.balls.copies {
		if later != kdtree.NoRow && (limit >= 1 || p.balls.Directed(row)) {
			firsts[later] = firsts[row]
		}
	}
	return firsts
}

// findCopies lists the distinct rows in order, each by its first copy. It does not look for copies if a sample has none.
func findCopies(ctx context.Context, keys *distance.Keys) (distinct []int32, next copies, err error) {
	// The sample is likely to hold two copies of a row that makes up 1% of all. It can miss rarer ones, which are then
	// measured one by one.
	const sampled = 512
	n := keys.Host.Rows
	sample := robust.StratifiedSample(n, min(n, sampled))
	firsts, err := robust.FirstEqualRows(ctx, &keys.Host, keys.Metric, len(sample), func(i int) int { return sample[i] })
	if err != nil || slices.Equal(firsts, distance.AllRows(nil, 0, len(sample))) {
		return distance.AllRows(make([]int32, 0, n), 0, n), nil, err
	}
	if firsts, err = robust.FirstEqualRows(ctx, &keys.Host, keys.Metric, n, func(row int) int { return row }); err != nil {
		return nil, nil, err
	}
	next = slices.Repeat(copies{kdtree.NoRow}, n)
	for row, first := range slices.Backward(firsts) {
		if int(first) == row {
			distinct = append(distinct, first)
		} else {
			next[row], next[first] = next[first], int32(row)
		}
	}
	slices.Reverse(distinct)
	return distinct, next, nil
}
