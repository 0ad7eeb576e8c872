package cluster

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// problem is the data that one fit runs on.
type problem struct {
	input   ranks.Input
	n, cols int // over all ranks
	weights *ops.Weights
	report  func(stage string, done, total int)
	batches bool
	resumes bool       // the centres come from earlier rows, so these alone need not be told apart
	rows    ops.KMeans // set while it is being solved
}

func newProblem(g *ranks.Group, x mat.Matrix, opts data.FitOptions) (p problem, err error) {
	if p.input, err = g.Open(x); err != nil {
		return p, err
	}
	p.n, p.cols, p.report = p.input.Shape.Rows, p.input.Shape.Cols, opts.Report
	p.weights, err = p.input.Weights(opts.Weights)
	return p, err
}

// newBatchProblem is for an algorithm that takes subsets of the rows.
func newBatchProblem(x mat.Matrix, opts []data.FitOption) (p problem, err error) {
	chosen := data.Options(opts...)
	if err = ranks.Refuse(chosen); err == nil {
		p, err = newProblem(nil, x, chosen)
	}
	p.batches = true
	return p, err
}

func (p problem) enoughRows(clusters int) error {
	if clusters > p.n {
		return &data.SettingError{Field: "NClusters", Value: clusters, Want: fmt.Sprintf("at most the number of rows in X, %d", p.n)}
	}
	return nil
}

// solve runs an algorithm, which may be started more than once, on the back end that accel chooses.
func (p problem) solve(ctx context.Context, method string, work dispatch.Work, algorithm func(problem) (run, error)) (m centroids, err error) {
	m.cols = p.cols
	serve := backend.RunAcross
	if p.batches {
		serve = backend.RunWhole
	}
	m.placement, err = serve(ctx, method, p.input, work, func(rows ops.KMeans) error {
		magnitudes, err := rows.Magnitudes()
		if err == nil && !p.resumes {
			err = magnitudes.CheckFit()
		}
		if p.rows = rows; err == nil {
			m.run, err = algorithm(p)
		}
		return err
	})
	if err == nil {
		m.outcome.Labels = ops.Narrowest(m.outcome.Labels, m.clusters())
		m.outcome.Inertia, err = unscaleInertia(m.outcome.Inertia, p.weights)
	}
	return m, err
}

// subset calls use with the listed rows, unweighted.
func (p problem) subset(rows []int, use func(problem) error) error {
	return p.rows.Subset(rows, func(subset ops.KMeans) error {
		return use(problem{rows: subset, n: len(rows), cols: p.cols, report: p.report})
	})
}

func unscaleInertia(scaled float64, weights *ops.Weights) (float64, error) {
	inertia := weights.Unscale(scaled)
	if !(inertia <= math.MaxFloat64) {
		return 0, fmt.Errorf("%w: the inertia overflows float64; rescale the data or the weights", data.ErrInvalidInput)
	}
	return inertia, nil
}
