package main

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/manifold"
)

// largeUMAPJobs fits a million rows or more. The shorter workloads have the fit with exact neighbours to compare with.
func largeUMAPJobs() (list []job) {
	for _, workload := range []string{"text", "groups"} {
		name := "umap-" + workload
		list = append(list, umapFitJob(true).on(name+"-exact", workload), umapFitJob(false).on(name, workload).comparedTo(name+"-exact"))
	}
	return append(list, umapFitJob(false).on("umap-long", "text128-long"))
}

// umapFitJob times the whole of Fit under the cosine, with the model's copy of the rows. Its workloads have rows of unit
// length, so the judge's Euclidean distances rank them alike.
func umapFitJob(exact bool) job {
	const epochs = 200
	return job{
		lossName: "1 - trustworthiness", slack: 0.005, asGoodAsBaseline: true,
		prepare: always(func(ctx context.Context, in inputs) (func() outcome, error) {
			model, err := manifold.UMAP{Metric: data.Cosine, NEpochs: new(epochs), ExactNeighbors: exact}.Fit(ctx, in.x)
			return func() outcome {
				return outcome{result: model.Embedding(), remark: fmt.Sprint("approximate neighbours: ", model.ApproximateNeighbors())}
			}, err
		}, "umap", epochs),
	}
}

// rivalsOf returns the results of a job's baseline as those of a peer, if the job must be as good.
func (b *bench) rivalsOf(j job) (rivals []result) {
	for _, r := range b.results[j.baseline] {
		if r.runner = j.baseline + " on " + r.runner; j.asGoodAsBaseline {
			rivals = append(rivals, r)
		}
	}
	return rivals
}
