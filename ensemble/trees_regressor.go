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
		return r.answers(ctx, method, input, ops.Predictions)
	})
}

// Score returns the R² of Predict against y. It takes [data.WithWeights].
func (r *regressor) Score(ctx context.Context, method string, takes query.Input, x mat.Matrix, y []float64, opts ...data.FitOption) (float64, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) (float64, error) {
		if len(y) != rows {
			return 0, &data.ShapeError{What: "number of rows in y", Got: len(y), Want: rows}
		}
		predicted, err := r.answers(ctx, method, input, ops.Predictions)
		if err != nil {
			return 0, err
		}
		return metrics.R2Score(y, predicted, opts...)
	})
}

// valueOfRow is Predict for one row, on the calling goroutine, with no log and no allocation.
//
//gen:export PredictRow
func valueOfRow[T matrix.Float](r *regressor, method string, x []T) (float64, error) {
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
