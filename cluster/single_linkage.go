package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// condense builds the condensed tree from the minimum spanning tree, whose edges are in increasing order. It is
// single linkage and condensing in one pass, with no dendrogram between them. That pass runs on one core, so it leaves
// all that it can to the parallel ones after it.
func condense(ctx context.Context, mst []ops.TreeEdge, metric ops.Metric, alpha float64, minSize int) (condensedTree, error) {
	n := len(mst) + 1
	l := &linkage{minSize: int32(min(minSize, n)), links: make([]int32, n), fallen: make([]int32, n)}
	l.lambda = func(edge int) float64 { return alpha / metric.Distance(mst[edge].Weight) }
	// Once the context has ended, no later step does anything.
	err := cmp.Or(
		parallel.Each(ctx, n, func(i int) { l.links[i], l.fallen[i] = -1, -1 }),
		parallel.Blocks(ctx, 1, len(mst), batchEdges, func(_, start, end int) { l.mergeBatch(start, mst[start:end]) }))
	if err != nil {
		return condensedTree{}, err
	}
	return l.tree(ctx)
}

// linkage is the state of single linkage, in which components merge from the bottom up. It has two union-finds: one of the
// rows in components that are too small to be clusters, and one of the clusters.
type linkage struct {
	minSize int32
	lambda  func(edge int) float64

	// links is by row: its parent or, at a root, a negative number. That is minus the component's size while this is below
	// minSize, and then -(minSize + the first cluster that it is in). Union by size keeps the paths short.
	links []int32
	// fallen is by edge: the root of the rows that it brings into their first cluster, or -1.
	fallen []int32

	// By cluster, in the order found, so that each comes before its parent.
	parents   []int32
	births    []float64
	ancestors []int32 // a union-find with path halving, whose roots are the clusters with no parent yet
}

const batchEdges = 256

// mergeBatch merges along consecutive edges. Their ends are scattered over memory, so it first moves them all towards their
// roots in loops that do not branch, where the cache misses overlap.
func (l *linkage) mergeBatch(first int, edges []ops.TreeEdge) {
	var buffer [2 * batchEdges]int32
	ends, links := buffer[:2*len(edges)], l.links
	for i, e := range edges {
		ends[2*i], ends[2*i+1] = e.Low, e.High
	}
	for range 3 {
		for i, row := range ends {
			parent := links[row]
			ends[i] = parent ^ (parent^row)&(parent>>31) // row, if that is a root
		}
	}
	for i := range edges {
		l.merge(first+i, l.root(ends[2*i]), l.root(ends[2*i+1]))
	}
}

func (l *linkage) root(row int32) int32 {
	for l.links[row] >= 0 {
		row = l.links[row]
	}
	return row
}

// merge joins the components of two roots.
func (l *linkage) merge(edge int, large, small int32) {
	if l.links[large] > l.links[small] {
		large, small = small, large
	}
	switch a, b := -l.links[large], -l.links[small]; {
	case b >= l.minSize: // a true split, into two clusters
		parent := l.newCluster()
		for _, child := range [...]int32{l.topCluster(a - l.minSize), l.topCluster(b - l.minSize)} {
			l.parents[child], l.ancestors[child], l.births[child] = parent, parent, l.lambda(edge)
		}
	case a >= l.minSize: // a few rows fall out of a cluster
		l.links[small], l.fallen[edge] = -(l.minSize + l.topCluster(a-l.minSize)), small
	case a+b >= l.minSize:
		l.links[small], l.links[large], l.fallen[edge] = large, -(l.minSize + l.newCluster()), large
	default:
		l.links[small], l.links[large] = large, -(a + b)
	}
}

func (l *linkage) newCluster() int32 {
	cluster := int32(len(l.parents))
	l.parents, l.births, l.ancestors = append(l.parents, -1), append(l.births, 0), append(l.ancestors, cluster)
	return cluster
}

// topCluster returns the highest cluster so far that contains this one.
func (l *linkage) topCluster(cluster int32) int32 {
	for up := l.ancestors; up[cluster] != cluster; cluster = up[cluster] {
		up[cluster] = up[up[cluster]]
	}
	return cluster
}

// tree numbers the clusters from the top down, and gives each row the cluster and lambda of its root.
func (l *linkage) tree(ctx context.Context) (condensedTree, error) {
	n, last := len(l.links), int32(len(l.parents)-1)
	c := condensedTree{parents: l.parents, births: l.births, rowClusters: l.fallen, rowLambdas: make([]float64, n)}
	slices.Reverse(c.parents)
	slices.Reverse(c.births)
	for cluster := range c.parents[1:] {
		c.parents[cluster+1] = last - c.parents[cluster+1]
	}
	return c, cmp.Or(
		parallel.Each(ctx, n-1, func(edge int) {
			if root := l.fallen[edge]; root >= 0 {
				c.rowLambdas[root] = l.lambda(edge)
			}
		}),
		parallel.Each(ctx, n, func(row int) { // it overwrites fallen
			root := l.root(int32(row))
			if c.rowClusters[row] = last + l.links[root] + l.minSize; int(root) != row {
				c.rowLambdas[row] = c.rowLambdas[root]
			}
		}))
}
