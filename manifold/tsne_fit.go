package manifold

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// tsneFit is the fit of one model.
type tsneFit struct {
	TSNE
	estimator.Problem
	model  *TSNEModel
	metric ops.Metric

	// A large input's graph comes from an inverted file, which also numbers its vertices. Otherwise these are nil.
	found   *backend.FoundGraph
	numbers ops.Numbering
}

func newTSNEFit(m *TSNEModel, p estimator.Problem) *tsneFit {
	return &tsneFit{TSNE: m.settings, Problem: p, model: m, metric: estimator.Metric(m.settings.Metric)}
}

// fit also returns the embedding, which may be on the device if x is and followInput is set.
func (t TSNE) fit(ctx context.Context, method string, x mat.Matrix, opts []data.FitOption, followInput bool) (*TSNEModel, *data.Matrix, error) {
	var embedding *data.Matrix
	m := &TSNEModel{settings: t}
	m, err := estimator.Fit(ctx, m, method, x, opts, func(ctx context.Context, p estimator.Problem) (err error) {
		f := newTSNEFit(m, p)
		embedding, err = f.solve(ctx, followInput && p.Input.Own.OnDevice())
		if err = errors.Join(err, f.found.Close()); err != nil {
			return err
		}
		// The caller may write to the slice of the matrix that it is given.
		positions, err := copyRows(ctx, embedding)
		if err == nil {
			m.embedding = positions.OnHost().Float32s
		}
		return err
	})
	if err != nil {
		return nil, nil, errors.Join(err, embedding.Close())
	}
	return m, embedding, nil
}

// solve returns the embedding, which the caller closes even after an error.
func (f *tsneFit) solve(ctx context.Context, onDevice bool) (embedding *data.Matrix, err error) {
	start, err := f.prepare(ctx)
	if err != nil {
		return nil, err
	}
	search := backend.KNNGraph(backend.NewCorpus(matrix.Of(f.Input.Own), f.metric))
	if f.found != nil {
		search = f.found.Op()
	}
	err = estimator.Solve(ctx, f.Problem, backend.TSNE(search), f.work(), func(stages ops.TSNE) error {
		affinities, err := f.affinities(ctx, stages)
		if err != nil {
			return err
		}
		descent, err := f.descend(ctx, affinities, slices.Clone(start)) // the call may be retried
		if err != nil {
			return err
		}
		positions, err := descent.Positions(onDevice)
		embedding = matrix.Wrap[data.Matrix](positions)
		return err
	})
	return embedding, err
}

// prepare returns the vertices' initial positions, and finds a large input's neighbours.
func (f *tsneFit) prepare(ctx context.Context) (start []float32, err error) {
	if err = backend.CheckScale(ctx, matrix.Of(f.Input.Own), f.metric); err == nil {
		start, err = f.start(ctx)
	}
	if err == nil && f.mayApproximate() {
		settings := ivf.Settings{Metric: f.metric, Recall: graphRecall, K: f.neighbors(f.Rows), Report: f.Report}
		f.found, f.numbers, err = ivf.Graph(ctx, f.Problem.Method, f.Input.Own, settings)
	}
	if err != nil {
		return nil, err
	}
	return ops.ByVertex(ctx, f.numbers, start)
}

func (f *tsneFit) mayApproximate() bool { return !f.ExactNeighbors && f.TSNE.Method != ExactMethod }

func (f *tsneFit) affinities(ctx context.Context, stages ops.TSNE) (ops.Affinities, error) {
	if f.found == nil {
		f.Report("neighbors", 0, 1)
	}
	lists, approximate, err := stages.Search(ops.KNNRequest{
		K: f.neighbors(f.Rows), MayApproximate: f.mayApproximate(), Seed: rng.SplitMix64(f.RandomState, seedSearch),
		Report: func(done, total int) { f.Report("descent", done, total) },
	})
	if err == nil && f.TSNE.Method != ExactMethod { // which lists every row, and so favours none
		lists, err = withoutUnrelated(ctx, f.Problem, f.metric, lists, false, stages)
	}
	if err != nil {
		return nil, err
	}
	f.model.approximate = approximate
	affinities, err := stages.Affinities(lists, ops.AffinityRequest{Perplexity: f.Perplexity, Squared: f.metric == ops.Euclidean, Numbers: f.numbers})
	if err == nil {
		f.Report("neighbors", 1, 1)
	}
	return affinities, err
}

// work counts an arc, a pair of points, a usual mesh and a point as the values that a core would scan in the same time.
func (f *tsneFit) work() dispatch.Work {
	const arc, pair, mesh, point, waitsPerStep = 1, 0.3, 2e6, 60, 3
	rows, k, steps := float64(f.Rows), f.neighbors(f.Rows), float64(f.MaxIter)
	arcs, repulsion := 1.5*rows*float64(k), float64(mesh)
	if f.sumsPairs() {
		repulsion = pair * rows * rows * float64(max(f.NComponents-1, 1))
	} else if f.Rows < maxFineRows {
		repulsion /= fineSpacing * fineSpacing
	}
	work := dispatch.Work{Scan: steps*(arc*arcs+point*rows+repulsion) + 200*arcs, Syncs: 100 + waitsPerStep*steps, TransferBytes: 8 * rows * steps / checkEvery}
	if f.found != nil {
		return work
	}
	return work.Plus(backend.SearchWork(f.Shape, f.metric, f.Rows, k))
}
