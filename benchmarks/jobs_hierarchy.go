package main

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
)

// linkageJob's loss is the mean distance of the merges, which any other merge would change.
func linkageJob(linkage cluster.Linkage) job {
	return job{
		lossName: "mean distance", relativeSlack: 1e-9, twoSided: true, sameBits: true,
		prepare: always(func(ctx context.Context, in inputs) (func() outcome, error) {
			model, err := cluster.AgglomerativeClustering{Linkage: linkage}.Fit(ctx, in.x)
			return func() outcome {
				return outcome{result: mat.NewDense(model.NLeaves()-1, 1, model.Distances()), labels: model.Labels()}
			}, err
		}, "linkage", string(linkage)),
	}
}

// hierarchyJobs has scikit-learn as a peer only on few rows, since its memory grows with their square.
func hierarchyJobs() []job {
	const many, few = 200_000, 20_000
	ward := linkageJob(cluster.WardLinkage).first(many)
	list := []job{ward.on("ward", "normal32"), linkageJob(cluster.SingleLinkage).on("single", "normal32")}
	for _, workload := range []string{"text128", "mixed-units", "duplicates", "map"} {
		list = append(list, ward.on("ward-"+workload, workload))
	}
	for _, linkage := range []cluster.Linkage{cluster.WardLinkage, cluster.SingleLinkage, cluster.AverageLinkage, cluster.CompleteLinkage} {
		j := linkageJob(linkage).first(few).against("sklearn")
		list = append(list, j.on("linkage-"+string(linkage), "normal32"), j.on("linkage-"+string(linkage)+"-text128", "text128"))
	}
	return list
}
