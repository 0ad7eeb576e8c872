package main

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/manifold"
)

func tsneJobs() []job {
	const steps = 1000
	fit := job{
		peers: []string{"opentsne"}, lossName: "1 - trustworthiness", slack: 0.005,
		prepare: always(func(ctx context.Context, in inputs) (func() outcome, error) {
			model, err := manifold.TSNE{MaxIter: steps}.Fit(ctx, in.x)
			return func() outcome {
				return outcome{result: model.Embedding(), remark: fmt.Sprintf("KL divergence %.6f after %d steps", model.KLDivergence(), model.NIter()+1)}
			}, err
		}, "tsne", steps),
	}
	searchedExactly := fit
	searchedExactly.sameBits = true
	return []job{
		searchedExactly.on("tsne", "text128").first(70_000), fit.on("tsne-long", "text128"),
		fit.on("tsne-fashion", "fashion"), fit.on("tsne-duplicates", "duplicates").first(70_000).comparedTo("tsne"),
	}
}
