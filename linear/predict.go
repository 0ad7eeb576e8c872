package linear

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/centred"
	"github.com/gpuaccel/gpuaccel/internal/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/query"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/simd"
	"github.com/gpuaccel/gpuaccel/internal/table"
	"github.com/gpuaccel/gpuaccel/metrics"
)

func (*Model[S]) method(name string) string {
	var s S
	return s.name() + "." + name
}

// Predict returns the prediction for each row of x. The model must have one target.
func (m *Model[S]) Predict(ctx context.Context, x mat.Matrix) ([]float64, error) {
	method, f := m.method("Predict"), m.shared()
	return query.Matrix(method, len(f.Origin), x, func(input *data.Matrix, _ int) ([]float64, error) {
		if err := f.needOneTarget("PredictMulti"); err != nil {
			return nil, err
		}
		return f.project(ctx, method, input)
	})
}

// PredictMulti returns a row of predictions, one for each target, for each row of x.
func (m *Model[S]) PredictMulti(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	method, f := m.method("PredictMulti"), m.shared()
	return query.Matrix(method, len(f.Origin), x, func(input *data.Matrix, rows int) (*mat.Dense, error) {
		predicted, err := f.project(ctx, method, input)
		if err != nil {
			return nil, err
		}
		return mat.NewDense(rows, len(f.Bias), predicted), nil
	})
}

// PredictRow is Predict for one row, to the bit, on the calling goroutine, with no log and no allocation.
func (m *Model[S]) PredictRow(x []float64) (float64, error) { return predictOne(m, "PredictRow", x) }

// PredictRow32 is PredictRow for float32.
func (m *Model[S]) PredictRow32(x []float32) (float64, error) {
	return predictOne(m, "PredictRow32", x)
}

// PredictMultiRow is PredictRow for any number of targets. dst has a place for each, and must not overlap x.
func (m *Model[S]) PredictMultiRow(dst, x []float64) error {
	return predictInto(m, "PredictMultiRow", dst, x)
}

// PredictMultiRow32 is PredictMultiRow for float32.
func (m *Model[S]) PredictMultiRow32(dst []float64, x []float32) error {
	return predictInto(m, "PredictMultiRow32", dst, x)
}

// Score returns the R² of the predictions for x. The model must have one target. It takes [data.WithWeights].
func (m *Model[S]) Score(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (float64, error) {
	if err := m.shared().needOneTarget("ScoreMulti"); err != nil {
		return 0, fmt.Errorf("%s: %w", m.method("Score"), err)
	}
	return m.shared().score(ctx, m.method("Score"), x, oneTarget(y), opts)
}

// ScoreMulti returns the mean of Score over the targets, which are the columns of y.
func (m *Model[S]) ScoreMulti(ctx context.Context, x, y mat.Matrix, opts ...data.FitOption) (float64, error) {
	return m.shared().score(ctx, m.method("ScoreMulti"), x, manyTargets(ctx, y), opts)
}

func (f *regression) needOneTarget(instead string) error {
	if len(f.Bias) > 1 {
		return fmt.Errorf("%w: the model has %d targets; use %s", data.ErrInvalidInput, len(f.Bias), instead)
	}
	return nil
}

func (f *regression) project(ctx context.Context, method string, x *data.Matrix) (predicted []float64, err error) {
	rows, cols := x.Dims()
	_, err = backend.RunMatrix(ctx, method, x, dispatch.Projection(rows, cols, len(f.Bias)), func(m seam.Matrix) (err error) {
		predicted, err = m.Project(f.Affine)
		return err
	})
	return predicted, err
}

func (f *regression) score(ctx context.Context, method string, x mat.Matrix, read targetReader, opts []data.FitOption) (float64, error) {
	return query.Matrix(method, len(f.Origin), x, func(input *data.Matrix, rows int) (float64, error) {
		y, err := read(rows)
		if err == nil && y.Cols != len(f.Bias) {
			err = &data.ShapeError{What: "number of columns in y", Got: y.Cols, Want: len(f.Bias)}
		}
		if err != nil {
			return 0, err
		}
		predicted, err := f.project(ctx, method, input)
		if err != nil {
			return 0, err
		}
		score, err := metrics.R2ScoreMulti((*data.Matrix)(table.OnHost(y)), mat.NewDense(rows, y.Cols, predicted), opts...)
		if err != nil {
			return 0, cmp.Or(centred.CheckTargets(y), err)
		}
		return score, nil
	})
}

func predictOne[S regressor[S], T table.Float](m *Model[S], name string, x []T) (float64, error) {
	if err := m.shared().needOneTarget("PredictMultiRow"); err != nil {
		return 0, fmt.Errorf("%s: %w", m.method(name), err)
	}
	var out [1]float64
	if err := predictInto(m, name, out[:], x); err != nil {
		return 0, err
	}
	return out[0], nil
}

func predictInto[S regressor[S], T table.Float](m *Model[S], name string, dst []float64, x []T) error {
	f := m.shared()
	if query.Row(name, len(f.Origin), x) != nil {
		return query.Row(m.method(name), len(f.Origin), x) // the whole name costs an allocation
	}
	if len(dst) != len(f.Bias) {
		return fmt.Errorf("%s: %w", m.method(name), &data.ShapeError{What: "length of dst", Got: len(dst), Want: len(f.Bias)})
	}
	if simd.Affine(dst, x, f.Origin, f.Coef, f.Bias); !seam.Finite(dst...) {
		return fmt.Errorf("%s: %w", m.method(name), seam.ErrOverflow)
	}
	return nil
}
