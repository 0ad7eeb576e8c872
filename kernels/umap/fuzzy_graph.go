// Package umap is ops.UMAP on the GPU: the fuzzy graph and the layout. Package knn finds the neighbours, and
// package graph symmetrises them, and finds the components and the spectral start.
package umap

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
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

// FuzzyGraph frees the lists.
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
	s, n := m.s, found.Queries
	launchUmapMemberships(s, launch.GridStride(s, n), umapMembershipsArgs{Smoothing: smoothingOf(r.Smoothing, found.K), Rows: n, Keys: found.Keys})
	joined := graph.Symmetrize(s, found.Rows, found.Keys, n, found.K, r.MixRatio)
	s.Free(found.Keys)
	grid, edges := launch.GridStride(s, n*found.K), joined.DirectedEdgesParam
	if r.Labels != nil {
		labels, maxima := gpu.Put(s, r.Labels), s.Zeroed(4*n)
		launchUmapApplyLabels(s, grid, umapApplyLabelsArgs{Edges: edges, Labels: labels, Unknown: r.Unknown, Different: r.Different, VertexMaxima: maxima})
		launchUmapRenormalize(s, grid, umapRenormalizeArgs{Edges: edges, VertexMaxima: maxima})
		s.Free(labels, maxima)
	}
	maxWeight := s.Zeroed(4)
	launchUmapMaxWeight(s, grid, umapMaxWeightArgs{Edges: edges, MaxWeight: maxWeight})
	launchUmapRescale(s, grid, umapRescaleArgs{Edges: edges, MaxWeight: maxWeight, Least: r.MinWeight})
	s.Free(maxWeight)
	return &fuzzyGraph{joined.CSR(), found.K, numbers}, s.Err()
}
