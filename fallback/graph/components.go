// Package graph is the CPU's operations on a symmetric weighted graph in CSR form: connected components,
// and the passes of a sparse eigensolver.
package graph

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Components returns the least vertex that each can reach by edges of positive weight, or nil if they all
// reach the first. It is a concurrent union-find, whose result does not depend on the order of the unions.
func Components(ctx context.Context, edges ops.Adjacency) ([]int32, error) {
	pool, n := workers.New(ctx), len(edges.Offsets)-1
	sets, roots := unionfind.New(n), make([]int32, n)
	err := pool.Each(n, 8*meanDegree(edges), func(start, end int) {
		for v := int32(start); v < int32(end); v++ {
			for _, edge := range edges.List[edges.Offsets[v]:edges.Offsets[v+1]] {
				if edge.To < v && edge.Weight > 0 { // both ends list an edge, and one union is enough
					sets.Union(v, edge.To)
				}
			}
		}
	})
	if err == nil {
		err = pool.Each(n, 16, func(start, end int) {
			for v := start; v < end; v++ {
				roots[v] = sets.Find(int32(v))
			}
		})
	}
	if err != nil || slices.Max(roots) == 0 {
		return nil, err
	}
	return roots, nil
}

// meanDegree returns about how many edges a vertex has, and at least one.
func meanDegree(edges ops.Adjacency) int { return 1 + len(edges.List)/len(edges.Offsets) }
