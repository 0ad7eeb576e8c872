package preprocessing

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/tabular"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// missingValues is what one call of a scaler knows of missing values. Most tables have none, so it first tries ops.Matrix, which is
// faster, and turns to ops.Table when that meets a NaN. Names therefore cost nothing, and change no bits.
type missingValues struct {
	allowed bool // the input has a schema
	found   bool
}

// either calls complete, or else withMissing.
func (g *missingValues) either(complete, withMissing func() error) error {
	if !g.found {
		err := complete()
		bad, ok := errors.AsType[*data.ValueError](err)
		if g.found = g.allowed && ok && math.IsNaN(bad.Value); !g.found {
			return err
		}
	}
	return withMissing()
}

func (g *missingValues) rescale(x ops.MatrixAndTable, s *ops.Scaling) (result *matrix.Storage, err error) {
	err = g.either(func() (err error) {
		result, err = x.Matrix.Rescale(*s)
		return err
	}, func() (err error) {
		result, err = x.Table.Map(scaledColumns(s), nil)
		return err
	})
	return result, err
}

func scaledColumns(s *ops.Scaling) []ops.Feature {
	features := hostmemory.Make[ops.Feature](len(s.Scale))
	for col := range features {
		features[col] = scaledColumn(s, col)
	}
	return features
}

// checkComplete reads the rows only to refuse NaN and other values that cannot be used.
func checkComplete(x ops.Matrix) error {
	_, err := x.Moments(nil, nil)
	return err
}

// quantilePasses is about how many times tabular.Quantiles reads the rows.
const quantilePasses = 4

// scalerFit is the passes that a scaler's fit may make.
type scalerFit struct {
	estimator.Problem
	ops.MatrixAndTable
	*missingValues
	weight float64 // of the rows, in the caller's units
}

// onePass is the work of a fit that reads each value once, and of mapping its rows.
func onePass(p estimator.Problem, steps transformer.Steps) transformer.Plan {
	return transformer.Plan{
		Work: dispatch.Work{Scan: dispatch.ScanOf(p.Shape) / 4, Syncs: 2}, TransformWork: transformer.MapWork(p.Shape, p.Cols, 0), Steps: steps,
	}
}

// planScaling is the plan of a fit that ends by calling prepare. samplesBefore is the weight of earlier batches.
func (m *scaling) planScaling(p estimator.Problem, samplesBefore float64, fit func(scalerFit) error) transformer.Plan {
	g := &missingValues{allowed: p.Schema != nil}
	return onePass(p, m.onFilled(transformer.On(backend.MatrixAndTable(), func(x ops.MatrixAndTable) error {
		if p.Input.Group != nil && g.allowed { // an error ends the fit on every rank, so they must look first
			summaries, err := x.Table.Summarize(tabular.Columns(p.Cols), nil, nil)
			if err != nil {
				return err
			}
			for _, s := range summaries {
				g.found = g.found || int(s.Count) < p.Rows
			}
		}
		weight := p.Weights.Unscale(centred.Weight(p.Weights, 0, p.Rows))
		m.samples = samplesBefore + weight
		return fit(scalerFit{p, x, g, weight})
	}, func(x ops.MatrixAndTable) (*matrix.Storage, error) {
		return g.rescale(x, &m.forward)
	}, func() *schema.Schema { return asNumbers(p.Schema) })))
}

// onFilled makes sparse rows dense for steps that go on to centre them. A fit alone leaves them sparse.
func (m *scaling) onFilled(steps transformer.Steps) transformer.Steps {
	return func(ctx context.Context, p estimator.Problem, work dispatch.Work, result **data.Matrix) (err error) {
		if result != nil && m.fillsZeros {
			if p.Input.Own, err = m.filled(ctx, p.Input.Own); err != nil {
				return err
			}
			p.Input.Shape = p.Input.Shape.AsDense()
		}
		return steps(ctx, p, work, result)
	}
}

// extremes returns each column's range.
func (x scalerFit) extremes() (r ranges, err error) {
	err = x.either(func() error {
		moments, err := x.Matrix.Moments(nil, x.Weights)
		r = ranges{moments.Min, moments.Max, hostmemory.Make[float64](x.Cols)}
		floats.AddConst(x.weight, r.weights)
		return err
	}, func() error {
		summaries, err := x.Table.Summarize(tabular.Columns(x.Cols), nil, x.Weights)
		r = newRanges(x.Cols)
		for col, s := range summaries {
			if s.Min <= s.Max {
				r.least[col], r.greatest[col], r.weights[col] = s.Min, s.Max, x.Weights.Unscale(s.Weight)
			}
		}
		return err
	})
	return r, err
}

// moments returns each column's mean, variance and range. A column with no values counts as zeros.
func (x scalerFit) moments() (moments centred.Running, r ranges, err error) {
	err = x.either(func() error {
		found, err := centred.ColumnsOf(x.Matrix, x.Rows, x.Weights)
		moments = found.Running(x.weight)
		r = ranges{found.Min, found.Max, moments.Weights}
		return err
	}, func() error {
		columns, err := tabular.Describe(x.Table, tabular.Columns(x.Cols), x.Weights)
		moments, r = centred.NewRunning(x.Cols), newRanges(x.Cols)
		r.weights = moments.Weights
		for col, s := range columns {
			if s.Min <= s.Max {
				moments.Weights[col], moments.Mean[col], moments.Residual[col], moments.Variance[col] = s.Weight, s.Mean, s.Residual, s.Variance
				r.least[col], r.greatest[col] = s.Min, s.Max
			}
		}
		return err
	})
	return moments, r, err
}
