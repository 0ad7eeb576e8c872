package main

import (
	"context"
	"fmt"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/neighbors"
)

// kernelDensityJob fits the first rows of a workload, and scores as many of its last.
func kernelDensityJob(kernel neighbors.DensityKernel, bandwidth float64, rows int) job {
	return job{
		rows: rows, heldOut: rows, peers: []string{"torch", "sklearn"}, lossName: "largest error of a log density", maxLoss: 1e-9,
		prepare: func(_ context.Context, in inputs) (task, error) {
			return task{words: []any{"kde", kernel, bandwidth}, queries: rowsOf(in.queries), run: func(ctx context.Context, in inputs) (func() outcome, error) {
				start := time.Now()
				model, err := neighbors.KernelDensity{Kernel: kernel, Bandwidth: bandwidth}.Fit(ctx, in.x)
				if err != nil {
					return nil, err
				}
				fit := time.Since(start)
				scores, err := model.ScoreSamples(ctx, in.queries)
				return func() outcome {
					for i, score := range scores {
						scores[i] = max(score, -1e300) // which the files of results can hold
					}
					return outcome{result: mat.NewVecDense(len(scores), scores), remark: fmt.Sprintf("the fit took %.1f ms", milliseconds(fit))}
				}, err
			}}, nil
		},
	}
}
