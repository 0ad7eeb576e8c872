package eigenmap

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/spectral"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// graphRecall is the share of the true neighbours that a large input's graph has. It is higher than UMAP's, since the
// farthest neighbours, which are those missed, weigh as much as the nearest here.
const graphRecall = 0.95

// fit is the state of one call of [Settings.Fit].
type fit struct {
	Settings
	problem estimator.Problem
	request spectral.Request

	result      spectral.Eigenmap
	numbers     ops.Numbering
	scale       float64 // of the vectors, where the weights were rescaled
	approximate bool
}

// Fit returns scikit-learn's spectral_embedding of the rows, from the eigenvector numbered first up to end, which is at most the rows.
// The constant one is number 0.
func (s Settings) Fit(ctx context.Context, p estimator.Problem, first, end int) (embedding []float64, _ Outcome, err error) {
	f := &fit{Settings: s, problem: p, scale: 1, request: spectral.Request{
		Vertices: p.Rows, Count: end, Tolerance: **s.EigenTol, Seed: *s.RandomState,
		Report: func(done, total int) { p.Report("eigenvectors", done, total) },
	}}
	switch *s.Affinity {
	case data.NearestNeighborsAffinity:
		err = f.onNeighbors(ctx)
	case data.RBFAffinity:
		err = f.onKernel(ctx)
	default:
		err = f.onPrecomputed(ctx)
	}
	if errors.Is(err, spectral.ErrNoEdges) {
		err = fmt.Errorf("%w: %w", data.ErrInvalidInput, err)
	}
	if err == nil {
		embedding, err = f.embedding(ctx, first, end)
	}
	if err != nil {
		return nil, Outcome{}, err
	}
	return embedding, Outcome{f.result.Values[first:], f.result.Iterations, f.result.Converged, f.approximate}, nil
}

// onNeighbors searches for one fewer than NNeighbors, which counts the row itself. The Laplacian ignores that edge.
func (f *fit) onNeighbors(ctx context.Context) (err error) {
	p, k, rows := f.problem, *f.NNeighbors-1, matrix.Of(f.problem.Input.Own)
	if err := backend.CheckScale(ctx, rows, ops.Euclidean); err != nil {
		return err
	}
	var found *backend.FoundGraph
	if !*f.ExactNeighbors {
		found, f.numbers, err = ivf.Graph(ctx, p.Method, p.Input.Own, ivf.Settings{Metric: ops.Euclidean, Recall: graphRecall, K: k, Report: p.Report})
		if err != nil {
			return err
		}
	}
	search, work := backend.KNNGraph(backend.NewCorpus(rows, ops.Euclidean)), f.graphWork(1.5*float64(p.Rows)*float64(k))
	if found != nil {
		search = found.Op()
	} else {
		work = work.Plus(backend.SearchWork(rows.Shape(), ops.Euclidean, p.Rows, k))
		p.Report("neighbors", 0, 1)
	}
	err = estimator.Solve(ctx, p, backend.NeighborGraph(search), work, func(stages ops.NeighborGraph) error {
		lists, approximate, err := stages.Search(ops.KNNRequest{K: k})
		if err != nil {
			return err
		}
		graph, err := stages.Symmetrize(lists, f.numbers)
		if err != nil {
			return err
		}
		p.Report("neighbors", 1, 1)
		f.approximate = approximate
		f.result, err = spectral.OfGraph(ctx, graph, f.request)
		return err
	})
	return errors.Join(err, found.Close())
}

func (f *fit) onKernel(ctx context.Context) error {
	const products = 20
	p := f.problem
	rows, err := matrix.Of(p.Input.Own).ToHost(ctx)
	if err != nil {
		return err
	}
	references, err := backend.NewKernelReferences(ctx, ops.Kernel{Kind: ops.RBFKernel, Gamma: *f.Gamma}, rows)
	if err != nil {
		return err
	}
	work := references.Work(p.Rows, f.width()).Plus(f.iterationWork()).Times(products)
	err = estimator.Solve(ctx, p, backend.KernelGraph(references), work, func(graph ops.KernelGraph) (err error) {
		f.result, err = spectral.OfKernel(ctx, graph, f.request)
		return err
	})
	if errors.Is(err, spectral.ErrNoEdges) {
		return fmt.Errorf("%w, since exp(-Gamma |x - y|²) underflows with a Gamma of %g; lower it, or scale the columns", err, *f.Gamma)
	}
	return err
}

func (f *fit) onPrecomputed(ctx context.Context) error {
	edges, unit, err := adjacencyOf(ctx, matrix.Of(f.problem.Input.Own))
	if err != nil {
		return err
	}
	f.scale = 1 / math.Sqrt(unit)
	arcs := float64(len(edges.List))
	work := f.graphWork(arcs).Plus(dispatch.Work{TransferBytes: 8 * arcs})
	return estimator.Solve(ctx, f.problem, backend.Graph(edges), work, func(graph ops.Graph) (err error) {
		f.result, err = spectral.OfGraph(ctx, graph, f.request)
		return err
	})
}

func (f *fit) width() int { return spectral.WidthFor(f.request.Count) }

// iterationWork is the dense algebra of one iteration of the solver.
func (f *fit) iterationWork() dispatch.Work {
	const passes, products = 40, 30
	size := float64(f.problem.Rows) * float64(f.width())
	return dispatch.Work{Scan: passes * size, ProductFlops: 2 * products * size * float64(f.width()), Syncs: 20}
}

// graphWork is that of the solver on a graph of this many arcs.
func (f *fit) graphWork(arcs float64) dispatch.Work {
	const iterations, products, gathersInAScan, launchesInASync = 8, 300, 8, 3
	width := float64(f.width())
	return f.iterationWork().Times(iterations).Plus(dispatch.Work{
		Scan: products * arcs * width / gathersInAScan, Syncs: products / launchesInASync, TransferBytes: 8 * width * float64(f.problem.Rows),
	})
}

// embedding copies some vectors in the order of the rows. As in scikit-learn, each one's first value of greatest magnitude is made positive.
func (f *fit) embedding(ctx context.Context, first, end int) ([]float64, error) {
	const blockRows = 4096
	n, cols := f.problem.Rows, end-first
	out, peaks := hugepage.Unzeroed[float64](n*cols), hugepage.Make[float64](parallel.CeilDiv(n, blockRows)*cols)
	raise := func(peaks, values []float64) {
		for j, value := range values {
			if math.Abs(value) > math.Abs(peaks[j]) {
				peaks[j] = value
			}
		}
	}
	err := parallel.Blocks(ctx, parallel.Workers(), n, blockRows, func(_, start, end int) {
		for row := start; row < end; row++ {
			vertex := row
			if f.numbers != nil {
				vertex = int(f.numbers[row])
			}
			copy(out[row*cols:][:cols], f.result.Vectors[vertex*f.result.Stride+first:])
		}
		for row := start; row < end; row++ {
			raise(peaks[start/blockRows*cols:], out[row*cols:][:cols])
		}
	})
	if err != nil {
		return nil, err
	}
	factors := make([]float64, cols)
	for block := 0; block < len(peaks); block += cols {
		raise(factors, peaks[block:][:cols])
	}
	for j, peak := range factors {
		factors[j] = math.Copysign(f.scale, peak)
	}
	return out, parallel.Each(ctx, n, func(row int) {
		for j, factor := range factors {
			out[row*cols+j] *= factor
		}
	})
}
