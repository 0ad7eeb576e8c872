package umap

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/graph"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// fuzzyGraph is the ops.Graph of rows that each chose k neighbours. Those are the first k arcs of each vertex.
type fuzzyGraph struct {
	graph.CSR
	k int
}

func smoothingOf(s ops.Smoothing) smoothingParam {
	return smoothingParam{K: s.K, Counted: s.Counted, Squared: launch.Flag(s.Squared), Target: s.Target, LocalConnectivity: s.LocalConnectivity}
}

// newFuzzyGraph takes n x K neighbours and their keys, and frees them. fuzzy_graph.cu explains the steps.
func newFuzzyGraph(s *gpu.Session, n int, neighbors, keys cuda.Ptr, r ops.GraphRequest) *fuzzyGraph {
	size := n * r.K
	grid, edges := launch.GridStride(s, size), directedEdgesParam{To: neighbors, Weights: s.Alloc(4 * size), Tickets: s.Alloc(4 * size), Rows: n, K: r.K}
	firsts, maxWeight := s.Zeroed(4*(n+1)), s.Zeroed(4)
	launchUmapMemberships(s, launch.GridStride(s, n), umapMembershipsArgs{Smoothing: smoothingOf(r.Smoothing), Rows: n, Keys: keys})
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
	g := graph.CSR{Session: s, Vertices: n, Offsets: s.Alloc(8 * (n + 1)), Arcs: s.Alloc(graph.ArcBytes * maxArcs), MaxArcs: maxArcs, ScanLimit: r.K}
	starts, sources := s.Zeroed(4*(size+1)), s.Alloc(4*size)
	prefixSum(s, firsts, n+1)
	launchUmapCountBuckets(s, grid, umapCountBucketsArgs{Edges: edges, Firsts: firsts, Sizes: starts})
	prefixSum(s, starts, size+1)
	launchUmapFillBuckets(s, grid, umapFillBucketsArgs{Edges: edges, Firsts: firsts, Starts: starts, Sources: sources, Offsets: g.Offsets})
	launchUmapWriteArcs(s, grid, umapWriteArcsArgs{
		Edges: edges, Firsts: firsts, Starts: starts, Sources: sources, MaxWeight: maxWeight, Least: r.Floor, Arcs: g.Arcs,
	})
	s.Free(neighbors, edges.Weights, edges.Tickets, firsts, maxWeight, starts, sources)
	return &fuzzyGraph{g, r.K}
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

func (g *fuzzyGraph) Approximate() bool { return false }
