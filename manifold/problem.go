package manifold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// problem is the checked arguments of one fit.
type problem struct {
	resolved
	data.FitOptions
	x       *data.Matrix
	n, cols int
	classes []int32 // nil without supervision
}

// outcome is what a fit finds.
type outcome struct {
	embedding   *data.Matrix
	approximate bool
	placement   accel.Placement
}

func newProblem(ctx context.Context, u UMAP, x mat.Matrix, y *[]int, opts []data.FitOption) (p *problem, err error) {
	p = &problem{FitOptions: data.Options(opts...)}
	if err := ranks.Refuse(p.FitOptions); err != nil {
		return nil, err
	}
	if ctx == nil {
		return nil, valid.ErrNilContext
	}
	if p.Weights != nil {
		return nil, fmt.Errorf("%w: it does not weigh rows; leave out WithWeights", data.ErrInvalidInput)
	}
	if p.x, err = data.FromMatrix(x); err != nil {
		return nil, err
	}
	p.n, p.cols = p.x.Dims()
	if p.resolved, err = u.resolveAll(ctx, p.n); err == nil && y != nil {
		p.classes, err = classesOf(*y, p.n)
	}
	if err == nil && p.given == nil {
		err = backend.CheckScale(ctx, matrix.Of(p.x), p.metric)
	}
	return p, err
}

func (p *problem) solve(ctx context.Context, method string, onDevice bool) (result outcome, err error) {
	start, err := p.startWithoutGraph(ctx, method)
	if err != nil {
		return result, err
	}
	result.placement, err = backend.RunMapper(ctx, method, p.x, p.training(), p.work(), func(m ops.UMAP) error {
		p.Report("neighbors", 0, 1)
		graph, err := m.Graph(p.graphRequest())
		if err != nil {
			return err
		}
		p.Report("neighbors", 1, 1)
		positions := slices.Clone(start) // the call may come again, on the CPU
		if start == nil {
			if positions, err = p.spectralStart(ctx, m, graph); err != nil {
				return err
			}
		}
		p.Report("layout", 0, *p.NEpochs)
		layout, err := graph.Layout(positions, p.forces())
		if err == nil {
			err = runEpochs(layout, *p.NEpochs, p.FitOptions)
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

func (p *problem) training() backend.Training {
	return backend.Training{Corpus: backend.NewCorpus(matrix.Of(p.x), p.metric), NoSearch: p.given != nil}
}

func (p *problem) graphRequest() ops.GraphRequest {
	r := ops.GraphRequest{
		Smoothing: p.smoothing(p.NNeighbors-1, *p.LocalConnectivity), Given: p.given,
		MayApproximate: !p.ExactNeighbors, Seed: p.seed(seedSearch), Report: func(done, total int) { p.Report("descent", done, total) },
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
func runEpochs(layout ops.Layout, epochs int, fit data.FitOptions) (err error) {
	stride := min(max(parallel.CeilDiv(epochs, 10), 10), 50)
	for first := 0; first < epochs && err == nil; first += stride {
		end := min(first+stride, epochs)
		if err = layout.Advance(first, end); err == nil {
			fit.Report("layout", end, epochs)
		}
	}
	return err
}

// model solves the problem, and meanwhile copies the rows.
func (p *problem) model(ctx context.Context, method string, onDevice bool) (*UMAPModel, *data.Matrix, error) {
	m, copied := &UMAPModel{settings: p.resolved}, make(chan error, 1)
	copying, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		var err error
		m.rows, err = copyRows(copying, p.x)
		copied <- err
	}()
	result, err := p.solve(ctx, method, onDevice)
	if err != nil {
		stop()
	}
	var positions matrix.Host
	if err = cmp.Or(err, <-copied); err == nil {
		// The caller may write to the slice of the matrix that it is given.
		positions, err = copyRows(ctx, result.embedding)
	}
	if err != nil {
		return nil, nil, errors.Join(err, result.embedding.Close())
	}
	m.embedding, m.approximate, m.placement = positions.Float32s, result.approximate, result.placement
	return m.ready(), result.embedding, nil
}
