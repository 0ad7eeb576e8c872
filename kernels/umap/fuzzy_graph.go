// Package umap is ops.UMAP on the GPU: the fuzzy graph and the layout. Package knn finds the neighbours, and
// package graph the components and the spectral start.
package umap

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/graph"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
)

// Open adds UMAP's stages to a k-NN graph, for the duration of the session.
func Open(s *gpu.Session, knn ops.KNNGraph) ops.UMAP { return stages{knn, s} }

type stages struct {
	ops.KNNGraph
	s *gpu.Session
}

// fuzzyGraph is the ops.FuzzyGraph of rows that each chose k neighbours. Those are the first k arcs of each vertex.
type fuzzyGraph struct {
	graph.CSR
	k       int
	numbers cuda.Ptr // null if the vertices are numbered as the rows are
}

func smoothingOf(s ops.Smoothing, k int) smoothingParam {
	return smoothingParam{K: k, Counted: s.Counted, Squared: launch.Flag(s.Squared), Target: s.Target, LocalConnectivity: s.LocalConnectivity}
}

// FuzzyGraph frees the lists. fuzzy_graph.cu explains the steps.
func (m stages) FuzzyGraph(lists ops.NeighborLists, r ops.FuzzyRequest) (ops.FuzzyGraph, error) {
	found, err := knn.OnDevice(m.s, lists)
	if err != nil {
		return nil, err
	}
	var numbers cuda.Ptr
	if r.Numbers != nil {
		numbers = gpu.Put(m.s, r.Numbers)
		found = found.Renumber(numbers)
	}
	s, n, k, neighbors, keys := m.s, found.Queries, found.K, found.Rows, found.Keys
	size := n * k
	grid, edges := launch.GridStride(s, size), directedEdgesParam{To: neighbors, Weights: s.Alloc(4 * size), Tickets: s.Alloc(4 * size), Rows: n, K: k}
	firsts, maxWeight := s.Zeroed(4*(n+1)), s.Zeroed(4)
	launchUmapMemberships(s, launch.GridStride(s, n), umapMembershipsArgs{Smoothing: smoothingOf(r.Smoothing, k), Rows: n, Keys: keys})
	launchUmapSymmetrize(s, grid, umapSymmetrizeArgs{Edges: edges, Memberships: keys, MixRatio: r.MixRatio, OneWayCounts: firsts, MaxWeight: maxWeight})
	s.Free(keys)
	if r.Labels != nil {
		labels, maxima := gpu.Put(s, r.Labels), s.Zeroed(4*n)
		s.Fill(maxWeight, 0, 4)
		launchUmapApplyLabels(s, grid, umapApplyLabelsArgs{Edges: edges, Labels: labels, Unknown: r.Unknown, Different: r.Different, VertexMaxima: maxima})
		launchUmapRenormalize(s, grid, umapRenormalizeArgs{Edges: edges, VertexMaxima: maxima, MaxWeight: maxWeight})
		s.Free(labels, maxima)
	}
	maxArcs := 2 * size // if no two rows chose each other
	g := graph.CSR{Session: s, Vertices: n, Offsets: s.Alloc(8 * (n + 1)), Arcs: s.Alloc(graph.ArcBytes * maxArcs), MaxArcs: maxArcs, ScanLimit: k}
	starts, sources := s.Zeroed(4*(size+1)), s.Alloc(4*size)
	prefixSum(s, firsts, n+1)
	launchUmapCountBuckets(s, grid, umapCountBucketsArgs{Edges: edges, Firsts: firsts, Sizes: starts})
	prefixSum(s, starts, size+1)
	launchUmapFillBuckets(s, grid, umapFillBucketsArgs{Edges: edges, Firsts: firsts, Starts: starts, Sources: sources, Offsets: g.Offsets})
	launchUmapWriteArcs(s, grid, umapWriteArcsArgs{
		Edges: edges, Firsts: firsts, Starts: starts, Sources: sources, MaxWeight: maxWeight, Least: r.MinWeight, Arcs: g.Arcs,
	})
	s.Free(neighbors, edges.Weights, edges.Tickets, firsts, maxWeight, starts, sources)
	return &fuzzyGraph{g, k, numbers}, s.Err()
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
