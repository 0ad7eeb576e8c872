package graph

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// OfNeighbors adds symmetrising to a k-NN graph, for the duration of ctx.
func OfNeighbors(ctx context.Context, knn ops.KNNGraph) ops.NeighborGraph {
	return neighborGraph{knn, workers.New(ctx)}
}

type neighborGraph struct {
	ops.KNNGraph
	pool workers.Pool
}

func (g neighborGraph) Symmetrize(lists ops.NeighborLists, numbers ops.Numbering) (ops.Graph, error) {
	found, err := lists.OnHost()
	if err == nil {
		found, err = Renumber(g.pool, found, numbers)
	}
	if err != nil {
		return nil, err
	}
	joined, err := Symmetrize(g.pool, found.Rows, nil, found.K, ops.MeanMix)
	if err != nil {
		return nil, err
	}
	csr, err := joined.CSR()
	return &csr, err
}

// Renumber turns the lists of rows into those of vertices.
func Renumber(pool workers.Pool, lists ops.Neighbors, numbers ops.Numbering) (_ ops.Neighbors, err error) {
	if numbers == nil {
		return lists, nil
	}
	if lists.Rows, err = ops.ByVertex(pool.Ctx, numbers, lists.Rows); err == nil {
		lists.Keys, err = ops.ByVertex(pool.Ctx, numbers, lists.Keys)
	}
	if err != nil {
		return lists, err
	}
	return lists, pool.Each(len(lists.Rows), 8, func(start, end int) {
		for i := start; i < end; i++ {
			lists.Rows[i] = numbers[lists.Rows[i]]
		}
	})
}

// Joined is a directed k-NN graph in which an edge and its reverse have one weight. The caller may change the
// weights before CSR, if it keeps them so.
type Joined struct {
	To      []int32 // n x k, as the next two are
	Weights []float32
	oneWay  []bool // the reverse edge is not in the graph

	pool     workers.Pool
	n, k     int
	incoming []int32 // for each vertex, how many one-way edges lead to it
}

// Symmetrize joins each edge's weight with that of its reverse, by ops.Join. Nil weights are all one.
func Symmetrize(pool workers.Pool, to []int32, weights []float32, k int, mixRatio float64) (Joined, error) {
	n := len(to) / k
	j := Joined{to, hostmemory.Make[float32](len(to)), hostmemory.Make[bool](len(to)), pool, n, k, hostmemory.Make[int32](n)}
	weight := func(edge int) float32 {
		if weights == nil {
			return 1
		}
		return weights[edge]
	}
	find, err := j.finder()
	if err != nil {
		return j, err
	}
	return j, j.EachEdge(min(k, longList), func(from, edge int) {
		back := float32(0)
		if reverse := find(int(to[edge]), int32(from)); reverse >= 0 {
			back = weight(reverse)
		} else {
			j.oneWay[edge] = true
			atomic.AddInt32(&j.incoming[to[edge]], 1)
		}
		j.Weights[edge] = ops.Join(weight(edge), back, mixRatio)
	})
}

// longList is the length from which a list is better sorted than scanned.
const longList = 256

// finder returns a search for the edge from one vertex to another, which gives -1 if there is none.
func (j Joined) finder() (find func(from int, to int32) int, err error) {
	if j.k < longList {
		return func(from int, to int32) int {
			if place := slices.Index(j.To[from*j.k:][:j.k], to); place >= 0 {
				return from*j.k + place
			}
			return -1
		}, nil
	}
	sorted := hostmemory.Make[int64](len(j.To)) // each edge, below its target
	find = func(from int, to int32) int {
		own := sorted[from*j.k:][:j.k]
		if place, _ := slices.BinarySearch(own, int64(to)<<32); place < j.k && int32(own[place]>>32) == to {
			return int(uint32(own[place]))
		}
		return -1
	}
	return find, j.pool.Each(j.n, 32*j.k, func(start, end int) {
		for v := start; v < end; v++ {
			for edge := v * j.k; edge < (v+1)*j.k; edge++ {
				sorted[edge] = int64(j.To[edge])<<32 | int64(edge)
			}
			slices.Sort(sorted[v*j.k:][:j.k])
		}
	})
}

// EachEdge visits every edge, with the vertex that it leaves. A visit costs about this many operations.
func (j Joined) EachEdge(operations int, visit func(from, edge int)) error {
	return j.pool.Each(j.n, operations*j.k, func(start, end int) {
		for v := start; v < end; v++ {
			for edge := v * j.k; edge < (v+1)*j.k; edge++ {
				visit(v, edge)
			}
		}
	})
}

// CSR returns the undirected graph, and ends the use of the directed one. Each vertex lists its own k edges, and then
// the one-way edges that lead to it, in order of their sources.
func (j Joined) CSR() (CSR, error) {
	offsets := hostmemory.Make[int64](j.n + 1)
	for v, incoming := range j.incoming {
		offsets[v+1] = offsets[v] + int64(j.k) + int64(incoming)
	}
	list := hostmemory.Make[ops.Arc](int(offsets[j.n]))
	g := CSR{j.pool, ops.Adjacency{Offsets: offsets, List: list}}
	err := j.EachEdge(16, func(from, edge int) {
		to := j.To[edge]
		list[int(offsets[from])+edge-from*j.k] = ops.Arc{To: to, Weight: j.Weights[edge]}
		if j.oneWay[edge] {
			list[int(offsets[to])+j.k+int(atomic.AddInt32(&j.incoming[to], -1))] = ops.Arc{To: int32(from), Weight: j.Weights[edge]}
		}
	})
	if err != nil {
		return g, err
	}
	return g, g.Each(j.n, 32*j.k, func(start, end int) {
		for v := start; v < end; v++ {
			slices.SortFunc(list[offsets[v]+int64(j.k):offsets[v+1]], func(a, b ops.Arc) int { return int(a.To - b.To) })
		}
	})
}
