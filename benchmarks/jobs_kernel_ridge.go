package main

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/kernelridge"
)

func kernelRidgeJobs() []job {
	return []job{
		kernelRidgeJob().on("kernel-ridge", "text128").withTarget("_y").first(20_000),
		nystroemJob(1000).on("nystroem-ridge", "text128").withTarget("_y").first(500_000),
		kernelRidgeJob().on("kernel-ridge-text", "text").withTarget("_y").first(10_000),
	}
}

func parity(in inputs) (y []float64) {
	for _, class := range in.classes(2) {
		y = append(y, float64(class))
	}
	return y
}

func kernelRidgeJob() job {
	return job{
		peers: []string{"sklearn"}, lossName: "residual", maxLoss: 1e-9,
		prepare: func(_ context.Context, in inputs) (task, error) {
			y := parity(in)
			return task{words: []any{"kernel-ridge", 0}, run: func(ctx context.Context, in inputs) (func() outcome, error) {
				model, err := kernelridge.KernelRidge{Kernel: data.RBFKernel, Gamma: 1}.Fit(ctx, in.x, y)
				return func() outcome { return outcome{result: model.DualCoef()} }, err
			}}, nil
		},
	}
}

// nystroemJob has the slack for a peer to draw other components.
func nystroemJob(components int) job {
	const predictedRows = 10_000 // as in kernel_ridge.py
	return job{
		peers: []string{"sklearn"}, lossName: "mean squared error", relativeSlack: 0.05,
		prepare: func(_ context.Context, in inputs) (task, error) {
			y, pipeline := parity(in), estimators.PipeSupervised(kernelridge.Nystroem{Gamma: 1, NComponents: components}, estimators.Ridge{})
			return task{words: []any{"kernel-ridge", components}, run: func(ctx context.Context, in inputs) (func() outcome, error) {
				model, err := pipeline.Fit(ctx, in.x, y)
				if err != nil {
					return nil, err
				}
				predicted, err := model.Predict(ctx, head(in.x, predictedRows))
				return func() outcome { return outcome{result: mat.NewDense(len(predicted), 1, predicted)} }, err
			}}, nil
		},
	}
}
