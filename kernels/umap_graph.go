package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// fuzzyGraph is a ops.Adjacency in device memory.
type fuzzyGraph struct {
	s             *gpu.Session
	n, k          int
	offsets, arcs cuda.Ptr
}

const arcBytes = 8

func (g *fuzzyGraph) fields() fields { return fields{g.offsets, g.arcs, g.n, g.k} }

// mostArcs is what there would be if no two rows chose each other. Room for that spares a wait.
func (g *fuzzyGraph) mostArcs() int { return 2 * g.n * g.k }

func smoothingFields(s ops.Smoothing) fields {
	squared := 0
	if s.Squared {
		squared = 1
	}
	return fields{s.K, s.Counted, squared, s.Target, s.LocalConnectivity}
}

// newFuzzyGraph frees the neighbours. cuda/umap_graph.cu explains the steps.
func newFuzzyGraph(s *gpu.Session, n int, to, keys cuda.Ptr, r ops.GraphRequest) *fuzzyGraph {
	size := n * r.K
	step := func(name string, args ...any) { spread(s, kernel(&umapGraphImage, name), size, args...) }
	weights, tickets, firsts, peak := s.Alloc(4*size), s.Alloc(4*size), s.Zeroed(4*(n+1)), s.Zeroed(4)
	links := fields{to, weights, tickets, n, r.K}
	spread(s, kernel(&umapGraphImage, "umap_weigh"), n, smoothingFields(r.Smoothing), n, keys)
	step("umap_join", links, keys, r.MixRatio, firsts, peak)
	s.Free(keys)
	if r.Labels != nil {
		labels, peaks := gpu.Put(s, r.Labels), s.Zeroed(4*n)
		s.Fill(peak, 0, 4)
		step("umap_weaken", links, labels, r.Unknown, r.Different, peaks)
		step("umap_rejoin", links, peaks, peak)
		s.Free(labels, peaks)
	}
	g := &fuzzyGraph{s: s, n: n, k: r.K, offsets: s.Alloc(8 * (n + 1))}
	g.arcs = s.Alloc(arcBytes * g.mostArcs())
	starts, sources := s.Zeroed(4*(size+1)), s.Alloc(4*size)
	g.runningSums(firsts, n+1)
	step("umap_count_buckets", links, firsts, starts)
	g.runningSums(starts, size+1)
	step("umap_fill_buckets", links, firsts, starts, sources, g.offsets)
	step("umap_arrange", links, firsts, starts, sources, peak, r.Floor, g.arcs)
	s.Free(to, weights, tickets, firsts, peak, starts, sources)
	return g
}

// runningSums replaces each count with the sum of those before it.
func (g *fuzzyGraph) runningSums(counts cuda.Ptr, size int) {
	span := parallel.RoundUp(parallel.CeilDiv(size, blockThreads), 4*blockThreads)
	blocks := parallel.CeilDiv(size, span)
	totals := g.s.Alloc(4 * blocks)
	defer g.s.Free(totals)
	if blocks > 1 {
		g.s.Launch(kernel(&umapGraphImage, "umap_span_totals"), blocks, blockThreads, counts, size, span, totals)
	}
	g.s.Launch(kernel(&umapGraphImage, "umap_running_sums"), blocks, blockThreads, counts, size, span, totals)
}

func (g *fuzzyGraph) Approximate() bool { return false }

func (g *fuzzyGraph) Edges() (ops.Adjacency, error) {
	edges := ops.Adjacency{Offsets: make([]int64, g.n+1)}
	if err := gpu.Get(g.s, edges.Offsets, g.offsets); err != nil {
		return edges, err
	}
	edges.List = make([]ops.Arc, edges.Offsets[g.n])
	return edges, gpu.Get(g.s, edges.List, g.arcs)
}

func (g *fuzzyGraph) Components() ([]int32, error) {
	parents, roots, lastRoot := g.s.Alloc(4*g.n), g.s.Alloc(4*g.n), g.s.Zeroed(4)
	defer g.s.Free(parents, roots, lastRoot)
	spread(g.s, kernel(&umapGraphImage, "umap_first_parents"), g.n, g.fields(), parents)
	spread(g.s, kernel(&umapGraphImage, "umap_unite"), g.n, g.fields(), parents)
	spread(g.s, kernel(&umapGraphImage, "umap_roots"), g.n, g.n, parents, roots, lastRoot)
	var last [1]int32
	if err := gpu.Get(g.s, last[:], lastRoot); err != nil || last[0] == 0 {
		return nil, err
	}
	onHost := make([]int32, g.n)
	return onHost, gpu.Get(g.s, onHost, roots)
}
