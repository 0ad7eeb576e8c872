package estimators

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// stepOptions is the options for the steps before the last.
type stepOptions struct {
	given []FitOption
	// target is a supervised pipeline's y. Only steps that cross-fit get it: a third party's may refuse options that the
	// caller did not give.
	target FitOption
	// differsFromTransform, unless it is nil, is set once a step gives rows that its Transform would not. While it is
	// false, the step that has isLast passes on nil, since its consumer has a cheaper way to Transform.
	differsFromTransform *bool
	isLast               bool
	// fitOnly makes the step that has isLast always pass on nil.
	fitOnly bool
}

func (o stepOptions) skipsOutput() bool { return o.isLast && o.fitOnly }

// targetOption returns y as an option, or nil if it is of a type that transformers do not take.
func targetOption(y any) FitOption {
	switch y := y.(type) {
	case []int:
		return data.WithTarget(y)
	case []float64:
		return data.WithTarget(y)
	default:
		return nil
	}
}

var errNilStep = fmt.Errorf("%w: a step is nil", data.ErrInvalidInput)

// fitFirst fits the first step into model, and calls fitLast with the training rows as it maps them.
func fitFirst[T Transformer](ctx context.Context, first Unsupervised[T], last any, x mat.Matrix, opts stepOptions, model *T, fitLast func(*Matrix) error) (err error) {
	defer hostmemory.Guard().Recover(&err)
	const method, calls = "Pipeline.Fit", 3
	// The steps share their own errors among ranks, and this shares those that come between them.
	_, err = ranks.Fit(ctx, method, nil, data.Options(opts.given...), func(g *ranks.Group) (none struct{}, _ error) {
		if isNil(first) || isNil(last) {
			return none, errNilStep
		}
		input, err := g.Read(x)
		if err != nil {
			return none, err
		}
		_, hasEffects := first.(estimator.Step[T]) // the command reports on each step as it ends
		return none, stage(ctx, method, input, calls, g == nil && !hasEffects, func(input *Matrix) error { return fitThrough(ctx, first, input, opts, model, fitLast) })
	})
	return err
}

// nested is a pipeline as a step of another, which passes on its rows without mapping them twice.
type nested[M any] interface {
	fitThrough(ctx context.Context, x *Matrix, opts stepOptions, model *M, next func(*Matrix) error) error
}

var _ nested[*PipelineModel[Transformer, any]] = Pipeline[Transformer, any]{}

func (p Pipeline[T, M]) fitThrough(ctx context.Context, x *Matrix, opts stepOptions, model **PipelineModel[T, M], next func(*Matrix) error) error {
	if isNil(p.First) || isNil(p.Last) {
		return errNilStep
	}
	*model = new(PipelineModel[T, M])
	s := &(*model).steps
	firstOpts := opts
	firstOpts.isLast = false
	return fitThrough(ctx, p.First, x, firstOpts, &s.first, func(between *Matrix) error {
		return fitThrough(ctx, p.Last, between, opts, &s.last, func(output *Matrix) error {
			s.finish()
			return next(output)
		})
	})
}

// erasedPipeline is nested, for a caller that does not know the model's type.
type erasedPipeline interface {
	fitErased(ctx context.Context, x *Matrix, opts stepOptions, next func(model any, output *Matrix) error) error
}

func (p Pipeline[T, M]) fitErased(ctx context.Context, x *Matrix, opts stepOptions, next func(any, *Matrix) error) error {
	var model *PipelineModel[T, M]
	return p.fitThrough(ctx, x, opts, &model, func(output *Matrix) error { return next(model, output) })
}

