package cluster

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// condensed is the clusters that appear as the density lambda, which is one over the distance, rises.
// Cluster 0 holds every row, and each other comes after its parent.
type condensed struct {
	parents []int32   // by cluster; -1 for the first
	births  []float64 // the lambda at which its parent split

	homes   []int32   // by row: the last cluster that it is in
	lambdas []float64 // at which it leaves that
}

// group is a set of rows that the spanning tree has joined so far, under the number of one of them.
type group struct {
	parent, size int32
	cluster      int32 // once it is large enough to be one, or else -1
	next         int32 // until then, its rows are a ring
}

// condense reads the spanning tree from its lightest branch up, so it meets children before their parents.
func condense(ctx context.Context, branches []branch, metric ops.Metric, alpha float64, minSize int) (condensed, error) {
	n := len(branches) + 1
	c, groups := condensed{homes: make([]int32, n), lambdas: make([]float64, n)}, make([]group, n)
	err := eachRow(ctx, n, func(row int) { groups[row] = group{int32(row), 1, -1, int32(row)} })
	find := func(row int32) int32 {
		for groups[row].parent != row {
			groups[row].parent = groups[groups[row].parent].parent
			row = groups[row].parent
		}
		return row
	}
	newCluster := func() int32 {
		c.parents, c.births = append(c.parents, -1), append(c.births, 0)
		return int32(len(c.parents) - 1)
	}
	leave := func(first, cluster int32, lambda float64) {
		for row, more := first, true; more; row, more = groups[row].next, groups[row].next != first {
			c.homes[row], c.lambdas[row] = cluster, lambda
		}
	}
	for i := 0; i < len(branches) && err == nil; i++ {
		a, b, lambda := find(branches[i].low), find(branches[i].high), alpha/metric.Distance(branches[i].weight)
		if groups[a].size < groups[b].size {
			a, b = b, a
		}
		large, small := &groups[a], &groups[b]
		small.parent, large.size = a, large.size+small.size
		switch {
		case small.cluster >= 0:
			parent := newCluster()
			for _, child := range [...]int32{large.cluster, small.cluster} {
				c.parents[child], c.births[child] = parent, lambda
			}
			large.cluster = parent
		case large.cluster >= 0:
			leave(b, large.cluster, lambda)
		default:
			if large.next, small.next = small.next, large.next; int(large.size) >= min(minSize, n) {
				large.cluster = newCluster()
				leave(a, large.cluster, lambda)
			}
		}
		if i%(1<<16) == 0 {
			err = ctx.Err()
		}
	}
	if err != nil {
		return c, err
	}
	last := int32(len(c.parents) - 1)
	slices.Reverse(c.parents)
	slices.Reverse(c.births)
	for cluster := range c.parents[1:] {
		c.parents[cluster+1] = last - c.parents[cluster+1]
	}
	return c, eachRow(ctx, n, func(row int) { c.homes[row] = last - c.homes[row] })
}

// clusterSummary is what follows from the condensed tree about one cluster.
type clusterSummary struct {
	size      int
	stability float64 // the sum over its rows of the span of lambda for which they are in it
	death     float64 // the lambda at which it splits or ends
	peak      float64 // the greatest lambda in it or below
	splits    bool
}

func (c condensed) summarize() []clusterSummary {
	all := make([]clusterSummary, len(c.parents))
	leave := func(cluster int32, rows int, lambda float64) {
		s := &all[cluster]
		s.size, s.death = s.size+rows, max(s.death, lambda)
		if birth := c.births[cluster]; lambda > birth { // both may be infinite
			s.stability += float64(float64(rows) * (lambda - birth))
		}
	}
	for row, home := range c.homes {
		leave(home, 1, c.lambdas[row])
	}
	for cluster, parent := range slices.Backward(c.parents) {
		s := &all[cluster]
		if s.peak = max(s.peak, s.death); parent >= 0 {
			leave(parent, s.size, c.births[cluster])
			all[parent].peak, all[parent].splits = max(all[parent].peak, s.peak), true
		}
	}
	return all
}
