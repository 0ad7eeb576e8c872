package main

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/manifold"
)

// spectralJobs gives scikit-learn few rows of many columns, since its sparse LU factors then fill in.
func spectralJobs() []job {
	onNeighbors := spectralJob(cluster.SpectralClustering{NClusters: 20, Affinity: data.NearestNeighborsAffinity})
	againstTopics := onNeighbors
	againstTopics.lossName, againstTopics.slack = "1 - adjusted Rand index", 0.001
	return []job{
		onNeighbors.on("spectral", "text128").against("flashlib", "flashlib16"),
		onNeighbors.on("spectral-100k", "text128").first(100_000).against("flashlib", "flashlib16"),
		onNeighbors.on("spectral-10k", "text128").first(10_000).against("flashlib", "sklearn"),
		spectralJob(cluster.SpectralClustering{NClusters: 8, Gamma: 10}).on("spectral-rbf", "text128").first(8000).against("sklearn"),
		againstTopics.on("spectral-topics", "topics20").withTarget("_y").against("flashlib"),
		onNeighbors.on("spectral-mid", "mid").against("flashlib"),
		spectralEmbeddingJob().on("spectral-plane", "town").first(200_000).against("sklearn"),
	}
}

func spectralJob(settings cluster.SpectralClustering) job {
	return job{
		lossName: "normalised cut", relativeSlack: 0.1, slack: 0.05, sameBits: true, // k-means has other seeds, and the judge samples
		prepare: always(func(ctx context.Context, in inputs) (func() outcome, error) {
			model, err := settings.Fit(ctx, in.x)
			return func() outcome {
				return outcome{result: matrixOf(model.Labels(), 1), remark: spectralRemark(model)}
			}, err
		}, "spectral", settings.NClusters, settings.Gamma),
	}
}

func spectralEmbeddingJob() job {
	return job{
		lossName: "roughness", relativeSlack: 1e-3, sameBits: true,
		prepare: always(func(ctx context.Context, in inputs) (func() outcome, error) {
			model, embedding, err := manifold.SpectralEmbedding{NNeighbors: 10}.FitTransform(ctx, in.x)
			return func() outcome { return outcome{result: embedding, remark: spectralRemark(model)} }, err
		}, "spectral-embedding"),
	}
}

func spectralRemark(model interface {
	NIter() int
	Converged() bool
	Eigenvalues() []float64
},
) string {
	values := model.Eigenvalues()
	return fmt.Sprintf("%d iterations, converged: %t, last eigenvalue %.3g", model.NIter(), model.Converged(), values[len(values)-1])
}
