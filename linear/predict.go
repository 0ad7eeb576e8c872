package linear

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/linearmodel"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// Predict returns the prediction for each row of x. The model must have one target.
func (f *regression) Predict(ctx context.Context, method string, takes query.Input, x mat.Matrix) ([]float64, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, _ int) ([]float64, error) {
		if err := f.needOneTarget("PredictMulti"); err != nil {
			return nil, err
		}
		return linearmodel.Scores(ctx, method, input, f.affine)
	})
}

// Score returns the R² of Predict against y. It takes [data.WithWeights].
func (f *regression) Score(ctx context.Context, method string, takes query.Input, x mat.Matrix, y []float64, opts ...data.FitOption) (float64, error) {
	if err := f.needOneTarget("ScoreMulti"); err != nil {
		return 0, fmt.Errorf("%s: %w", method, err)
	}
	return f.score(ctx, method, takes, x, oneTarget(y), opts)
}

// PredictMulti returns the predictions for each row of x, a column for each target.
func (f *regression) PredictMulti(ctx context.Context, method string, takes query.Input, x mat.Matrix) (*mat.Dense, error) {
	return linearmodel.ScoreMatrix(ctx, method, takes, x, f.affine)
}

// ScoreMulti is Score averaged over the targets, one a column of y.
func (f *regression) ScoreMulti(ctx context.Context, method string, takes query.Input, x, y mat.Matrix, opts ...data.FitOption) (float64, error) {
	return f.score(ctx, method, takes, x, manyTargets(ctx, y), opts)
}

func (f *regression) needOneTarget(instead string) error {
	if len(f.affine.Bias) > 1 {
		return fmt.Errorf("%w: the model has %d targets; use %s", data.ErrInvalidInput, len(f.affine.Bias), instead)
	}
	return nil
}

func (f *regression) score(ctx context.Context, method string, takes query.Input, x mat.Matrix, read targetReader, opts []data.FitOption) (float64, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) (float64, error) {
		y, err := read(rows)
		if err == nil && y.Cols != len(f.affine.Bias) {
			err = &data.ShapeError{What: "number of columns in y", Got: y.Cols, Want: len(f.affine.Bias)}
		}
		if err != nil {
			return 0, err
		}
		predicted, err := linearmodel.Scores(ctx, method, input, f.affine)
		if err != nil {
			return 0, err
		}
		score, err := metrics.R2ScoreMulti(matrix.Wrap[data.Matrix](matrix.OnHost(y)), mat.NewDense(rows, y.Cols, predicted), opts...)
		if err != nil {
			return 0, cmp.Or(centred.CheckTargets(y), err)
		}
		return score, nil
	})
}

// predictOne is Predict for one row, on the calling goroutine, with no log and no allocation. It gives the same bits.
//
//gen:export PredictRow
func predictOne[T matrix.Float](f *regression, method string, x []T) (float64, error) {
	if err := f.needOneTarget("PredictMultiRow"); err != nil {
		return 0, fmt.Errorf("%s: %w", method, err)
	}
	var out [1]float64
	if err := predictInto(f, method, out[:], x); err != nil {
		return 0, err
	}
	return out[0], nil
}

// predictInto is PredictRow for any number of targets. dst has a place for each, and does not overlap x.
//
//gen:export PredictMultiRow
func predictInto[T matrix.Float](f *regression, method string, dst []float64, x []T) error {
	if err := cmp.Or(query.Row(method, len(f.affine.Origin), x), query.Dst(method, len(dst), len(f.affine.Bias))); err != nil {
		return err
	}
	return linearmodel.ScoresOfRow(method, &f.affine, dst, 0, x)
}
