// Package graph is the CPU's operations on a symmetric weighted graph in CSR form: its making from a k-NN graph,
// connected components, and the passes of the eigensolvers.
package graph

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// CSR is the ops.Graph of an adjacency in host memory.
type CSR struct {
	workers.Pool
	ops.Adjacency
}

// Open returns a graph that goes on reading the adjacency, for the duration of ctx.
func Open(ctx context.Context, edges ops.Adjacency) ops.Graph { return &CSR{workers.New(ctx), edges} }

// Edges is that of ops.Graph.
func (g *CSR) Edges() (ops.Adjacency, error) { return g.Adjacency, nil }

// Arcs returns the edges of a vertex.
func (g *CSR) Arcs(v int) []ops.Arc { return g.List[g.Offsets[v]:g.Offsets[v+1]] }

// Components is that of ops.Graph. It is a concurrent union-find, whose result does not depend on the order of the unions.
func (g *CSR) Components() ([]int32, error) {
	n := len(g.Offsets) - 1
	sets, roots := unionfind.New(n), hostmemory.Make[int32](n)
	err := g.Each(n, 8*g.meanDegree(), func(start, end int) {
		for v := int32(start); v < int32(end); v++ {
			for _, edge := range g.Arcs(int(v)) {
				if edge.To < v && edge.Weight > 0 { // both ends list an edge, and one union is enough
					sets.Union(v, edge.To)
				}
			}
		}
	})
	if err == nil {
		err = g.Each(n, 16, func(start, end int) {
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
func (g *CSR) meanDegree() int { return 1 + len(g.List)/len(g.Offsets) }
