package hierarchy

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/fallback/pairwise"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// OpenMatrix returns the linkage of a matrix that is in use, for the duration of ctx.
func OpenMatrix(ctx context.Context, t *matrix.Storage, metric ops.Metric) ops.MatrixLinkage {
	return matrixLinkage{ctx, t, metric}
}

type matrixLinkage struct {
	ctx    context.Context
	rows   *matrix.Storage
	metric ops.Metric
}

func (l matrixLinkage) Merges(linkage ops.Linkage, report func(stage string, done, total int)) ([]ops.Merge, error) {
	const mergesPerReport = 256
	n := l.rows.Shape().Rows
	err := hostmemory.Check(8*float64(n)*float64(n), func() (what, remedy string) {
		return fmt.Sprintf("the distances between %d rows", n), "use fewer rows, or Ward's or single linkage"
	})
	if err != nil {
		return nil, err
	}
	distances, err := pairwise.Distances(l.ctx, l.rows, l.metric, func(done, total int) { report(ops.StageDistances, done, total) })
	if err != nil {
		return nil, err
	}
	c := clusters{Matrix: distances, linkage: linkage, live: make([]int32, n), sizes: slices.Repeat([]float64{1}, n), made: make([]int32, n), seen: make([]int32, n)}
	for i := range c.live {
		c.live[i] = int32(i)
	}
	for chain := []int32{}; len(c.live) > 1; {
		if len(chain) == 0 {
			chain = append(chain, c.live[0])
		}
		tip, before := chain[len(chain)-1], chain[max(len(chain)-2, 0)]
		if nearest := c.nearest(tip, before); nearest != before {
			chain = append(chain, nearest)
			continue
		}
		chain = chain[:len(chain)-2]
		if c.merge(min(tip, before), max(tip, before)); len(c.merges)%mergesPerReport == 0 || len(c.live) == 1 {
			if err := l.ctx.Err(); err != nil {
				return nil, err
			}
			report(ops.StageMerges, len(c.merges), n-1)
		}
	}
	return c.merges, nil
}

// clusters is a matrix of the distances between clusters. A merge writes only the new cluster's row, since a column would
// miss the cache at every value. Another row fetches what it lacks when it is next read.
type clusters struct {
	pairwise.Matrix
	linkage ops.Linkage
	merges  []ops.Merge
	live    []int32 // in increasing order
	merged  []int32 // those that are not single rows, in the order that they were made
	sizes   []float64
	// Counts of merges: when each cluster was made, and when its row was last brought up to date.
	made, seen []int32
}

// placeInMerged returns the place of the first cluster that was made at or after a time.
func (c *clusters) placeInMerged(time int32) int {
	place, _ := slices.BinarySearchFunc(c.merged, time, func(other, time int32) int { return int(c.made[other] - time) })
	return place
}

func (c *clusters) row(cluster int32) []float64 {
	row, column := c.Row(int(cluster)), c.Values[cluster:]
	for _, newer := range c.merged[c.placeInMerged(c.seen[cluster]+1):] {
		row[newer] = column[int(newer)*c.Stride]
	}
	c.seen[cluster], row[cluster] = int32(len(c.merges)), math.Inf(1)
	return row
}

// nearest returns the first of the clusters that are nearest to one, or preferred if that ties.
func (c *clusters) nearest(cluster, preferred int32) int32 {
	row := c.row(cluster)
	best, least := preferred, row[preferred]
	for _, other := range c.live {
		if row[other] < least {
			best, least = other, row[other]
		}
	}
	return best
}

// merge makes cluster a part of b.
func (c *clusters) merge(a, b int32) {
	from, to, m, n := c.row(a), c.row(b), c.sizes[a], c.sizes[b]
	between := to[a]
	c.merges = append(c.merges, ops.Merge{Height: between / c.Scale, A: a, B: b})
	place, _ := slices.BinarySearch(c.live, a)
	c.live = slices.Delete(c.live, place, place+1)
	switch c.linkage {
	case ops.WardLinkage:
		for _, other := range c.live {
			to[other] = ops.WardDistance(m, from[other], n, to[other], c.sizes[other], between)
		}
	case ops.AverageLinkage:
		for _, other := range c.live {
			to[other] = ops.MeanDistance(m, from[other], n, to[other])
		}
	case ops.CompleteLinkage:
		for _, other := range c.live {
			// Distances order as their bits do, and the greater of two integers takes no branch.
			to[other] = math.Float64frombits(max(math.Float64bits(from[other]), math.Float64bits(to[other])))
		}
	}
	for _, part := range [...]int32{a, b} {
		if c.made[part] > 0 {
			place := c.placeInMerged(c.made[part])
			c.merged = slices.Delete(c.merged, place, place+1)
		}
	}
	c.merged = append(c.merged, b)
	c.sizes[b], c.made[b], c.seen[b] = m+n, int32(len(c.merges)), int32(len(c.merges))
}
