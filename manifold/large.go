package manifold

import (
	"context"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// graphRecall is the share of the true neighbours that a large input's graph has. Those that take the place of the rest
// are nearly as close, and have the weakest edges.
const graphRecall = 0.9

// prepare does what reads every row before the fuzzy graph is begun. It finds a large input's neighbours, which sets
// p.found, and returns the vertices' initial positions, or nil if they are to come from the graph.
func (p *problem) prepare(ctx context.Context) (start []float32, err error) {
	settings := ivf.Settings{Metric: p.metric, Recall: graphRecall, K: p.NNeighbors - 1, Report: p.call.Report}
	if p.ExactNeighbors || p.given != nil || !ivf.SuitsGraph(p.call.Shape, settings) {
		return p.startWithoutGraph(ctx, p.x)
	}
	read := func(x *data.Matrix) (err error) {
		if start, err = p.startWithoutGraph(ctx, x); err == nil {
			p.found, p.numbers, err = ivf.Graph(ctx, p.call.Method, x, settings)
		}
		return err
	}
	if p.Init == PCA {
		const calls = 32 // about as many passes as the two make
		err = backend.Stage(ctx, p.call.Method, p.x, calls, read)
	} else {
		err = read(p.x)
	}
	if err == nil {
		p.classes, err = ops.ByVertex(ctx, p.numbers, p.classes)
	}
	if err != nil {
		return nil, err
	}
	return ops.ByVertex(ctx, p.numbers, start)
}

// windowsFor returns the Windows of ops.Forces for a large input. The pool samples one vertex in eight, so that
// filling it costs little beside a round of walks, up to 2 MB in two dimensions.
func windowsFor(rows int) int { return min(parallel.CeilDiv(rows, 8*ops.WindowSamples), 1024) }
