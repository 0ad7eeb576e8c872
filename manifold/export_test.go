package manifold

import (
	"context"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Graph returns the request that a fit makes, and its whole graph, with no edge dropped as too weak.
func Graph(ctx context.Context, u UMAP, x *data.Matrix, y *[]int) (request ops.GraphRequest, edges ops.Adjacency, err error) {
	p, err := newProblem(ctx, u, x, y, nil)
	if err != nil {
		return request, edges, err
	}
	request = p.graphRequest()
	request.Floor = 0
	_, err = backend.RunMapper(ctx, "UMAP.Graph", x, p.training(), p.work(), func(m ops.UMAP) error {
		graph, err := m.Graph(request)
		if err == nil {
			edges, err = graph.Edges()
		}
		return err
	})
	return request, edges, err
}
