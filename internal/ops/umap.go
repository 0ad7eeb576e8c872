package ops

import "github.com/gpuaccel/gpuaccel/internal/matrix"

// UMAP is the heavy stages of UMAP (McInnes, Healy and Melville, 2018) over the training rows. From the same
// neighbours, every stage gives the same bits on every back end. What it returns is valid as long as it is.
type UMAP interface {
	// Gather copies the listed rows to the host.
	Gather(rows []int) ([]float64, error)
	// Graph builds the rows' k-NN graph, and symmetrises its memberships into the fuzzy simplicial set.
	Graph(GraphRequest) (Graph, error)
	// Place starts each query at the weighted mean of its neighbours' positions, and returns the layout that
	// refines it while theirs stay fixed. A query at distance zero from a row takes that row's position for good.
	Place(queries *matrix.Storage, s Smoothing, positions []float32, f Forces) (Layout, error)
}

// GraphRequest describes a fuzzy graph.
type GraphRequest struct {
	Smoothing
	Given *Neighbors // precomputed neighbours, in place of a search
	// MayApproximate lets a back end whose exact search would be slow use NN-descent.
	MayApproximate bool
	Seed           uint64
	Report         func(done, total int) // the progress of the search

	// An edge whose ends give it the memberships a and b weighs MixRatio (a + b - ab) + (1 - MixRatio) ab:
	// a mix of fuzzy union and intersection.
	MixRatio float64
	// With Labels (supervised UMAP), an edge's weight is multiplied by Unknown if either end's label is -1, and
	// otherwise by Different if they differ. Each end then rescales its edges to a greatest of one, and the two
	// results are joined as a + b - ab.
	Labels             []int32
	Unknown, Different float64
	// Finally weights are divided by the greatest, and those under Floor become zero.
	Floor float64
}

// Graph is a symmetric weighted graph of the rows.
type Graph interface {
	// Approximate reports whether the neighbours came from NN-descent.
	Approximate() bool
	// Edges returns the graph in host memory.
	Edges() (Adjacency, error)
	// Components returns each vertex's component id, which is the least vertex that it can reach by edges of
	// positive weight; or nil if the graph is connected.
	Components() ([]int32, error)
	// Subspace starts width vectors, a multiple of eight: the first is all ones, and the others are [Noise].
	// Vertices of no group hold zeros.
	Subspace(groups Groups, width int, seed uint64) (Subspace, error)
	// Layout starts from these positions, which are rows x f.Dims, and may overwrite them.
	Layout(start []float32, f Forces) (Layout, error)
}

// Adjacency is a graph in CSR form. Each vertex lists its own neighbours, nearest first, and then, in increasing
// order, the other vertices that have it as a neighbour.
type Adjacency struct {
	Offsets []int64 // one more than there are vertices
	List    []Arc
}

// Arc is one direction of an edge.
type Arc struct {
	To     int32
	Weight float32
}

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
	Refine(rotations []float32, filters []Chebyshev) error
	// Vectors returns vertices x dims values: count vectors from the second on, and then zeros. They are scaled
	// by the root of D, which makes them eigenvectors of the normalised Laplacian. It ends the subspace.
	Vectors(count, dims int) ([]float32, error)
}

// Chebyshev is a filter: the Chebyshev polynomial of that degree in Gain (P - Centre).
type Chebyshev struct {
	Centre, Gain float32
	Degree       int32
}

// HighestDegree returns how many products with P it takes to apply all the filters.
func HighestDegree(filters []Chebyshev) (degree int32) {
	for _, f := range filters {
		degree = max(degree, f.Degree)
	}
	return degree
}

// SumPiece fixes the order of a sum over a vertex's edges, so that the sum of a vertex of high degree can run in
// parallel to the same bits. Each aligned block of this many entries of Adjacency.List that belongs wholly to one
// vertex is summed by itself first.
const SumPiece = 128

// Layout is the state of the stochastic gradient descent that [Forces] describes.
type Layout interface {
	// Advance runs the epochs from first up to end, and waits for them.
	Advance(first, end int) error
	// Positions ends the layout, and returns rows x Dims in float32: on the device if onDevice is set and the
	// layout is there, and otherwise on the host.
	Positions(onDevice bool) (*matrix.Storage, error)
}
