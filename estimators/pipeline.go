package estimators

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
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

// Fit fits each step in turn, and gives each of them the options. Weights pass by an earlier scaler or imputer that takes none.
func (p Pipeline[T, M]) Fit(ctx context.Context, x mat.Matrix, opts ...FitOption) (_ *PipelineModel[T, M], err error) {
	defer hostmemory.Guard().Recover(&err)
	model := new(PipelineModel[T, M])
	err = fitFirst(ctx, p.First, p.Last, x, stepOptions{given: opts}, &model.steps.first, func(between *Matrix) (err error) {
		model.steps.last, err = p.Last.Fit(ctx, between, opts...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("Pipeline.Fit: %w", err)
	}
	model.steps.finish()
	return model, nil
}

// FitTransform is Fit and then [PipelineModel.Transform] of x, with one upload. But a step that learns from [data.WithTarget]
// gives cross-fitted rows, and UMAP its embedding. The last step may also be one that only embeds, such as TSNE.
func (p Pipeline[T, M]) FitTransform(ctx context.Context, x mat.Matrix, opts ...FitOption) (model *PipelineModel[T, M], result *Matrix, err error) {
	given, _ := x.(*Matrix)
	err = fitFirst(ctx, p, p.Last, x, stepOptions{given: opts}, &model, func(output *Matrix) (err error) {
		if err = result.Close(); err == nil { // that of an earlier attempt
			result, err = copyOf(ctx, output)
		}
		if err == nil {
			result, err = placeLike(ctx, result, given)
		}
		return err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("Pipeline.FitTransform: %w", errors.Join(err, result.Close()))
	}
	return model, result, nil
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

// Fit fits each step in turn, and gives each of them the options. The library's own transformers also get y, as
// [data.WithTarget]. One that learns from it passes on cross-fitted rows, so that no row's target leaks into its features.
func (p SupervisedPipeline[Y, T, M]) Fit(ctx context.Context, x mat.Matrix, y Y, opts ...FitOption) (_ *SupervisedPipelineModel[Y, T, M], err error) {
	defer hostmemory.Guard().Recover(&err)
	model := new(SupervisedPipelineModel[Y, T, M])
	err = fitFirst(ctx, p.First, p.Last, x, stepOptions{given: opts, target: targetOption(y)}, &model.steps.first, func(between *Matrix) (err error) {
		model.steps.last, err = p.Last.Fit(ctx, between, y, opts...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("Pipeline.Fit: %w", err)
	}
	model.steps.finish()
	return model, nil
}
