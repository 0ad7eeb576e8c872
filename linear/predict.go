package linear

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/metrics"
)

func (*model[S]) method(name string) string {
	var s S
	return s.name() + "." + name
}

func (m *model[S]) predict(ctx context.Context, x mat.Matrix) ([]float64, error) {
	method, f := m.method("Predict"), &m.regression
	return query.Matrix(method, len(f.Origin), x, func(input *data.Matrix, _ int) ([]float64, error) {
		if err := f.needOneTarget("PredictMulti"); err != nil {
			return nil, err
		}
		return f.project(ctx, method, input)
	})
}

func (m *model[S]) predictMulti(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	method, f := m.method("PredictMulti"), &m.regression
	return query.Matrix(method, len(f.Origin), x, func(input *data.Matrix, rows int) (*mat.Dense, error) {
		predicted, err := f.project(ctx, method, input)
		if err != nil {
			return nil, err
		}
		return mat.NewDense(rows, len(f.Bias), predicted), nil
	})
}

func (m *model[S]) scoreOne(ctx context.Context, x mat.Matrix, y []float64, opts []data.FitOption) (float64, error) {
	if err := m.needOneTarget("ScoreMulti"); err != nil {
		return 0, fmt.Errorf("%s: %w", m.method("Score"), err)
	}
	return m.score(ctx, m.method("Score"), x, oneTarget(y), opts)
}

func (m *model[S]) scoreMulti(ctx context.Context, x, y mat.Matrix, opts []data.FitOption) (float64, error) {
	return m.score(ctx, m.method("ScoreMulti"), x, manyTargets(ctx, y), opts)
}

func (f *regression) needOneTarget(instead string) error {
	if len(f.Bias) > 1 {
		return fmt.Errorf("%w: the model has %d targets; use %s", data.ErrInvalidInput, len(f.Bias), instead)
	}
	return nil
}

func (f *regression) project(ctx context.Context, method string, x *data.Matrix) (predicted []float64, err error) {
	rows, cols := x.Dims()
	_, err = backend.RunMatrix(ctx, method, x, dispatch.Projection(rows, cols, len(f.Bias)), func(m ops.Matrix) (err error) {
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
		score, err := metrics.R2ScoreMulti(matrix.Wrap[data.Matrix](matrix.OnHost(y)), mat.NewDense(rows, y.Cols, predicted), opts...)
		if err != nil {
			return 0, cmp.Or(centred.CheckTargets(y), err)
		}
		return score, nil
	})
}

func predictOne[S regressor[S], T matrix.Float](m *model[S], name string, x []T) (float64, error) {
	if err := m.needOneTarget("PredictMultiRow"); err != nil {
		return 0, fmt.Errorf("%s: %w", m.method(name), err)
	}
	var out [1]float64
	if err := predictInto(m, name, out[:], x); err != nil {
		return 0, err
	}
	return out[0], nil
}

func predictInto[S regressor[S], T matrix.Float](m *model[S], name string, dst []float64, x []T) error {
	f := &m.regression
	if query.Row(name, len(f.Origin), x) != nil {
		return query.Row(m.method(name), len(f.Origin), x) // the whole name costs an allocation
	}
	if len(dst) != len(f.Bias) {
		return fmt.Errorf("%s: %w", m.method(name), &data.ShapeError{What: "length of dst", Got: len(dst), Want: len(f.Bias)})
	}
	if simd.Affine(dst, x, f.Origin, f.Coef, f.Bias); !valid.Finite(dst...) {
		return fmt.Errorf("%s: %w", m.method(name), valid.ErrOverflow)
	}
	return nil
}
