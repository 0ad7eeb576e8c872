package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func search(ctx context.Context, x, queries mat.Matrix, k int) (neighbors.Neighbors, error) {
	index, err := neighbors.NearestNeighbors{}.Index(ctx, x)
	if err != nil {
		return neighbors.Neighbors{}, err
	}
	found, err := index.KNeighbors(ctx, queries, k)
	return found, errors.Join(err, index.Close())
}

// knnJob builds an index and queries it, with the first of this many equal parts of the queries, or else of its own rows.
func knnJob(k, parts int) job {
	return job{
		peers: []string{"flashlib", "sklearn"}, lossName: "1 - recall", sameBits: true,
		prepare: func(_ context.Context, in inputs) (task, error) {
			count := parallel.CeilDiv(rowsOf(cmp.Or(in.queries, in.x)), parts)
			return task{words: []any{"knn", k}, queries: count, run: func(ctx context.Context, in inputs) (func() outcome, error) {
				found, err := search(ctx, in.x, head(cmp.Or(in.queries, in.x), count), k)
				return func() outcome { return outcome{result: matrixOf(found.Indices, k)} }, err
			}}, nil
		},
	}
}

func umapJob() job {
	const epochs = 200
	return job{
		peers: []string{"umap-learn"}, lossName: "1 - trustworthiness", slack: 0.005,
		prepare: always(func(ctx context.Context, in inputs) (func() outcome, error) {
			embedding, err := manifold.UMAP{NEpochs: new(epochs)}.Embed(ctx, in.x)
			if err != nil {
				return nil, err
			}
			onHost, err := embedding.ToHost(ctx)
			return func() outcome { return outcome{result: onHost} }, errors.Join(err, embedding.Close())
		}, "umap", epochs),
	}
}

func clustering[M interface{ Labels() []int }](fit func(context.Context, mat.Matrix, ...data.FitOption) (M, error)) call {
	return func(ctx context.Context, in inputs) (func() outcome, error) {
		model, err := fit(ctx, in.x)
		return func() outcome {
			labels := model.Labels()
			return outcome{result: matrixOf(labels, 1), remark: fmt.Sprintf("%d clusters", slices.Max(labels)+1)}
		}, err
	}
}

// hdbscanJob's loss is the fraction of noise points. Exact implementations differ only where distances tie.
func hdbscanJob(size, samples int) job {
	return job{
		peers: []string{"hdbscan"}, lossName: "noise", slack: 0.001, sameBits: true,
		prepare: always(clustering(cluster.HDBSCAN{MinClusterSize: size, MinSamples: samples}.Fit), "hdbscan", size, samples),
	}
}

// dbscanJob chooses a radius that suits the data, if eps is zero.
func dbscanJob(eps float64) job {
	const samples = 10
	return job{
		peers: []string{"flashlib", "sklearn"}, lossName: "misjudged noise", sameBits: true,
		prepare: func(ctx context.Context, in inputs) (_ task, err error) {
			settings := cluster.DBSCAN{Eps: eps, MinSamples: samples}
			if eps == 0 {
				settings.Eps, err = medianCoreDistance(ctx, in.x, samples)
			}
			return task{words: []any{"dbscan", settings.Eps, samples}, run: clustering(settings.Fit)}, err
		},
	}
}

// medianCoreDistance returns an eps that means the same on any data: about half the rows are core points, apart from
// those with so many copies that they always are.
func medianCoreDistance(ctx context.Context, x *data.Matrix, samples int) (float64, error) {
	const (
		sampled = 251    // a prime, so that the stride does not follow a period of the rows
		offTies = 1.0001 // keeps a distance that many pairs share from deciding by its rounding
	)
	n, cols := x.Dims()
	queries := mat.NewDense(sampled, cols, nil)
	for i := range sampled {
		mat.Row(queries.RawRowView(i), i*n/sampled, x)
	}
	found, err := search(ctx, x, queries, samples)
	var distances []float64
	for row := range slices.Chunk(found.Distances, samples) {
		if row[samples-1] > 0 {
			distances = append(distances, row[samples-1])
		}
	}
	if len(distances) == 0 {
		return 0.5, err // scikit-learn's default
	}
	slices.Sort(distances)
	return offTies * distances[len(distances)/2], err
}
