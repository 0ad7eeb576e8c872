package main

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

type linearModel interface {
	Coef() *mat.Dense
	Intercept() []float64
}

// withIntercepts returns a row for each output: its coefficients, and then its intercept.
func withIntercepts(model linearModel) mat.Matrix {
	var joined mat.Dense
	joined.Augment(model.Coef(), mat.NewVecDense(len(model.Intercept()), model.Intercept()))
	return &joined
}

func regression[M linearModel](settings estimators.Supervised[[]float64, M]) call {
	return func(ctx context.Context, in inputs) (func() outcome, error) {
		model, err := settings.Fit(ctx, in.x, in.y)
		return func() outcome { return outcome{result: withIntercepts(model)} }, err
	}
}

func regressionJob[M linearModel](settings estimators.Supervised[[]float64, M], words ...any) job {
	return job{peers: []string{"sklearn"}, lossName: "objective", relativeSlack: 1e-6, prepare: always(regression(settings), words...)}
}

// leaveOneOutJob has the slack for a peer in float32 to choose the next alpha.
func leaveOneOutJob() job {
	return job{
		peers: []string{"sklearn"}, lossName: "objective", relativeSlack: 1e-4,
		prepare: func(_ context.Context, in inputs) (task, error) {
			return task{words: []any{"leave-one-out"}, run: regression(linear.RidgeCV{CV: len(in.y)})}, nil
		},
	}
}

func logisticJob(count int) job {
	return job{
		peers: []string{"torch", "sklearn"}, lossName: "objective", relativeSlack: 1e-7,
		prepare: func(_ context.Context, in inputs) (task, error) {
			classes := in.classes(count)
			return task{words: []any{"logistic", count}, run: func(ctx context.Context, in inputs) (func() outcome, error) {
				model, err := linear.LogisticRegression{}.Fit(ctx, in.x, classes)
				return func() outcome {
					return outcome{result: withIntercepts(model), remark: fmt.Sprintf("%d iterations", model.NIter())}
				}, err
			}}, nil
		},
	}
}

func pcaJob(components int) job {
	return componentsJob(func(ctx context.Context, in inputs) (func() outcome, error) {
		model, err := decomposition.PCA{NComponents: components}.Fit(ctx, in.x)
		return func() outcome { return outcome{result: model.Components()} }, err
	}, "pca", components)
}

func svdJob(components int) job {
	return componentsJob(func(ctx context.Context, in inputs) (func() outcome, error) {
		model, err := decomposition.TruncatedSVD{NComponents: components}.Fit(ctx, in.x)
		return func() outcome { return outcome{result: model.Components()} }, err
	}, "svd", components)
}

func componentsJob(run call, words ...any) job {
	return job{peers: []string{"torch", "sklearn"}, lossName: "variance left", relativeSlack: 1e-6, prepare: always(run, words...)}
}

func scalerJob() job {
	return job{
		peers: []string{"sklearn"}, lossName: "mean square about the mean", relativeSlack: 1e-9,
		prepare: always(func(ctx context.Context, in inputs) (func() outcome, error) {
			model, err := preprocessing.StandardScaler{}.Fit(ctx, in.x)
			return func() outcome { return outcome{result: mat.NewDense(1, model.NFeaturesIn(), model.Mean())} }, err
		}, "scaler"),
	}
}
