package fallback

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// OpenMapper returns UMAP's stages over a table that is in use, for the duration of ctx.
// It calls prepare only for an exact search.
func OpenMapper(ctx context.Context, t *matrix.Storage, metric ops.Metric, prepare func(context.Context) (*Prepared, error)) ops.UMAP {
	return &mapper{crew{ctx, parallel.Workers()}, t, metric, prepare}
}

type mapper struct {
	crew
	rows    *matrix.Storage
	metric  ops.Metric
	prepare func(context.Context) (*Prepared, error)
}

// crew shares out the vertices of a graph.
type crew struct {
	ctx     context.Context
	workers int
}

// each visits n items in blocks that suit about this many operations for each.
func (c crew) each(n, operations int, visit func(start, end int)) error {
	return parallel.Blocks(c.ctx, c.workers, n, max(1, 4*taskElements/operations), func(_, start, end int) { visit(start, end) })
}

func (m *mapper) Gather(rows []int) ([]float64, error) {
	host, err := m.rows.HostInUse(m.ctx)
	if err != nil {
		return nil, err
	}
	return host.Gather(rows), nil
}

func (m *mapper) nearest(queries *matrix.Storage, k int) (ops.Neighbors, error) {
	prepared, err := m.prepare(m.ctx)
	if err != nil {
		return ops.Neighbors{}, err
	}
	return prepared.Index(m.ctx).Nearest(queries, k)
}

func (m *mapper) Graph(r ops.GraphRequest) (ops.Graph, error) {
	g := &fuzzyGraph{crew: m.crew, n: m.rows.Shape().Rows, k: r.K}
	g.approximate = r.Given == nil && r.MayApproximate && descentPays(m.rows.Shape(), m.metric, r.K)
	neighbors, err := m.neighbors(r, g.approximate)
	if err != nil {
		return nil, err
	}
	return g, g.build(neighbors, r)
}

func (m *mapper) neighbors(r ops.GraphRequest, approximate bool) (ops.Neighbors, error) {
	if r.Given == nil && !approximate {
		return m.nearest(nil, r.K)
	}
	host, err := m.rows.HostInUse(m.ctx)
	if err == nil {
		err = Check(m.ctx, host)
	}
	switch {
	case err != nil:
		return ops.Neighbors{}, err
	case approximate:
		return descend(m.crew, host, m.metric, r)
	default:
		return *r.Given, nil
	}
}
