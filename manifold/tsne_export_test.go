package manifold

import (
	"context"
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func setUntilEnd(t testing.TB, variable *int, value int) {
	usual := *variable
	*variable = value
	t.Cleanup(func() { *variable = usual })
}

// ExaggerateFor shortens the exaggeration until the test ends, which also allows a MaxIter that low.
func ExaggerateFor(t testing.TB, steps int) { setUntilEnd(t, &exaggeratedSteps, steps) }

// UseMesh makes fits of any size use the mesh until the test ends.
func UseMesh(t testing.TB) { setUntilEnd(t, &minMeshRows, 0) }

// WithAffinities calls use with the graph of a fit that searches exactly.
func WithAffinities(ctx context.Context, t TSNE, x *data.Matrix, use func(ops.Affinities) error) error {
	m := &TSNEModel{settings: t}
	_, err := estimator.Fit(ctx, m, "Affinities", x, nil, func(ctx context.Context, p estimator.Problem) error {
		f := newTSNEFit(m, p)
		return estimator.Solve(ctx, p, backend.TSNE(backend.KNNGraph(backend.NewCorpus(matrix.Of(x), f.metric))), f.work(), func(stages ops.TSNE) error {
			affinities, err := f.affinities(ctx, stages)
			if err != nil {
				return err
			}
			return use(affinities)
		})
	})
	return err
}

// BoundsOf is boundsOf.
var BoundsOf = boundsOf
