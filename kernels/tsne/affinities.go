// Package tsne is ops.TSNE on the GPU: the affinities, and the gradient descent. Package knn finds the neighbours, and
// package graph symmetrises them.
package tsne

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/graph"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
)

// Open adds t-SNE's stages to a k-NN graph, for the duration of the session.
func Open(s *gpu.Session, knn ops.KNNGraph) ops.TSNE { return stages{knn, s} }

type stages struct {
	ops.KNNGraph
	s *gpu.Session
}

type affinities struct {
	graph.CSR
	numbers cuda.Ptr // null if the vertices are numbered as the rows are
}

// Affinities frees the lists.
func (m stages) Affinities(lists ops.NeighborLists, r ops.AffinityRequest) (ops.Affinities, error) {
	found, err := knn.OnDevice(m.s, lists)
	if err != nil {
		return nil, err
	}
	s, n, k, a := m.s, found.Queries, found.K, new(affinities)
	if r.Numbers != nil {
		a.numbers = gpu.Put(s, r.Numbers)
		found = found.Renumber(a.numbers)
	}
	const passes = 10 // about as many as the search for a row's bandwidth makes
	inRanges(s, n, launch.Cost{Bytes: 16 * passes * float64(k), Float64Products: 16 * passes * float64(k)}, func(first, end int) {
		launchTsneConditionals(s, launch.GridStride(s, end-first), tsneConditionalsArgs{
			Neighbors: found.Rows, Keys: found.Keys, First: first, End: end, K: k, Squared: launch.Flag(r.Squared), Perplexity: r.Perplexity,
		})
	})
	joined := graph.Symmetrize(s, found.Rows, found.Keys, n, k, ops.MeanMix)
	s.Free(found.Keys)
	a.CSR = joined.CSR()
	return a, s.Err()
}

// inRanges divides the vertices among launches of bounded length.
func inRanges(s *gpu.Session, vertices int, each launch.Cost, visit func(first, end int)) {
	for first, most := 0, launch.Most(s, each, launch.BlockThreads); first < vertices; first += most {
		visit(first, min(first+most, vertices))
	}
}
