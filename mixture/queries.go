package mixture

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

func (d *density) memberships(ctx context.Context, method string, input *data.Matrix, wanted ops.MembershipsWanted) (found ops.Memberships, err error) {
	shape, results := matrix.Of(input).Shape(), 2
	if wanted.Probabilities {
		results = d.components()
		if err := valid.HostResult(matrix.Shape{Rows: shape.Rows, Cols: results}); err != nil {
			return found, err
		}
	}
	work := d.form.scoringWork(shape, d.components())
	work.TransferBytes += 8 * float64(shape.Rows) * float64(results)
	_, err = backend.Run(ctx, backend.Local(method, input, work), backend.Mixture(), func(rows ops.Mixture) (err error) {
		found, err = rows.Memberships(d.gaussians, wanted)
		return err
	})
	return found, err
}

// Predict returns each row's likeliest component, the first of those that tie.
func (d *density) Predict(ctx context.Context, method string, takes query.Input, x mat.Matrix) ([]int, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, _ int) ([]int, error) {
		found, err := d.memberships(ctx, method, input, ops.MembershipsWanted{Labels: true})
		return parallel.Widen(found.Labels), err
	})
}

// PredictProba returns each row's probability of being from each component.
func (d *density) PredictProba(ctx context.Context, method string, takes query.Input, x mat.Matrix) (*mat.Dense, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) (*mat.Dense, error) {
		found, err := d.memberships(ctx, method, input, ops.MembershipsWanted{Probabilities: true})
		if err != nil {
			return nil, err
		}
		return mat.NewDense(rows, d.components(), found.Probabilities), nil
	})
}

// ScoreSamples returns the log of the mixture's density at each row.
func (d *density) ScoreSamples(ctx context.Context, method string, takes query.Input, x mat.Matrix) ([]float64, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, _ int) ([]float64, error) {
		found, err := d.memberships(ctx, method, input, ops.MembershipsWanted{LogDensities: true})
		return found.LogDensities, err
	})
}

// ofLikelihood returns a function of the rows' mean log-likelihood and total weight.
func (d *density) ofLikelihood(ctx context.Context, method string, takes query.Input, x mat.Matrix, opts []data.FitOption, score func(mean, rows float64) float64) (float64, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) (float64, error) {
		weights, err := estimator.ScoreWeights(rows, opts...)
		if err != nil {
			return 0, err
		}
		found, err := d.memberships(ctx, method, input, ops.MembershipsWanted{LogDensities: true})
		if err != nil {
			return 0, err
		}
		value := score(estimator.MeanLogLikelihood(found.LogDensities, weights))
		if !valid.Finite(value) {
			return 0, valid.ErrOverflow
		}
		return value, nil
	})
}

// Score returns the mean of ScoreSamples. It takes [data.WithWeights].
func (d *density) Score(ctx context.Context, method string, takes query.Input, x mat.Matrix, opts ...data.FitOption) (float64, error) {
	return d.ofLikelihood(ctx, method, takes, x, opts, func(mean, _ float64) float64 { return mean })
}

// BIC returns the Bayesian information criterion on the rows of x. Less is better. It takes [data.WithWeights], whose sum then counts as the
// number of rows.
func (d *density) BIC(ctx context.Context, method string, takes query.Input, x mat.Matrix, opts ...data.FitOption) (float64, error) {
	return d.ofLikelihood(ctx, method, takes, x, opts, func(mean, rows float64) float64 { return d.freeParameters()*math.Log(rows) - 2*mean*rows })
}

// AIC is BIC for Akaike's information criterion, which charges less for each parameter.
func (d *density) AIC(ctx context.Context, method string, takes query.Input, x mat.Matrix, opts ...data.FitOption) (float64, error) {
	return d.ofLikelihood(ctx, method, takes, x, opts, func(mean, rows float64) float64 { return 2*d.freeParameters() - 2*mean*rows })
}

func membershipsOfRow[T matrix.Float](d *density, method string, probabilities []float64, x []T) (label int, logDensity float64, err error) {
	if err := query.Row(method, d.cols, x); err != nil {
		return 0, 0, err
	}
	if label, logDensity, err = backend.MembershipsOfRow(d.gaussians, probabilities, x); err != nil {
		err = fmt.Errorf("%s: %w", method, err)
	}
	return label, logDensity, err
}

// labelOfRow is Predict for one row, on the calling goroutine, with no log and no allocation.
//
//gen:export PredictRow
func labelOfRow[T matrix.Float](d *density, method string, x []T) (int, error) {
	label, _, err := membershipsOfRow(d, method, nil, x)
	return label, err
}

// probaOfRow is PredictProba for one row, and runs as PredictRow does. It fills dst, which has a place for each component.
//
//gen:export PredictProbaRow
func probaOfRow[T matrix.Float](d *density, method string, dst []float64, x []T) error {
	if err := cmp.Or(query.Row(method, d.cols, x), query.Dst(method, len(dst), d.components())); err != nil {
		return err
	}
	_, _, err := membershipsOfRow(d, method, dst, x)
	return err
}

// scoreOfRow is ScoreSamples for one row, and runs as PredictRow does.
//
//gen:export ScoreSamplesRow
func scoreOfRow[T matrix.Float](d *density, method string, x []T) (float64, error) {
	_, logDensity, err := membershipsOfRow(d, method, nil, x)
	return logDensity, err
}
