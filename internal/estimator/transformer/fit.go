// Package transformer is what the decompositions and scalers share: the frame of a fit, of a query and
// of a saved model.
package transformer

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Problem is the input of a fit.
type Problem struct {
	matrix.Shape
	Weights *ops.Weights
}

// Mapping maps the rows of a matrix.
type Mapping func(ops.Matrix) (*matrix.Storage, error)

// Plan is how to fit a model, once its settings have been checked.
type Plan struct {
	Work, TransformWork dispatch.Work
	// Fit fills in the model. It may be started again, on another back end.
	Fit       func(ops.Matrix) error
	Transform Mapping
	Placement *accel.Placement // to fill in
}

// Fit carries out the plan that prepare makes for a model, and transforms x in the same call if asked to.
func Fit[Model any](ctx context.Context, settings any, x mat.Matrix, opts []data.FitOption, transform bool,
	prepare func(context.Context, Problem, *Model) (Plan, error),
) (*Model, *data.Matrix, error) {
	method, model, chosen := reflect.TypeOf(settings).Name()+".Fit", new(Model), data.Options(opts...)
	if transform {
		method += "Transform"
	}
	result, err := ranks.Fit(ctx, method, settings, chosen, func(g *ranks.Group) (result *data.Matrix, err error) {
		input, err := g.OpenMatrix(x)
		if err != nil {
			return nil, err
		}
		p := Problem{Shape: input.Shape}
		if p.Weights, err = input.Weights(chosen.Weights); err != nil {
			return nil, err
		}
		plan, err := prepare(ctx, p, model)
		if err != nil {
			return nil, err
		}
		if p.Weights != nil {
			plan.Work.TransferBytes += 8 * float64(p.Rows)
		}
		return plan.run(ctx, method, input, chosen, transform)
	})
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", method, errors.Join(err, result.Close()))
	}
	return model, result, nil
}

// run may return a result beside an error.
func (plan Plan) run(ctx context.Context, method string, input ranks.Input, opts data.FitOptions, transform bool) (result *data.Matrix, err error) {
	if transform {
		plan.Work = plan.Work.Plus(withResult(plan.TransformWork, input.Own))
	}
	*plan.Placement, err = backend.RunMatrixAcross(ctx, method, input, plan.Work, func(m ops.Matrix) error {
		opts.Report("fitting", 0, 1)
		err := result.Close() // that of an earlier attempt
		if err == nil {
			err = plan.Fit(m)
		}
		if err != nil || !transform {
			return err
		}
		mapped, err := plan.Transform(m)
		result = matrix.Wrap[data.Matrix](mapped)
		return err
	})
	if err == nil {
		opts.Report("fitting", 1, 1)
	}
	return result, err
}

// MapWork is the work of mapping each row to so many outputs, with so many products for each.
func MapWork(shape matrix.Shape, outputs, products int) dispatch.Work {
	results := float64(shape.Rows) * float64(outputs)
	return dispatch.Work{
		Scan: dispatch.Scan(shape.Rows, shape.Cols+outputs) / 6, ProductFlops: 2 * results * float64(products),
		Syncs: 4, TransferBytes: results * float64(shape.ElementBytes()),
	}
}

// withResult corrects MapWork for a result that stays on the device.
func withResult(work dispatch.Work, input *data.Matrix) dispatch.Work {
	if input.OnDevice() {
		work.TransferBytes = 0
	}
	return work
}

// Transform serves a query of a model that takes width columns, or none if it is not fitted.
func Transform(ctx context.Context, method string, x mat.Matrix, width, outputs, products int, apply Mapping) (*data.Matrix, error) {
	return query.Matrix(method, width, x, func(input *data.Matrix, _ int) (*data.Matrix, error) {
		return backend.Map(ctx, method, input, withResult(MapWork(matrix.Of(input).Shape(), outputs, products), input), apply)
	})
}

// Row is Transform for one row. apply reports whether its results are finite.
func Row[T matrix.Float](method string, dst, x []T, width, outputs int, apply func() (finite bool)) error {
	switch err := query.Row(method, width, x); {
	case err != nil:
		return err
	case len(dst) != outputs:
		return fmt.Errorf("%s: %w", method, &data.ShapeError{What: "length of dst", Got: len(dst), Want: outputs})
	case !apply():
		return fmt.Errorf("%s: %w", method, valid.ErrOverflow)
	default:
		return nil
	}
}
