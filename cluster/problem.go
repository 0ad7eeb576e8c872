package cluster

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/options"
	"github.com/gpuaccel/gpuaccel/internal/seam"
)

// problem is the data that one fit runs on.
type problem struct {
	input   *data.Matrix
	n, cols int
	weights *seam.Weights
	report  func(stage string, done, total int)
	resumes bool      // the centres come from earlier rows, so these alone need not be told apart
	rows    seam.Rows // set while it is being solved
}

func newProblem(x mat.Matrix, opts []data.FitOption) (p problem, err error) {
	if p.input, err = data.FromMatrix(x); err != nil {
		return p, err
	}
	chosen := options.Collect(opts)
	p.n, p.cols = p.input.Dims()
	p.report = chosen.Report
	p.weights, err = seam.NewWeights(chosen.Weights, p.n)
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
	m.placement, err = backend.Run(ctx, method, p.input, work, func(rows seam.Rows) error {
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
		m.Outcome.Inertia, err = unscaleInertia(m.Outcome.Inertia, p.weights)
	}
	return m, err
}

// subset calls use with the listed rows, unweighted.
func (p problem) subset(rows []int, use func(problem) error) error {
	return p.rows.Subset(rows, func(subset seam.Rows) error {
		return use(problem{rows: subset, n: len(rows), cols: p.cols, report: p.report})
	})
}

func unscaleInertia(scaled float64, weights *seam.Weights) (float64, error) {
	inertia := weights.Unscale(scaled)
	if !(inertia <= math.MaxFloat64) {
		return 0, fmt.Errorf("%w: the inertia overflows float64; rescale the data or the weights", data.ErrInvalidInput)
	}
	return inertia, nil
}
