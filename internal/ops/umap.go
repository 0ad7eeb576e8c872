package ops

import (
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
)

// UMAP adds to the k-NN graph of the training rows the stages that are UMAP's own (McInnes, Healy and Melville, 2018).
// From the same neighbours, each gives the same bits on every back end. What it returns is valid as long as it is.
type UMAP interface {
	KNNGraph
	// FuzzyGraph symmetrises the memberships of the rows' neighbours into the fuzzy simplicial set.
	FuzzyGraph(NeighborLists, FuzzyRequest) (FuzzyGraph, error)
	// Place starts each query at the weighted mean of its neighbours' positions, and returns the layout that
	// refines it while theirs stay fixed. A query at distance zero from a row takes that row's position for good.
	Place(queries NeighborLists, s Smoothing, positions []float32, f Forces) (Layout, error)
}

// Smoothing describes how the keys of a row's neighbours become memberships, as in umap-learn's smooth_knn_dist.
type Smoothing struct {
	Counted           int     // the neighbours, and one more where the row counts as its own
	Squared           bool    // keys are squares of distances
	Target            float64 // what the memberships add up to
	LocalConnectivity float64
}

// FuzzyRequest describes a fuzzy graph.
type FuzzyRequest struct {
	Smoothing
	// MixRatio is that of [Join].
	MixRatio float64
	// With Labels (supervised UMAP), an edge's weight is multiplied by Unknown if either end's label is -1, and
	// otherwise by Different if they differ. Each end then rescales its edges to a greatest of one, and the two
	// results are joined as a + b - ab.
	Labels             []int32
	Unknown, Different float64
	// Finally weights are divided by the greatest, and those under MinWeight become zero.
	MinWeight float64
	// Numbers is the rows' vertices. The lists, and the Positions of a layout, go by row. All else goes by vertex.
	Numbers Numbering
}

// FuzzyGraph is the fuzzy simplicial set. Each vertex lists its own neighbours, nearest first, and then, in
// increasing order, the other vertices that have it as a neighbour.
type FuzzyGraph interface {
	Graph
	// Layout starts from these positions, which are vertices x f.Dims, and may overwrite them.
	Layout(start []float32, f Forces) (Layout, error)
}

// Layout is the state of the stochastic gradient descent that [Forces] describes.
type Layout interface {
	// Advance runs the epochs from first up to end, and waits for them.
	Advance(first, end int) error
	// Positions ends the layout, and returns rows x Dims in float32: on the device if onDevice is set and the
	// layout is there, and otherwise on the host.
	Positions(onDevice bool) (*matrix.Storage, error)
}

// Forces describes UMAP's layout: stochastic gradient descent with negative sampling. It differs from umap-learn's
// in being deterministic in parallel. Both back ends follow this scheme to the bit, in float32 with no fused operations.
//
// A walk is one vertex going through its own edges. It updates its own position as it goes, and sees the others
// as they were when the walk began. An edge of weight w is sampled in that fraction of the epochs. It attracts the
// vertex: twice as hard in a fit, where the other end would have moved too, but never past that end, or small
// groups would leapfrog out of the embedding. Then Negatives vertices drawn at random repel it.
//
// The last edges of a walk have the most effect on where it ends. So each epoch begins at a random edge, and a fit
// deals the edges out to EpochParts walks, so that groups of vertices can move together as they do in a serial run.
// A vertex of high degree stops after MaxEdges in an epoch, which keeps its ratio of attraction to repulsion, and
// balances the load.
type Forces struct {
	Dims, Epochs, Negatives, MaxEdges int
	LearningRate                      float64 // of the first epoch; it falls linearly to zero
	Seed                              uint64
	Curves                            *Curves
	// Windows, unless it is zero, makes a fit draw its negative samples from memory that stays in the cache. Before each
	// round of walks, a pool is filled with the positions of Windows x WindowSamples random vertices. Each WindowVertices
	// consecutive vertices then draw from the next window of the pool, in rotation. Every vertex is still equally likely.
	Windows int
}

// The sizes of a window of [Forces].
const (
	WindowSamples  = 256
	WindowVertices = 128
)

// PoolKey returns the key of a round's random numbers. Slot i of the pool takes the vertex that it draws at the counter i.
func (f *Forces) PoolKey(epoch, part int) uint64 {
	return rng.SplitMix64(^f.Seed, uint64(epoch*EpochParts+part))
}

// EpochParts is the number of walks that each vertex makes in an epoch of a fit.
const EpochParts = 4

// Curves is look-up tables of the attractive and repulsive force divided by the distance. A look-up is faster than
// a power and a division, and the same on every processor. Its steps of 2% vanish in the noise of the sampling.
type Curves struct{ Attraction, Repulsion [CurveSteps]float32 }

// The index of a squared distance in Curves is its float32 bits, shifted right by CurveShift.
const (
	CurveShift = 18
	CurveSteps = 1 << (31 - CurveShift)
)
