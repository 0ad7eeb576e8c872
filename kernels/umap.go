package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// RunMapper is RunIndex for UMAP.
func RunMapper(s *gpu.Session, t *matrix.Storage, metric ops.Metric, algorithm func(ops.UMAP) error) error {
	return RunIndex(s, t, metric, func(x ops.Index) error {
		return algorithm(&mapper{s, t.Shape().Rows, x.(*index), x.(*index).Gather})
	})
}

// RunMapperWithoutSearch is for a graph that is given. It checks rows that are on the device, and
// leaves those on the host where they are.
func RunMapperWithoutSearch(s *gpu.Session, t *matrix.Storage, algorithm func(ops.UMAP) error) error {
	m := &mapper{s: s, n: t.Shape().Rows}
	if t.Device() == nil {
		m.gather = func(rows []int) ([]float64, error) { return t.OnHost().Gather(rows), nil }
		return algorithm(m)
	}
	return Run(s, t, nil, func(r ops.KMeans) error {
		if _, err := r.Magnitudes(); err != nil {
			return err
		}
		m.gather = r.Gather
		return algorithm(m)
	})
}

type mapper struct {
	s      *gpu.Session
	n      int
	index  *index
	gather func(rows []int) ([]float64, error)
}

func (m *mapper) Gather(rows []int) ([]float64, error) { return m.gather(rows) }

func (m *mapper) Graph(r ops.GraphRequest) (ops.Graph, error) {
	if r.Given != nil {
		return newFuzzyGraph(m.s, m.n, gpu.Put(m.s, r.Given.Rows), gpu.Put(m.s, r.Given.Keys), r), m.s.Err()
	}
	rows, keys, err := m.index.nearestOnDevice(nil, r.K)
	if err != nil {
		return nil, err
	}
	return newFuzzyGraph(m.s, m.n, rows, keys, r), m.s.Err()
}

func (m *mapper) Place(queries *matrix.Storage, smoothing ops.Smoothing, fixed []float32, f ops.Forces) (ops.Layout, error) {
	rows, keys, err := m.index.nearestOnDevice(queries, smoothing.K)
	if err != nil {
		return nil, err
	}
	return newQueryLayout(m.s, queries.Shape().Rows, rows, keys, smoothing, fixed, f), m.s.Err()
}
