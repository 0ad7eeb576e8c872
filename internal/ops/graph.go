package ops

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// KNNGraph builds the directed k-nearest-neighbour graph of a matrix's rows, under one [Metric].
type KNNGraph interface {
	Gatherer
	// Search finds each row's K nearest others, sorted as an [Index] sorts them. The matrix must have that many.
	// approximate reports whether they came from an inverted file or NN-descent.
	Search(KNNRequest) (lists NeighborLists, approximate bool, err error)
}

// KNNRequest describes a k-NN graph.
type KNNRequest struct {
	K int
	// Queries, if not nil, are new rows to link to the matrix's, in place of its own. Their search is always exact.
	Queries *matrix.Storage
	// MayApproximate lets a back end whose exact search would be slow use NN-descent, which needs the next two.
	MayApproximate bool
	Seed           uint64
	Report         func(done, total int) // the progress, in rounds
}

// Graph is the passes over an [Adjacency] that spectral methods need. Every back end gives the same bits.
// Package spectral has the eigensolvers that drive them.
type Graph interface {
	// Edges returns the graph in host memory.
	Edges() (Adjacency, error)
	// Components returns each vertex's component id, which is the least vertex that it can reach by edges of
	// positive weight; or nil if the graph is connected.
	Components() ([]int32, error)
	// Subspace starts width vectors, a multiple of eight: the first is all ones, and the others are random.
	// Vertices of no group hold zeros.
	Subspace(groups Groups, width int, seed uint64) (Subspace, error)
	// Degrees returns the sum of each vertex's weights, in the order of its arcs.
	Degrees() ([]float64, error)
	// Walk returns room for vectors over the vertices, in float64.
	Walk(BlockShape) (Walk, error)
}

// Adjacency is an undirected graph of at least one vertex, in CSR form. Both ends list each edge, in any order,
// with the same weight, which is finite and not negative.
type Adjacency struct {
	Offsets []int64 // one more than there are vertices
	List    []Arc
}

// Arc is one direction of an edge.
type Arc struct {
	To     int32
	Weight float32
}

// Join returns the weight of an edge whose ends give it the weights a and b, when a k-NN graph is symmetrised. It is
// mixRatio (a + b - ab) + (1 - mixRatio) ab: a mix of fuzzy union and intersection. An end that does not list the edge gives zero.
func Join(a, b float32, mixRatio float64) float32 {
	both := float64(float64(a) * float64(b))
	return float32(math.FMA(mixRatio, (float64(a)+float64(b)-both)-both, both))
}

// MeanMix is the ratio for which [Join] is the mean.
const MeanMix = 0.5

// Groups is some connected components of a graph. Their vertices are cut into runs, which are the units of
// parallel sums.
type Groups struct {
	Of      []int32 // each vertex's group, or -1. Nil, with Members, is one group of all
	Members []int32 // group after group
	RunEnds []int32 // where each run ends in Members
}

// Subspace is the state of Chebyshev-filtered subspace iteration: vectors x over the vertices that converge to
// the leading eigenvectors of the random-walk matrix P = W / D, where W is the weights and D their row sums.
// Each group is an eigenproblem of its own.
type Subspace interface {
	// Products returns the width x width matrices x' D x and then x' W x over each run, for the Rayleigh-Ritz
	// step. Only their upper triangles are valid.
	Products() ([]float64, error)
	// Refine multiplies each group's vectors by its width x width rotation, and then applies its filter.
	// maxDegree is the highest of the filters' degrees, and so the number of products with P.
	Refine(rotations []float32, filters []Chebyshev, maxDegree int) error
	// Vectors returns vertices x dims values: count vectors from the second on, and then zeros. They are scaled
	// by the root of D, which makes them eigenvectors of the normalised Laplacian. It ends the subspace.
	Vectors(count, dims int) ([]float32, error)
}

// Chebyshev is a filter: the Chebyshev polynomial of that degree in Gain (P - Centre).
type Chebyshev struct {
	Centre, Gain float32
	Degree       int32
}

// SumPiece fixes the order of a sum over a vertex's edges, so that the sum of a vertex of high degree can run in
// parallel to the same bits. Each aligned block of this many entries of Adjacency.List that belongs wholly to one
// vertex is summed by itself first.
const SumPiece = 128