// fitThrough fits a step into model, and calls next with its output for the training rows, which is valid only
// during that call.
func fitThrough[M any](ctx context.Context, step Unsupervised[M], x *Matrix, opts stepOptions, model *M, next func(*Matrix) error) (err error) {
	if inner, ok := step.(nested[M]); ok {
		return inner.fitThrough(ctx, x, opts, model, next)
	}
	if erased, ok := step.(estimator.Erased[M]); ok && estimator.IsOwn(erased.Settings) {
		if inner, ok := erased.Settings.(erasedPipeline); ok {
			return inner.fitErased(ctx, x, opts, func(fitted any, output *Matrix) error {
				*model = fitted.(M)
				return next(output)
			})
		}
	}
	var output *Matrix
	if *model, output, err = fitStep(ctx, step, x, opts); err != nil {
		return err
	}
	embedded, embeds := any(*model).(interface{ Embedding() *Matrix })
	if opts.differsFromTransform != nil {
		*opts.differsFromTransform = *opts.differsFromTransform || output != nil || embeds
	}
	transformer, err := withMethod[Transformer](*model, "Transform")
	switch {
	case output != nil:
		return useAndClose(output, x, next)
	case opts.skipsOutput():
		return next(nil)
	case embeds: // its own coordinates for the training rows are better than what Transform would give them as new rows
		return next(embedded.Embedding())
	case err != nil:
		return err
	case opts.isLast && !*opts.differsFromTransform:
		return next(nil)
	case ranks.HasNoRows(x):
		return next(x)
	default:
		return withTransformed(ctx, transformer, x, next)
	}
}

// fitStep fits one estimator. It also returns its output for the training rows, if that is cross-fitted or comes with the fit.
func fitStep[M any](ctx context.Context, step Unsupervised[M], x *Matrix, opts stepOptions) (model M, output *Matrix, err error) {
	var settings any = step
	withTarget := append(slices.Clip(opts.given), opts.target)
	switch step := step.(type) {
	case estimator.Step[M]:
		return step(ctx, x, withTarget)
	case estimator.Erased[M]:
		settings = step.Settings
	}
	given := opts.given
	switch spec := estimator.DescribeTransformer(settings); {
	case spec.Supports.Has(estimator.Target) && !opts.skipsOutput():
		fitted, output, err := estimator.FitTransform(ctx, settings, x, withTarget)
		return fitted.(M), output, err
	case spec.TakesCorpus() && !opts.skipsOutput():
		fitted, output, err := estimator.FitTransform(ctx, settings, x, append(slices.Clip(given), data.WithWeights(nil)))
		return fitted.(M), output, err
	case spec.SkipsWeights():
		given = append(slices.Clip(given), data.WithWeights(nil))
	}
	model, err = step.Fit(ctx, x, given...)
	return model, nil, err
}

// withTransformed calls next with the output of a step, and then frees it.
func withTransformed(ctx context.Context, step Transformer, x *Matrix, next func(*Matrix) error) error {
	output, err := step.Transform(ctx, x)
	if err != nil {
		return err
	}
	return useAndClose(output, x, next)
}

// useAndClose calls use with a step's output, and then frees that, unless it is the step's input under any schema.
func useAndClose(output, input *Matrix, use func(*Matrix) error) (err error) {
	if matrix.Of(output) != matrix.Of(input) {
		defer func() { err = errors.Join(err, output.Close()) }()
	}
	return use(output)
}

// copyOf keeps a step's output, which the step frees on return.
func copyOf(ctx context.Context, output *Matrix) (*Matrix, error) {
	if ranks.HasNoRows(output) {
		return new(Matrix), nil
	}
	copied, err := backend.Concat(ctx, []*Matrix{output})
	if err != nil {
		return nil, err
	}
	return matrix.WithSchema(copied, matrix.SchemaOf(output)), nil
}

// withMethod returns a model as the interface Method, or an error that says it lacks the named method.
func withMethod[Method any](model any, name string) (Method, error) {
	method, ok := model.(Method)
	if !ok {
		return method, valid.Unsupported(fmt.Sprintf("%v: a %T has no %s", data.ErrInvalidInput, model, name))
	}
	return method, nil
}
