package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// RunMapper is RunIndex for UMAP.
func RunMapper(s *gpu.Session, t *table.Table, metric seam.Metric, algorithm func(seam.Mapper) error) error {
	return RunIndex(s, t, metric, func(x seam.Index) error {
		return algorithm(&mapper{s, t.Shape().Rows, x.(*index), x.(*index).Gather})
	})
}

// RunMapperWithoutSearch is for a graph that is given. It checks rows that are on the device, and
// leaves those on the host where they are.
func RunMapperWithoutSearch(s *gpu.Session, t *table.Table, algorithm func(seam.Mapper) error) error {
	m := &mapper{s: s, n: t.Shape().Rows}
	if t.Device() == nil {
		m.gather = func(rows []int) ([]float64, error) { return t.OnHost().Gather(rows), nil }
		return algorithm(m)
	}
	return Run(s, t, nil, func(r seam.Rows) error {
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

func (m *mapper) Graph(r seam.GraphRequest) (seam.Graph, error) {
	if r.Given != nil {
		return newFuzzyGraph(m.s, m.n, gpu.Put(m.s, r.Given.Rows), gpu.Put(m.s, r.Given.Keys), r), m.s.Err()
	}
	rows, keys, err := m.index.nearestOnDevice(nil, r.K)
	if err != nil {
		return nil, err
	}
	return newFuzzyGraph(m.s, m.n, rows, keys, r), m.s.Err()
}

func (m *mapper) Place(queries *table.Table, smoothing seam.Smoothing, fixed []float32, f seam.Forces) (seam.Layout, error) {
	rows, keys, err := m.index.nearestOnDevice(queries, smoothing.K)
	if err != nil {
		return nil, err
	}
	return newQueryLayout(m.s, queries.Shape().Rows, rows, keys, smoothing, fixed, f), m.s.Err()
}
