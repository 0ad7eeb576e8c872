package backend

import (
	"context"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels"
)

// Training is the rows that UMAP maps: the input of a fit, or a model's copy.
type Training struct {
	*Corpus
	NoSearch bool // their neighbours are given
}

// RunMapper is Run for UMAP, where x is the input of the call.
func RunMapper(ctx context.Context, method string, x *data.Matrix, t Training, work dispatch.Work, algorithm func(ops.UMAP) error) (accel.Placement, error) {
	rows := t.Rows
	call := dispatch.Call{
		Method: method, Input: matrix.Of(x), Work: work,
		GPU: func(s *gpu.Session) error {
			if !t.NoSearch {
				return kernels.RunMapper(s, rows, t.Metric, algorithm)
			}
			if rows.Device() == nil {
				if err := fallback.Check(ctx, rows.OnHost()); err != nil {
					return err
				}
			}
			return kernels.RunMapperWithoutSearch(s, rows, algorithm)
		},
		CPU: func() error { return algorithm(fallback.OpenMapper(ctx, rows, t.Metric, t.Prepared)) },
	}
	if call.Input == rows && !t.NoSearch {
		call.SplitRows = rows.Shape().Rows
		call.Split = func(shares []dispatch.Share) error {
			return shares[0].Run(func(s *gpu.Session) error {
				return kernels.RunMapperWithoutSearch(s, rows, func(m ops.UMAP) error { return algorithm(splitSearch{m, t.split(ctx, shares)}) })
			})
		}
	}
	return accel.Run(ctx, call)
}

// splitSearch finds a fit's neighbours on several devices, and leaves the rest to one.
type splitSearch struct {
	ops.UMAP
	index ops.Index
}

func (m splitSearch) Graph(r ops.GraphRequest) (ops.Graph, error) {
	found, err := m.index.Nearest(nil, r.K)
	if err != nil {
		return nil, err
	}
	r.Given = &found
	return m.UMAP.Graph(r)
}
