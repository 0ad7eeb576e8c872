package estimators

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
)

// Pipeline fits First, and then Last to First's output. Make one with [Pipe].
//
// The input is uploaded at most once, and what passes between the steps stays on the device.
type Pipeline[T Transformer, M any] struct {
	First Unsupervised[T]
	Last  Unsupervised[M]
}

// Pipe joins two steps. A pipeline that ends in a transformer is one itself, so longer ones nest:
//
//	Pipe(Pipe(PCA{NComponents: 50}, UMAP{NComponents: 5}), HDBSCAN{})
func Pipe[T Transformer, M any](first Unsupervised[T], last Unsupervised[M]) Pipeline[T, M] {
	return Pipeline[T, M]{first, last}
}

// Fit fits each step in turn, and gives each of them the options.
func (p Pipeline[T, M]) Fit(ctx context.Context, x mat.Matrix, opts ...FitOption) (*PipelineModel[T, M], error) {
	model := new(PipelineModel[T, M])
	err := fitFirst(ctx, p.First, p.Last, x, opts, &model.steps.first, func(between *Matrix) (err error) {
		model.steps.last, err = p.Last.Fit(ctx, between, opts...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("Pipeline.Fit: %w", err)
	}
	model.steps.fitted = true
	return model, nil
}

// SupervisedPipeline is a [Pipeline] whose last step takes targets. Make one with [PipeSupervised].
type SupervisedPipeline[Y any, T Transformer, M Predictor[Y]] struct {
	First Unsupervised[T]
	Last  Supervised[Y, M]
}

// PipeSupervised joins a transformer, which may be a [Pipeline] of them, to a regressor or a classifier.
func PipeSupervised[Y any, T Transformer, M Predictor[Y]](first Unsupervised[T], last Supervised[Y, M]) SupervisedPipeline[Y, T, M] {
	return SupervisedPipeline[Y, T, M]{first, last}
}

// Fit fits each step in turn, and gives each of them the options.
func (p SupervisedPipeline[Y, T, M]) Fit(ctx context.Context, x mat.Matrix, y Y, opts ...FitOption) (*SupervisedPipelineModel[Y, T, M], error) {
	model := new(SupervisedPipelineModel[Y, T, M])
	err := fitFirst(ctx, p.First, p.Last, x, opts, &model.steps.first, func(between *Matrix) (err error) {
		model.steps.last, err = p.Last.Fit(ctx, between, y, opts...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("Pipeline.Fit: %w", err)
	}
	model.steps.fitted = true
	return model, nil
}

// fitFirst fits the first step into model, and calls fitLast with the training rows as it maps them.
func fitFirst[T Transformer](ctx context.Context, first Unsupervised[T], last any, x mat.Matrix, opts []FitOption, model *T, fitLast func(*Matrix) error) error {
	const method, calls = "Pipeline.Fit", 3
	// The steps share their own errors among ranks, and this shares those that come between them.
	_, err := ranks.Fit(ctx, method, nil, data.Options(opts...), func(g *ranks.Group) (none struct{}, _ error) {
		if first == nil || last == nil {
			return none, fmt.Errorf("%w: a step is nil", data.ErrInvalidInput)
		}
		input, err := g.Read(x)
		if err != nil {
			return none, err
		}
		return none, backend.Stage(ctx, method, input, calls, func(input *Matrix) error { return fitThrough(ctx, first, input, opts, model, fitLast) })
	})
	return err
}

// nested is a pipeline as a step of another, which passes on its rows without mapping them twice.
type nested[M any] interface {
	fitThrough(ctx context.Context, x *Matrix, opts []FitOption, model *M, next func(*Matrix) error) error
}

var _ nested[*PipelineModel[Transformer, any]] = Pipeline[Transformer, any]{}

//nolint:unused // it is reached through nested, which the linter cannot follow
func (p Pipeline[T, M]) fitThrough(ctx context.Context, x *Matrix, opts []FitOption, model **PipelineModel[T, M], next func(*Matrix) error) error {
	if p.First == nil || p.Last == nil {
		return fmt.Errorf("%w: a step is nil", data.ErrInvalidInput)
	}
	*model = &PipelineModel[T, M]{steps[T, M]{fitted: true}}
	return fitThrough(ctx, p.First, x, opts, &(*model).steps.first, func(between *Matrix) error {
		return fitThrough(ctx, p.Last, between, opts, &(*model).steps.last, next)
	})
}

// fitThrough fits a step into model, and calls next with its output for the training rows, which is valid only
// during that call.
func fitThrough[M any](ctx context.Context, step Unsupervised[M], x *Matrix, opts []FitOption, model *M, next func(*Matrix) error) (err error) {
	if inner, ok := step.(nested[M]); ok {
		return inner.fitThrough(ctx, x, opts, model, next)
	}
	if *model, err = step.Fit(ctx, x, opts...); err != nil {
		return err
	}
	// An embedding's own coordinates for the training rows are better than what Transform would give them as new
	// rows.
	if embedded, ok := any(*model).(interface{ Embedding() *Matrix }); ok {
		return next(embedded.Embedding())
	}
	transformer, err := withMethod[Transformer](*model, "Transform")
	if err != nil {
		return err
	}
	if ranks.HasNoRows(x) {
		return next(x)
	}
	return withTransformed(ctx, transformer, x, next)
}

// withTransformed calls next with the output of a step, and then frees it.
func withTransformed(ctx context.Context, step Transformer, x *Matrix, next func(*Matrix) error) (err error) {
	output, err := step.Transform(ctx, x)
	if err != nil {
		return err
	}
	if output != x {
		defer func() { err = errors.Join(err, output.Close()) }()
	}
	return next(output)
}

// withMethod returns a model as the interface Method, or an error that says it lacks the named method.
func withMethod[Method any](model any, name string) (Method, error) {
	method, ok := model.(Method)
	if !ok {
		return method, fmt.Errorf("%w: a %T has no %s", data.ErrInvalidInput, model, name)
	}
	return method, nil
}
