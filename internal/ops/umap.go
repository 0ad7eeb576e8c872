package ops

import "github.com/gpuaccel/gpuaccel/internal/matrix"

// UMAP is UMAP's heavy stages over the training rows on one back end. From the same neighbours,
// every stage gives the same bits on every back end. What it returns lives as long as it does.
type UMAP interface {
	// Gather copies the listed rows to the host.
	Gather(rows []int) ([]float64, error)
	// Graph finds the rows' neighbours, and joins their memberships into a symmetric graph.
	Graph(GraphRequest) (Graph, error)
	// Place starts each query at the weighted mean of its neighbours' positions, and returns the layout
	// that moves it among them. A query at no distance from a row takes that row's position for good.
	Place(queries *matrix.Storage, s Smoothing, positions []float32, f Forces) (Layout, error)
}

// GraphRequest describes a fuzzy graph.
type GraphRequest struct {
	Smoothing
	Given *Neighbors // instead of a search
	// MayApproximate lets a back end whose exact search would be slow use NN-descent.
	MayApproximate bool
	Seed           uint64
	Report         func(done, total int) // the progress of the search

	// An edge whose ends give it a and b weighs MixRatio (a + b - ab) + (1 - MixRatio) ab.
	MixRatio float64
	// With Labels, of which -1 is unknown, weights shrink by these factors. Each end then rescales
	// its edges to a greatest of one, and the two results are joined as a + b - ab.
	Labels             []int32
	Unknown, Different float64
	// At last weights are divided by the greatest, and those under Floor become zero.
	Floor float64
}

// Graph is a symmetric weighted graph of the rows.
type Graph interface {
	// Approximate reports whether the neighbours came from NN-descent.
	Approximate() bool
	// Edges returns the graph in host memory.
	Edges() (Adjacency, error)
	// Components returns the least vertex that each can reach by edges of positive weight, or nil if
	// they all reach the first.
	Components() ([]int32, error)
	// Subspace starts from vectors of Noise, of which the first is all ones. width is a multiple of
	// eight. Vertices of no group hold zeros.
	Subspace(groups Groups, width int, seed uint64) (Subspace, error)
	// Layout takes the first positions for its own.
	Layout(start []float32, f Forces) (Layout, error)
}

// Adjacency lists each vertex's own neighbours, nearest first, and then the other vertices that chose
// it, in order.
type Adjacency struct {
	Offsets []int64 // one more than there are vertices
	List    []Arc
}

// Arc is an edge as one of its ends sees it.
type Arc struct {
	To     int32
	Weight float32
}

// Groups is some components of a graph, with their vertices cut into runs.
type Groups struct {
	Of      []int32 // each vertex's group, or -1. Nil, with Members, is one group of all
	Members []int32 // group after group
	RunEnds []int32 // in Members
}

// Subspace is vectors x over the vertices, for the leading eigenvectors of P = W / D, where W is the
// weights and D their sums. Each group is a problem of its own.
type Subspace interface {
	// Products returns x' D x and then x' W x over each run. Only their upper triangles are of use.
	Products() ([]float64, error)
	// Refine multiplies each group's vectors by its square matrix, and then applies its filter.
	Refine(rotations []float32, filters []Chebyshev) error
	// Vectors fills the first count of each vertex's dims numbers, from the second vector on, and
	// zeroes the rest. They are times the root of D, as the symmetric Laplacian's. It ends the subspace.
	Vectors(count, dims int) ([]float32, error)
}

// Chebyshev is the polynomial of that degree in Gain (P - Centre).
type Chebyshev struct {
	Centre, Gain float32
	Degree       int32
}

// HighestDegree returns the steps that it takes to apply all the filters.
func HighestDegree(filters []Chebyshev) (degree int32) {
	for _, f := range filters {
		degree = max(degree, f.Degree)
	}
	return degree
}

// SumPiece fixes the order of a sum over a vertex's edges, so that a hub's can be shared out: a piece
// of the edge list that starts at a multiple of this, and is all the vertex's, is summed by itself.
const SumPiece = 128

// Layout is positions on their way through the epochs of [Forces].
type Layout interface {
	// Advance runs the epochs from first up to end, and waits for them.
	Advance(first, end int) error
	// Positions ends the layout. The result is float32, and on the device if that is asked and it is there.
	Positions(onDevice bool) (*matrix.Storage, error)
}
