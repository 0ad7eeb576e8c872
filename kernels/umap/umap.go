// Package umap is ops.UMAP on the GPU: the fuzzy graph and the layout. Package knn finds the neighbours, and
// package graph the components and the spectral start.
package umap

import (
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
)

// Run calls algorithm with the training rows on the session's device, and again if memory runs out, as knn.Run does.
func Run(s *gpu.Session, t *matrix.Storage, metric ops.Metric, algorithm func(ops.UMAP) error) error {
	return input.Run(s, t, func(src *input.Source) error {
		index, err := knn.Open(src, metric)
		if err != nil {
			return err
		}
		return algorithm(&training{src, index})
	})
}

// RunWithoutSearch is Run for a fit whose neighbours are given. It checks rows that are on the device, and
// leaves those on the host where they are.
func RunWithoutSearch(s *gpu.Session, t *matrix.Storage, algorithm func(ops.UMAP) error) error {
	if t.Device() == nil {
		return algorithm(&training{Source: input.LeftOnHost(s, t.OnHost())})
	}
	return input.Run(s, t, func(src *input.Source) error {
		if err := src.CheckValues(); err != nil {
			return err
		}
		return algorithm(&training{Source: src})
	})
}

type training struct {
	*input.Source
	index *knn.Index // nil if the neighbours are given
}

func (t *training) Graph(r ops.GraphRequest) (ops.Graph, error) {
	s := t.Session
	if r.Given != nil {
		return newFuzzyGraph(s, t.Rows, gpu.Put(s, r.Given.Rows), gpu.Put(s, r.Given.Keys), r), s.Err()
	}
	rows, keys, err := t.index.NearestOnDevice(nil, r.K)
	if err != nil {
		return nil, err
	}
	return newFuzzyGraph(s, t.Rows, rows, keys, r), s.Err()
}

func (t *training) Place(queries *matrix.Storage, smoothing ops.Smoothing, fixed []float32, f ops.Forces) (ops.Layout, error) {
	rows, keys, err := t.index.NearestOnDevice(queries, smoothing.K)
	if err != nil {
		return nil, err
	}
	return newQueryLayout(t.Session, queries.Shape().Rows, rows, keys, smoothing, fixed, f), t.Session.Err()
}
