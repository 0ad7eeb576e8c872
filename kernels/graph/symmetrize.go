package graph

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
)

// OfNeighbors adds symmetrising to a k-NN graph, for the duration of the session.
func OfNeighbors(s *gpu.Session, search ops.KNNGraph) ops.NeighborGraph {
	return neighborGraph{search, s}
}

type neighborGraph struct {
	ops.KNNGraph
	s *gpu.Session
}

// Symmetrize frees the lists.
func (g neighborGraph) Symmetrize(lists ops.NeighborLists, numbers ops.Numbering) (ops.Graph, error) {
	found, err := knn.OnDevice(g.s, lists)
	if err != nil {
		return nil, err
	}
	if numbers != nil {
		onDevice := gpu.Put(g.s, numbers)
		found = found.Renumber(onDevice)
		g.s.Free(onDevice)
	}
	g.s.Free(found.Keys)
	return new(Symmetrize(g.s, found.Rows, 0, found.Queries, found.K, ops.MeanMix).CSR()), g.s.Err()
}

// Joined is a directed k-NN graph in which an edge and its reverse have one weight. The caller may change the
// weights before CSR, if it keeps them so.
type Joined struct {
	DirectedEdgesParam
	s      *gpu.Session
	oneWay cuda.Ptr // for each vertex, how many one-way edges lead to it
}

// Symmetrize joins each edge's weight with that of its reverse, by ops.Join. It takes over to, which is rows x k of int32.
// weights is as many float64, or null for ones. symmetrize.cu explains the steps.
func Symmetrize(s *gpu.Session, to, weights cuda.Ptr, rows, k int, mixRatio float64) Joined {
	const sectorBytes = 32 // which each step of the search for the reverse edge may read
	size := rows * k
	j := Joined{DirectedEdgesParam{To: to, Weights: s.Alloc(4 * size), Tickets: s.Alloc(4 * size), Rows: rows, K: k}, s, s.Zeroed(4 * (rows + 1))}
	for first, end := range launches(s, size, launch.Cost{Bytes: sectorBytes * float64(k)}, launch.BlockThreads) {
		launchSymmetrizeJoin(s, launch.GridStride(s, end-first), symmetrizeJoinArgs{
			Edges: j.DirectedEdgesParam, First: first, End: end, Weights: weights, MixRatio: mixRatio, OneWayCounts: j.oneWay,
		})
	}
	return j
}

// CSR returns the undirected graph, and frees the directed one. Each vertex lists its own k edges, and then the
// one-way edges that lead to it, in order of their sources.
func (j Joined) CSR() CSR {
	s, edges, firsts, n, size := j.s, j.DirectedEdgesParam, j.oneWay, j.Rows, j.Rows*j.K
	maxArcs := 2 * size // if no two rows chose each other
	g := CSR{Session: s, Vertices: n, Offsets: s.Alloc(8 * (n + 1)), Arcs: s.Alloc(ArcBytes * maxArcs), MaxArcs: maxArcs, ScanLimit: j.K}
	grid, starts, sources := launch.GridStride(s, size), s.Zeroed(4*(size+1)), s.Alloc(4*size)
	defer s.Free(edges.To, edges.Weights, edges.Tickets, firsts, starts, sources)
	prefixSum(s, firsts, n+1)
	launchSymmetrizeCountBuckets(s, grid, symmetrizeCountBucketsArgs{Edges: edges, Firsts: firsts, Sizes: starts})
	prefixSum(s, starts, size+1)
	launchSymmetrizeFillBuckets(s, grid, symmetrizeFillBucketsArgs{Edges: edges, Firsts: firsts, Starts: starts, Sources: sources, Offsets: g.Offsets})
	launchSymmetrizeWriteArcs(s, grid, symmetrizeWriteArcsArgs{Edges: edges, Firsts: firsts, Starts: starts, Sources: sources, Arcs: g.Arcs})
	return g
}

// prefixSum replaces each int32 count with the sum of those before it.
func prefixSum(s *gpu.Session, counts cuda.Ptr, size int) {
	perBlock := parallel.RoundUp(parallel.CeilDiv(size, launch.BlockThreads), 4*launch.BlockThreads)
	grid := cuda.Grid{Blocks: parallel.CeilDiv(size, perBlock), Threads: launch.BlockThreads}
	args := prefixSumScanArgs{Counts: counts, Size: size, Range: perBlock, Totals: s.Alloc(4 * grid.Blocks)}
	defer s.Free(args.Totals)
	if grid.Blocks > 1 {
		launchPrefixSumReduce(s, grid, prefixSumReduceArgs(args))
	}
	launchPrefixSumScan(s, grid, args)
}
