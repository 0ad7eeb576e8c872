package ensemble

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// regressor is trees that predict one number.
type regressor struct{ supervised }

// Predict returns the prediction for each row of x.
func (r *regressor) Predict(ctx context.Context, method string, takes query.Input, x mat.Matrix) ([]float64, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, _ int) ([]float64, error) {
		return r.values(ctx, method, input)
	})
}

// Score returns the R² of Predict against y. It takes [data.WithWeights].
func (r *regressor) Score(ctx context.Context, method string, takes query.Input, x mat.Matrix, y []float64, opts ...data.FitOption) (float64, error) {
	return query.Score(ctx, method, takes, x, y, opts, metrics.R2Score, func(input *data.Matrix, _ int) ([]float64, error) {
		return r.values(ctx, method, input)
	})
}

func (r *regressor) values(ctx context.Context, method string, x *data.Matrix) ([]float64, error) {
	if err := r.needOneTarget("PredictMulti"); err != nil {
		return nil, err
	}
	return r.answers(ctx, method, x, ops.Predictions)
}

func (r *regressor) needOneTarget(instead string) error {
	if r.outputs() > 1 {
		return fmt.Errorf("%w: the model has %d targets; use %s", data.ErrInvalidInput, r.outputs(), instead)
	}
	return nil
}

// valueOfRow is Predict for one row, on the calling goroutine, with no log and no allocation.
//
//gen:export PredictRow
func valueOfRow[T matrix.Float](r *regressor, method string, x []T) (float64, error) {
	if err := r.needOneTarget("PredictMultiRow"); err != nil {
		return 0, fmt.Errorf("%s: %w", method, err)
	}
	var value [1]float64
	if err := answerRow(&r.trees, method, ops.Predictions, value[:], x); err != nil {
		return 0, err
	}
	return value[0], nil
}

func (r *regressor) restore() error {
	err := r.supervised.restore()
	if err == nil && r.outputs() != 1 {
		return fmt.Errorf("the trees have %d outputs, and a regressor has one", r.outputs())
	}
	return err
}

// multiRegressor is a regressor that may have several targets.
type multiRegressor struct{ regressor }

// NTargets returns how many numbers the model predicts for a row.
func (r *multiRegressor) NTargets() int { return r.outputs() }

// PredictMulti returns the predictions for each row of x, a column for each target.
func (r *multiRegressor) PredictMulti(ctx context.Context, method string, takes query.Input, x mat.Matrix) (*mat.Dense, error) {
	return r.answerMatrix(ctx, method, takes, x, ops.Predictions)
}

// ScoreMulti is Score averaged over the targets, one a column of y.
func (r *multiRegressor) ScoreMulti(ctx context.Context, method string, takes query.Input, x, y mat.Matrix, opts ...data.FitOption) (float64, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) (float64, error) {
		predicted, err := r.answers(ctx, method, input, ops.Predictions)
		if err != nil {
			return 0, err
		}
		return metrics.R2ScoreMulti(y, mat.NewDense(rows, r.outputs(), predicted), opts...)
	})
}

// valuesOfRow is PredictRow for any number of targets. It fills dst, which has a place for each.
//
//gen:export PredictMultiRow
func valuesOfRow[T matrix.Float](r *multiRegressor, method string, dst []float64, x []T) error {
	return answerRow(&r.trees, method, ops.Predictions, dst, x)
}

func (r *multiRegressor) restore() error { return r.supervised.restore() }
