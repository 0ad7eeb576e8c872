package cluster

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// condensedTree is the cluster hierarchy of HDBSCAN (Campello, Moulavi and Sander, 2013): the clusters that appear
// as the density lambda, which is one over the distance, rises. Cluster 0 is the root and holds every row, and
// each other comes after its parent.
type condensedTree struct {
	parents []int32   // by cluster; -1 for the root
	births  []float64 // by cluster: the lambda at which it split from its parent

	rowClusters []int32   // by row: the deepest cluster that it is in
	rowLambdas  []float64 // by row: the lambda at which it falls out of that cluster
}

// component is a row's node in a union-find with union by size and path halving. At a root, it describes the rows
// that the lightest edges have connected so far.
//
// Package unionfind is made for several goroutines, and unites by index with atomic writes. With it, condense
// takes up to twice as long, and condense runs on one core whatever the back end.
type component struct {
	parent, size int32
	cluster      int32 // once it is large enough to be one, or else -1
	next         int32 // until then, links its rows in a circular list
}

// condense builds the condensed tree from the minimum spanning tree, whose edges are in increasing order. It is
// single linkage and condensing in one pass, with no dendrogram between them. Components merge from the bottom up,
// so clusters are found before their parents, and the numbering is reversed at the end.
func condense(ctx context.Context, mst []mstEdge, metric ops.Metric, alpha float64, minSize int) (condensedTree, error) {
	n := len(mst) + 1
	c, components := condensedTree{rowClusters: make([]int32, n), rowLambdas: make([]float64, n)}, make([]component, n)
	err := eachRow(ctx, n, func(row int) { components[row] = component{int32(row), 1, -1, int32(row)} })
	find := func(row int32) int32 {
		for components[row].parent != row {
			components[row].parent = components[components[row].parent].parent
			row = components[row].parent
		}
		return row
	}
	newCluster := func() int32 {
		c.parents, c.births = append(c.parents, -1), append(c.births, 0)
		return int32(len(c.parents) - 1)
	}
	leave := func(first, cluster int32, lambda float64) {
		for row, more := first, true; more; row, more = components[row].next, components[row].next != first {
			c.rowClusters[row], c.rowLambdas[row] = cluster, lambda
		}
	}
	for i := 0; i < len(mst) && err == nil; i++ {
		a, b, lambda := find(mst[i].low), find(mst[i].high), alpha/metric.Distance(mst[i].weight)
		if components[a].size < components[b].size {
			a, b = b, a
		}
		large, small := &components[a], &components[b]
		small.parent, large.size = a, large.size+small.size
		switch {
		case small.cluster >= 0: // a true split, into two clusters
			parent := newCluster()
			for _, child := range [...]int32{large.cluster, small.cluster} {
				c.parents[child], c.births[child] = parent, lambda
			}
			large.cluster = parent
		case large.cluster >= 0: // a few rows fall out of a cluster
			leave(b, large.cluster, lambda)
		default: // swapping two links splices the circular lists into one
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
	return c, eachRow(ctx, n, func(row int) { c.rowClusters[row] = last - c.rowClusters[row] })
}

// clusterSummary is what follows from the condensed tree about one cluster.
type clusterSummary struct {
	size      int
	stability float64 // the sum over its rows of (the lambda at which the row leaves) - (the lambda of its birth)
	death     float64 // the lambda at which it splits or ends
	maxLambda float64 // in it or in any descendant
	splits    bool
}

func (c condensedTree) summarize() []clusterSummary {
	all := make([]clusterSummary, len(c.parents))
	leave := func(cluster int32, rows int, lambda float64) {
		s := &all[cluster]
		s.size, s.death = s.size+rows, max(s.death, lambda)
		if birth := c.births[cluster]; lambda > birth { // both may be infinite
			s.stability += float64(float64(rows) * (lambda - birth))
		}
	}
	for row, cluster := range c.rowClusters {
		leave(cluster, 1, c.rowLambdas[row])
	}
	for cluster, parent := range slices.Backward(c.parents) {
		s := &all[cluster]
		if s.maxLambda = max(s.maxLambda, s.death); parent >= 0 {
			leave(parent, s.size, c.births[cluster])
			all[parent].maxLambda, all[parent].splits = max(all[parent].maxLambda, s.maxLambda), true
		}
	}
	return all
}
