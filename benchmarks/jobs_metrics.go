package main

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/metrics"
)

func silhouetteJob() job {
	const clusters = 100
	return job{
		peers: []string{"torch", "sklearn"}, lossName: "largest error", slack: 1e-6,
		prepare: func(_ context.Context, in inputs) (task, error) {
			labels := in.classes(clusters)
			return task{words: []any{"silhouette", clusters}, run: func(ctx context.Context, in inputs) (func() outcome, error) {
				scores, err := metrics.SilhouetteSamples(ctx, in.x, labels, data.Euclidean)
				return func() outcome { return outcome{result: mat.NewVecDense(len(scores), scores)} }, err
			}}, nil
		},
	}
}

// trustworthinessJob takes the first two columns as the embedding.
func trustworthinessJob() job {
	const nearest = 15
	return job{
		peers: []string{"torch", "sklearn"}, lossName: "1 - the score", slack: 1e-5, twoSided: true,
		prepare: func(_ context.Context, in inputs) (task, error) {
			embedding := mat.NewDense(rowsOf(in.x), 2, nil)
			embedding.Copy(in.x)
			return task{words: []any{"trustworthiness", nearest}, run: func(ctx context.Context, in inputs) (func() outcome, error) {
				score, err := metrics.Trustworthiness(ctx, in.x, embedding, nearest, data.Euclidean)
				return func() outcome { return outcome{result: mat.NewVecDense(1, []float64{score})} }, err
			}}, nil
		},
	}
}
