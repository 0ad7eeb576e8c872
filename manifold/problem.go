package manifold

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// problem is the checked arguments of one fit.
type problem struct {
	resolved
	call    estimator.Problem
	x       *data.Matrix
	n, cols int
	classes []int32 // of each vertex; nil without supervision

	// A large input's graph comes from an inverted file, which also numbers its vertices. Otherwise these are nil.
	found   *backend.FoundGraph
	numbers ops.Numbering

	approximate bool // whether solve's neighbours were
}

// withProblem checks the arguments of a fit, and calls solve. y is nil without supervision.
func (u UMAP) withProblem(ctx context.Context, method string, x mat.Matrix, y *[]int, opts []data.FitOption, solve func(*UMAPModel, *problem) error) (*UMAPModel, error) {
	m := &UMAPModel{settings: u}
	return estimator.Fit(ctx, m, method, x, opts, func(ctx context.Context, call estimator.Problem) (err error) {
		p := &problem{resolved: m.resolved(), call: call, x: call.Input.Own, n: call.Rows, cols: call.Cols}
		if y != nil {
			p.classes, err = classesOf(*y, p.n)
		}
		if err == nil && p.given == nil {
			err = backend.CheckScale(ctx, matrix.Of(p.x), p.metric)
		}
		if err != nil {
			return err
		}
		return solve(m, p)
	})
}

// solve returns the embedding, which may be on the device if onDevice is set.
func (p *problem) solve(ctx context.Context, onDevice bool) (*data.Matrix, error) {
	var embedding *data.Matrix
	start, err := p.prepare(ctx)
	if err == nil {
		embedding, err = p.layOut(ctx, start, onDevice)
	}
	if err = errors.Join(err, p.found.Close()); err != nil {
		return nil, errors.Join(err, embedding.Close())
	}
	return embedding, nil
}

// layOut builds the fuzzy graph and runs its layout, from the spectral start if start is nil. The caller closes the
// embedding even after an error.
func (p *problem) layOut(ctx context.Context, start []float32, onDevice bool) (embedding *data.Matrix, err error) {
	forces := p.forces(p.NNeighbors - 1)
	if p.numbers != nil {
		forces.Windows = windowsFor(p.n)
	}
	err = estimator.Solve(ctx, p.call, p.op(), p.work(), func(stages ops.UMAP) error {
		graph, err := p.fuzzyGraph(ctx, stages, p.fuzzyRequest())
		if err != nil {
			return err
		}
		positions := slices.Clone(start) // the layout overwrites them, and the call may be retried
		if start == nil {
			if positions, err = p.spectralStart(ctx, stages, graph); err != nil {
				return err
			}
		}
		p.call.Report("layout", 0, *p.NEpochs)
		layout, err := graph.Layout(positions, forces)
		if err == nil {
			err = runEpochs(layout, *p.NEpochs, p.call.Report)
		}
		if err != nil {
			return err
		}
		result, err := layout.Positions(onDevice)
		embedding = matrix.Wrap[data.Matrix](result)
		return err
	})
	return embedding, err
}

func (p *problem) op() backend.Op[ops.UMAP] {
	if p.found != nil {
		return backend.UMAP(p.found.Op())
	}
	if p.given != nil {
		return backend.UMAP(backend.PrecomputedKNNGraph(*p.given))
	}
	return backend.UMAP(backend.KNNGraph(backend.NewCorpus(matrix.Of(p.x), p.metric)))
}

func (p *problem) reporter(stage string) func(done, total int) {
	return func(done, total int) { p.call.Report(stage, done, total) }
}

// fuzzyGraph searches for one fewer than NNeighbors, which counts the row itself.
func (p *problem) fuzzyGraph(ctx context.Context, stages ops.UMAP, r ops.FuzzyRequest) (ops.FuzzyGraph, error) {
	if p.found == nil {
		p.call.Report("neighbors", 0, 1)
	}
	lists, approximate, err := stages.Search(ops.KNNRequest{
		K: p.NNeighbors - 1, MayApproximate: !p.ExactNeighbors, Seed: p.seed(seedSearch), Report: p.reporter("descent"),
	})
	if err == nil {
		lists, err = withoutUnrelated(ctx, p.call, p.metric, lists, p.given != nil, stages)
	}
	if err != nil {
		return nil, err
	}
	p.approximate = approximate
	graph, err := stages.FuzzyGraph(lists, r)
	if err == nil {
		p.call.Report("neighbors", 1, 1)
	}
	return graph, err
}

func (p *problem) fuzzyRequest() ops.FuzzyRequest {
	r := ops.FuzzyRequest{
		Smoothing: p.smoothing(*p.LocalConnectivity), MixRatio: *p.SetOpMixRatio,
		Numbers: p.numbers, Labels: p.classes, Unknown: math.Exp(-1), Different: math.Exp(-2.5 / (1 - *p.TargetWeight)),
	}
	r.Squared = r.Squared && p.given == nil
	// An edge too weak to be sampled in any epoch does not shape the initial positions either.
	if r.MinWeight = 1 / float64(defaultEpochs(p.n)); *p.NEpochs > 10 {
		r.MinWeight = 1 / float64(*p.NEpochs)
	}
	return r
}

// runEpochs runs the layout in batches of epochs, so that it can report progress and notice cancellation.
func runEpochs(layout ops.Layout, epochs int, report func(stage string, done, total int)) (err error) {
	stride := min(max(parallel.CeilDiv(epochs, 10), 10), 50)
	for first := 0; first < epochs && err == nil; first += stride {
		end := min(first+stride, epochs)
		if err = layout.Advance(first, end); err == nil {
			report("layout", end, epochs)
		}
	}
	return err
}

// fill solves the problem, copying the rows into the model meanwhile, and returns the embedding.
func (p *problem) fill(ctx context.Context, m *UMAPModel, onDevice bool) (*data.Matrix, error) {
	copied := make(chan error, 1)
	copying, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		copied <- hostmemory.Catch(func() (err error) {
			m.rows, err = copyRows(copying, p.x)
			return err
		})
	}()
	embedding, err := p.solve(ctx, onDevice)
	if err != nil {
		stop()
	}
	var positions *matrix.Storage
	if err = cmp.Or(err, <-copied); err == nil {
		// The caller may write to the slice of the matrix that it is given.
		positions, err = copyRows(ctx, embedding)
	}
	if err != nil {
		return nil, errors.Join(err, embedding.Close())
	}
	m.embedding, m.approximate = positions.OnHost().Float32s, p.approximate
	m.ready()
	return embedding, nil
}
