// Package transformer is what the decompositions, scalers and encoders share: a fit that can also map its rows in the
// same call, and the queries that map rows.
package transformer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Mapping maps the rows of a matrix.
type Mapping func(ops.Matrix) (*matrix.Storage, error)

// Plan is how to fit a model, and then to map its training rows.
type Plan struct {
	Work, TransformWork dispatch.Work
	Steps               Steps
}

// Steps runs a plan's fit and, unless result is nil, maps the rows into it. [On] makes one.
type Steps func(ctx context.Context, p estimator.Problem, work dispatch.Work, result **data.Matrix) error

// On returns the steps of a plan on an operation. fit fills in the model, and may be started again on another back
// end. output, unless it is nil, returns the schema of the result once the model is fitted.
func On[B any](op backend.Op[B], fit func(B) error, transform func(B) (*matrix.Storage, error), output func() *schema.Schema) Steps {
	return func(ctx context.Context, p estimator.Problem, work dispatch.Work, result **data.Matrix) error {
		return estimator.Solve(ctx, p, op, work, func(x B) error {
			p.Report("fitting", 0, 1)
			if result == nil {
				return fit(x)
			}
			if err := (*result).Close(); err != nil { // that of an earlier attempt
				return err
			}
			if err := fit(x); err != nil {
				return err
			}
			mapped, err := transform(x)
			if *result = matrix.Wrap[data.Matrix](mapped); output != nil {
				*result = matrix.WithSchema(*result, output())
			}
			return err
		})
	}
}

// Planner is a model's method plan. It checks a problem against the settings, and returns how to fit it.
type Planner func(context.Context, estimator.Problem) (Plan, error)

// Fit is a transformer's Fit. m is as in [estimator.Fit].
func Fit[M estimator.Model](ctx context.Context, m M, x mat.Matrix, opts []data.FitOption, planner Planner) (M, error) {
	return estimator.Fit(ctx, m, "Fit", x, opts, func(ctx context.Context, p estimator.Problem) error { return planner.run(ctx, p, nil) })
}

// FitTransform is Fit that also maps x while that is on the device.
func FitTransform[M estimator.Model](ctx context.Context, m M, x mat.Matrix, opts []data.FitOption, planner Planner) (M, *data.Matrix, error) {
	var result *data.Matrix
	m, err := estimator.Fit(ctx, m, "FitTransform", x, opts, func(ctx context.Context, p estimator.Problem) error { return planner.run(ctx, p, &result) })
	if err != nil {
		return m, nil, errors.Join(err, result.Close())
	}
	return m, result, nil
}

// PartialFit is a transformer's PartialFit. Its arguments are as in [estimator.PartialFit], and planAfter is given previous.
func PartialFit[T any, M interface {
	*T
	estimator.Model
}](ctx context.Context, m, previous M, takes query.Input, batch mat.Matrix, opts []data.FitOption, planAfter func(context.Context, M, estimator.Problem) (Plan, error)) (M, error) {
	planner := Planner(func(ctx context.Context, p estimator.Problem) (Plan, error) { return planAfter(ctx, previous, p) })
	return estimator.PartialFit(ctx, m, previous, takes, batch, opts, func(ctx context.Context, p estimator.Problem) error { return planner.run(ctx, p, nil) })
}

// run fits the model and, unless result is nil, maps the rows into it. The caller closes a result even after an error.
func (planner Planner) run(ctx context.Context, p estimator.Problem, result **data.Matrix) error {
	plan, err := planner(ctx, p)
	if err != nil {
		return err
	}
	if p.Weights != nil {
		plan.Work.TransferBytes += 8 * float64(p.Rows)
	}
	if result != nil {
		plan.Work = plan.Work.Plus(withResult(plan.TransformWork, p.Input.Own))
	}
	if err = plan.Steps(ctx, p, plan.Work, result); err == nil {
		p.Report("fitting", 1, 1)
	}
	return err
}

// MapWork is the work of mapping each row to outputs values, each of which costs products multiply-adds.
func MapWork(shape matrix.Shape, outputs, products int) dispatch.Work {
	results := float64(shape.Rows) * float64(outputs)
	switch {
	case shape.Sparse && products == 0: // the result has the same pattern
		return dispatch.Work{Scan: dispatch.ScanOf(shape) / 2, Syncs: 4, TransferBytes: float64(shape.Bytes())}
	case shape.Sparse: // each stored value reads a row of coefficients
		return dispatch.Work{Scan: dispatch.ScanOf(shape)*(1+float64(outputs)/8) + results/6, Syncs: 4, TransferBytes: results * float64(shape.ElementBytes())}
	}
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

// Transform serves a query of a model.
func Transform(ctx context.Context, method string, x mat.Matrix, takes query.Input, outputs, products int, apply Mapping) (*data.Matrix, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, _ int) (*data.Matrix, error) {
		return Map(ctx, method, input, backend.Matrix(), outputs, products, apply)
	})
}

// Map is the call within Transform, on any operation. The input is already as the model takes it.
func Map[B any](ctx context.Context, method string, input *data.Matrix, op backend.Op[B], outputs, products int, apply func(B) (*matrix.Storage, error)) (*data.Matrix, error) {
	work := withResult(MapWork(matrix.Of(input).Shape(), outputs, products), input)
	work.TransferBytes += 8 * float64(outputs) * float64(products) // the model, which outweighs a few rows
	return backend.Transform(ctx, backend.Local(method, input, work), op, apply)
}

// Row is Transform for one row. apply reports whether its results are finite.
func Row[T matrix.Float](method string, dst, x []T, width, outputs int, apply func() (finite bool)) error {
	err := cmp.Or(query.Row(method, width, x), query.Dst(method, len(dst), outputs))
	if err == nil && !apply() {
		return fmt.Errorf("%s: %w", method, valid.ErrOverflow)
	}
	return err
}
