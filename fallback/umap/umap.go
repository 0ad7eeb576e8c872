// Package umap is the CPU's stages of UMAP (McInnes, Healy and Melville, 2018): the fuzzy graph of the
// nearest neighbours, and its layout by stochastic gradient descent.
package umap

import (
	"context"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/fallback/knn"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Open returns UMAP's stages over a matrix that is in use, for the duration of ctx.
// It calls prepare only for an exact search.
func Open(ctx context.Context, t *matrix.Storage, metric ops.Metric, prepare func(context.Context) (*knn.Prepared, error)) ops.UMAP {
	return &stages{workers.New(ctx), t, metric, prepare}
}

type stages struct {
	workers.Pool
	rows    *matrix.Storage
	metric  ops.Metric
	prepare func(context.Context) (*knn.Prepared, error)
}

func (m *stages) Gather(rows []int) ([]float64, error) {
	host, err := m.rows.HostInUse(m.Ctx)
	if err != nil {
		return nil, err
	}
	return host.Gather(rows), nil
}

func (m *stages) nearest(queries *matrix.Storage, k int) (ops.Neighbors, error) {
	prepared, err := m.prepare(m.Ctx)
	if err != nil {
		return ops.Neighbors{}, err
	}
	return prepared.Index(m.Ctx).Nearest(queries, k)
}

func (m *stages) Graph(r ops.GraphRequest) (ops.Graph, error) {
	g := &fuzzyGraph{Pool: m.Pool, n: m.rows.Shape().Rows, k: r.K}
	g.approximate = r.Given == nil && r.MayApproximate && knn.DescentPays(m.rows.Shape(), m.metric, r.K)
	neighbors, err := m.neighbors(r, g.approximate)
	if err != nil {
		return nil, err
	}
	return g, g.build(neighbors, r)
}

func (m *stages) neighbors(r ops.GraphRequest, approximate bool) (ops.Neighbors, error) {
	if r.Given == nil && !approximate {
		return m.nearest(nil, r.K)
	}
	host, err := m.rows.HostInUse(m.Ctx)
	if err == nil {
		err = distance.Check(m.Ctx, host)
	}
	switch {
	case err != nil:
		return ops.Neighbors{}, err
	case approximate:
		return knn.Descend(m.Ctx, host, m.metric, r.K, r.Seed, r.Report)
	default:
		return *r.Given, nil
	}
}
