package backend

import (
	"context"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	cpuumap "github.com/gpuaccel/gpuaccel/fallback/umap"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpuumap "github.com/gpuaccel/gpuaccel/kernels/umap"
)

// UMAPTransform returns the operation that embeds a call's input among a model's training rows.
func UMAPTransform(training *Corpus) Op[ops.UMAP] {
	return Op[ops.UMAP]{
		GPU: func(s *gpu.Session, _ *matrix.Storage, use func(ops.UMAP) error) error {
			return gpuumap.Run(s, training.Rows, training.Metric, use)
		},
		CPU: func(ctx context.Context, _ *matrix.Storage) (ops.UMAP, error) {
			return cpuumap.Open(ctx, training.Rows, training.Metric, training.prepared), nil
		},
	}
}

// UMAPFit returns the operation that embeds the training rows, which are the call's input. Several devices
// share the k-NN search, unless the neighbours are given, and the first does the rest.
func UMAPFit(training *Corpus, neighborsGiven bool) Op[ops.UMAP] {
	op := UMAPTransform(training)
	if neighborsGiven {
		op.GPU = umapWithoutSearch
		return op
	}
	op.SplitRows = training.Rows.Shape().Rows
	op.Split = func(ctx context.Context, shares []dispatch.Share, use func(ops.UMAP) error) error {
		return training.indexOnDevices(ctx, shares, func(index ops.Index) error {
			return shares[0].Run(func(s *gpu.Session) error {
				return gpuumap.RunWithoutSearch(s, training.Rows, func(m ops.UMAP) error { return use(splitSearch{m, index}) })
			})
		})
	}
	return op
}

// umapWithoutSearch checks host rows itself, since no search will upload and check them.
func umapWithoutSearch(s *gpu.Session, rows *matrix.Storage, use func(ops.UMAP) error) error {
	if rows.Device() == nil {
		if err := distance.Check(s.Context(), rows.OnHost()); err != nil {
			return err
		}
	}
	return gpuumap.RunWithoutSearch(s, rows, use)
}

// splitSearch takes a fit's neighbours from an index on several devices.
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
