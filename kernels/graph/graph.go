// Package graph works on an undirected, weighted graph in device memory: its making from a k-NN graph, its
// connected components, and the leading eigenvectors of its random-walk matrix.
package graph

import (
	"iter"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// ArcBytes is the size of an ops.Arc.
const ArcBytes = 8

// CSR is an ops.Adjacency in device memory, in compressed sparse row form. Both ends list each edge.
type CSR struct {
	Session       *gpu.Session
	Vertices      int
	Offsets, Arcs cuda.Ptr // Vertices + 1 of int64, and ops.Arc
	MaxArcs       int      // at least the number of arcs, which the host then need not wait to learn
	// ScanLimit, unless it is zero, promises that each edge is among the first this many arcs of one of its ends.
	ScanLimit int
}

// Open uploads an adjacency, for the duration of the session.
func Open(s *gpu.Session, a ops.Adjacency) (ops.Graph, error) {
	if len(a.List) == 0 {
		a.List = make([]ops.Arc, 1) // which no vertex lists, since an allocation cannot be empty
	}
	return &CSR{Session: s, Vertices: len(a.Offsets) - 1, Offsets: gpu.Put(s, a.Offsets), Arcs: gpu.Put(s, a.List), MaxArcs: len(a.List)}, s.Err()
}

func (g *CSR) param() adjacencyParam {
	return adjacencyParam{Offsets: g.Offsets, Arcs: g.Arcs, Vertices: g.Vertices, ScanLimit: g.ScanLimit}
}

// Edges returns the graph in host memory.
func (g *CSR) Edges() (ops.Adjacency, error) {
	edges := ops.Adjacency{Offsets: make([]int64, g.Vertices+1)}
	if err := gpu.Get(g.Session, edges.Offsets, g.Offsets); err != nil {
		return edges, err
	}
	edges.List = make([]ops.Arc, edges.Offsets[g.Vertices])
	return edges, gpu.Get(g.Session, edges.List, g.Arcs)
}

// Components returns the least vertex that each can reach by edges of positive weight, or nil if they all reach the first.
func (g *CSR) Components() ([]int32, error) {
	s, grid := g.Session, launch.GridStride(g.Session, g.Vertices)
	sets, roots, lastRoot := unionFindParam{Parents: s.Alloc(4 * g.Vertices)}, s.Alloc(4*g.Vertices), s.Zeroed(4)
	defer s.Free(sets.Parents, roots, lastRoot)
	launchComponentsStart(s, grid, componentsStartArgs{Graph: g.param(), Parents: sets.Parents})
	launchComponentsUnite(s, grid, componentsUniteArgs{Graph: g.param(), Sets: sets})
	launchComponentsRoots(s, grid, componentsRootsArgs{Vertices: g.Vertices, Sets: sets, Roots: roots, LastRoot: lastRoot})
	var last [1]int32
	if err := gpu.Get(s, last[:], lastRoot); err != nil || last[0] == 0 {
		return nil, err
	}
	onHost := make([]int32, g.Vertices)
	return onHost, gpu.Get(s, onHost, roots)
}

// launches divides count units, each of this cost, into the ranges that one launch may take. They begin at multiples of step.
func launches(s *gpu.Session, count int, each launch.Cost, step int) iter.Seq2[int, int] {
	return func(yield func(first, end int) bool) {
		for first, most := 0, launch.Most(s, each, step); first < count; first += most {
			if !yield(first, min(first+most, count)) {
				return
			}
		}
	}
}
