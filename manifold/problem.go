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
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// problem is the checked arguments of one fit.
type problem struct {
	resolved
	call    estimator.Problem
	x       *data.Matrix
	n, cols int
	classes []int32 // nil without supervision
}

// outcome is what a fit finds.
type outcome struct {
	embedding   *data.Matrix
	approximate bool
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

func (p *problem) solve(ctx context.Context, onDevice bool) (result outcome, err error) {
	start, err := p.startWithoutGraph(ctx, p.call.Method)
	if err != nil {
		return result, err
	}
	err = estimator.Solve(ctx, p.call, p.op(), p.work(), func(m ops.UMAP) error {
		p.call.Report("neighbors", 0, 1)
		graph, err := m.Graph(p.graphRequest())
		if err != nil {
			return err
		}
		p.call.Report("neighbors", 1, 1)
		positions := slices.Clone(start) // the call may come again, on the CPU
		if start == nil {
			if positions, err = p.spectralStart(ctx, m, graph); err != nil {
				return err
			}
		}
		p.call.Report("layout", 0, *p.NEpochs)
		layout, err := graph.Layout(positions, p.forces())
		if err == nil {
			err = runEpochs(layout, *p.NEpochs, p.call.Report)
		}
		if err != nil {
			return err
		}
		embedding, err := layout.Positions(onDevice)
		result.embedding, result.approximate = matrix.Wrap[data.Matrix](embedding), graph.Approximate()
		return err
	})
	if err != nil {
		return outcome{}, errors.Join(err, result.embedding.Close())
	}
	return result, nil
}

func (p *problem) op() backend.Op[ops.UMAP] {
	return backend.UMAPFit(backend.NewCorpus(matrix.Of(p.x), p.metric), p.given != nil)
}

func (p *problem) graphRequest() ops.GraphRequest {
	r := ops.GraphRequest{
		Smoothing: p.smoothing(p.NNeighbors-1, *p.LocalConnectivity), Given: p.given,
		MayApproximate: !p.ExactNeighbors, Seed: p.seed(seedSearch), Report: func(done, total int) { p.call.Report("descent", done, total) },
		MixRatio: *p.SetOpMixRatio, Labels: p.classes, Unknown: math.Exp(-1), Different: math.Exp(-2.5 / (1 - *p.TargetWeight)),
	}
	r.Squared = r.Squared && p.given == nil
	// An edge too weak to act in any epoch does not shape the start either.
	if r.Floor = 1 / float64(defaultEpochs(p.n)); *p.NEpochs > 10 {
		r.Floor = 1 / float64(*p.NEpochs)
	}
	return r
}

// runEpochs stops now and then, to report and to let a device notice cancellation.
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

// fill solves the problem for a model, which meanwhile copies the rows, and returns the embedding.
func (p *problem) fill(ctx context.Context, m *UMAPModel, onDevice bool) (*data.Matrix, error) {
	copied := make(chan error, 1)
	copying, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		var err error
		m.rows, err = copyRows(copying, p.x)
		copied <- err
	}()
	result, err := p.solve(ctx, onDevice)
	if err != nil {
		stop()
	}
	var positions matrix.Host
	if err = cmp.Or(err, <-copied); err == nil {
		// The caller may write to the slice of the matrix that it is given.
		positions, err = copyRows(ctx, result.embedding)
	}
	if err != nil {
		return nil, errors.Join(err, result.embedding.Close())
	}
	m.embedding, m.approximate = positions.Float32s, result.approximate
	m.ready()
	return result.embedding, nil
}
