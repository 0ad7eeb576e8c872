// Package umap is the CPU's stages of ops.UMAP: the fuzzy graph of the
// nearest neighbours, and its layout by stochastic gradient descent.
package umap

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/fallback/graph"
	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Open adds UMAP's stages to a k-NN graph, for the duration of ctx.
func Open(ctx context.Context, knn ops.KNNGraph) ops.UMAP { return stages{knn, workers.New(ctx)} }

type stages struct {
	ops.KNNGraph
	workers.Pool
}

// fuzzyGraph is UMAP's fuzzy simplicial set over n rows of k neighbours each.
type fuzzyGraph struct {
	graph.CSR
	n, k    int
	numbers ops.Numbering
}

func (m stages) FuzzyGraph(lists ops.NeighborLists, r ops.FuzzyRequest) (ops.FuzzyGraph, error) {
	neighbors, err := lists.OnHost()
	if err == nil {
		neighbors, err = graph.Renumber(m.Pool, neighbors, r.Numbers)
	}
	if err != nil {
		return nil, err
	}
	g := &fuzzyGraph{graph.CSR{Pool: m.Pool}, len(neighbors.Rows) / neighbors.K, neighbors.K, r.Numbers}
	memberships := hostmemory.Make[float32](g.n * g.k)
	err = g.Each(g.n, 200*g.k, func(start, end int) {
		scratch := make([]float64, g.k)
		for i := start; i < end; i++ {
			Memberships(r.Smoothing, memberships[i*g.k:][:g.k], neighbors.Keys[i*g.k:][:g.k], scratch)
		}
	})
	if err != nil {
		return nil, err
	}
	l, err := graph.Symmetrize(m.Pool, neighbors.Rows, memberships, g.k, r.MixRatio)
	if err == nil && r.Labels != nil {
		err = g.supervise(l, r)
	}
	if err == nil {
		err = g.rescale(l.Weights, float32(r.MinWeight))
	}
	if err != nil {
		return nil, err
	}
	g.CSR, err = l.CSR()
	return g, err
}

// maxWeight is an atomic maximum of weights. They are not negative, so they order as their bits do.
type maxWeight struct{ bits atomic.Uint32 }

func (p *maxWeight) raise(weight float32) {
	for bits := math.Float32bits(weight); ; {
		if old := p.bits.Load(); bits <= old || p.bits.CompareAndSwap(old, bits) {
			return
		}
	}
}

func (p *maxWeight) normalize(weight float32) float32 {
	if weight == 0 {
		return 0
	}
	return weight / math.Float32frombits(p.bits.Load())
}

// supervise weakens the edges between different or unknown labels, and then restores local connectivity.
func (g *fuzzyGraph) supervise(l graph.Joined, r ops.FuzzyRequest) error {
	peaks := hostmemory.Make[maxWeight](g.n)
	err := l.EachEdge(16, func(from, edge int) {
		switch a, b := r.Labels[from], r.Labels[l.To[edge]]; {
		case a < 0 || b < 0:
			l.Weights[edge] *= float32(r.Unknown)
		case a != b:
			l.Weights[edge] *= float32(r.Different)
		}
		peaks[from].raise(l.Weights[edge])
		peaks[l.To[edge]].raise(l.Weights[edge])
	})
	if err != nil {
		return err
	}
	return l.EachEdge(16, func(from, edge int) {
		l.Weights[edge] = ops.Join(peaks[from].normalize(l.Weights[edge]), peaks[l.To[edge]].normalize(l.Weights[edge]), 1)
	})
}

func (g *fuzzyGraph) rescale(weights []float32, minWeight float32) error {
	var peak maxWeight
	if err := g.Each(len(weights), 4, func(start, end int) { peak.raise(slices.Max(weights[start:end])) }); err != nil {
		return err
	}
	return g.Each(len(weights), 4, func(start, end int) {
		for i := start; i < end; i++ {
			if weights[i] = peak.normalize(weights[i]); weights[i] < minWeight {
				weights[i] = 0
			}
		}
	})
}
