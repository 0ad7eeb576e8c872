package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/metrics"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

const nearest, judgedQueries = 15, 300

// knnJob builds an index, and queries it with the first tenth of its rows.
func knnJob() job {
	return job{
		name: "knn", workload: "mid", peers: gpuPeers, args: []string{"knn", fmt.Sprint(nearest)}, lossName: "1 - recall", sameBits: true, loss: missedNeighbors,
		prepare: func(inputs) call {
			return func(ctx context.Context, x *data.Matrix) (func() outcome, error) {
				index, err := neighbors.NearestNeighbors{}.Index(ctx, x)
				if err != nil {
					return nil, err
				}
				found, err := index.KNeighbors(ctx, firstTenth(x), nearest)
				return func() outcome {
					return outcome{result: matrixOf(found.Indices, nearest)}
				}, errors.Join(err, index.Close())
			}
		},
	}
}

// firstTenth returns the first tenth of the rows without a copy, as the peers' slicing does.
func firstTenth(x *data.Matrix) *data.Matrix {
	t := matrix.Of(x)
	shape := t.Shape()
	if shape.Rows = parallel.CeilDiv(shape.Rows, 10); x.OnDevice() {
		return matrix.Wrap[data.Matrix](matrix.Borrow(t.Device(), shape, t.Values()))
	}
	return matrix.Wrap[data.Matrix](matrix.OnHost(t.OnHost().Slice(0, shape.Rows)))
}

// missedNeighbors returns 1 - recall for the first queries. A row was missed if it is nearer than the farthest
// neighbour found, and was not found itself.
func missedNeighbors(ctx context.Context, in inputs, result mat.Matrix) (float64, error) {
	found := leading(result, judgedQueries)
	count, _ := found.Dims()
	queries, radius := leading(in.x, count), make([]float64, count)
	for q := range count {
		for _, row := range found.RawRowView(q) {
			radius[q] = max(radius[q], floats.Distance(queries.RawRowView(q), mat.Row(nil, int(row), in.x), 2))
		}
	}
	n, _ := in.x.Dims()
	perRow, err := meanOverRows(ctx, in.x, func(i int, row, difference []float64) (missed float64) {
		for q := range count {
			floats.SubTo(difference, queries.RawRowView(q), row)
			if floats.Dot(difference, difference) < radius[q]*radius[q]*(1-1e-12) && !slices.Contains(found.RawRowView(q), float64(i)) {
				missed++
			}
		}
		return missed
	})
	return perRow * float64(n) / float64(count*nearest), err
}

func umapJob(name, workload string) job {
	const epochs, judged = 200, 5000
	return job{
		name: name, workload: workload, peers: []string{"umap-learn"}, args: []string{"umap", fmt.Sprint(epochs)}, lossName: "1 - trustworthiness", slack: 0.005,
		prepare: func(inputs) call {
			return func(ctx context.Context, x *data.Matrix) (func() outcome, error) {
				embedding, err := manifold.UMAP{NEpochs: new(epochs)}.Embed(ctx, x)
				if err != nil {
					return nil, err
				}
				onHost, err := embedding.ToHost(ctx)
				return func() outcome { return outcome{result: onHost} }, errors.Join(err, embedding.Close())
			}
		},
		loss: func(ctx context.Context, in inputs, result mat.Matrix) (float64, error) {
			trust, err := metrics.Trustworthiness(ctx, leading(in.x, judged), leading(result, judged), nearest, data.Euclidean)
			return 1 - trust, err
		},
	}
}

// densityJob uses the fraction of noise points as its loss. Exact implementations differ only where distances tie.
func densityJob[M interface{ Labels() []int }](j job, fit func(context.Context, mat.Matrix, ...data.FitOption) (M, error)) job {
	j.lossName, j.slack, j.sameBits = "noise", 0.001, true
	j.prepare = func(inputs) call {
		return func(ctx context.Context, x *data.Matrix) (func() outcome, error) {
			model, err := fit(ctx, x)
			return func() outcome {
				return outcome{result: matrixOf(model.Labels(), 1), remark: fmt.Sprintf("%d clusters", slices.Max(model.Labels())+1)}
			}, err
		}
	}
	j.loss = func(_ context.Context, _ inputs, result mat.Matrix) (float64, error) {
		labels := mat.Col(nil, 0, result)
		return float64(floats.Count(func(label float64) bool { return label < 0 }, labels)) / float64(len(labels)), nil
	}
	return j
}

func hdbscanJob(name, workload string) job {
	const size, samples = 25, 5
	return densityJob(job{name: name, workload: workload, peers: []string{"hdbscan"}, args: []string{"hdbscan", fmt.Sprint(size), fmt.Sprint(samples)}},
		cluster.HDBSCAN{MinClusterSize: size, MinSamples: samples}.Fit)
}

func dbscanJob() job {
	const eps, samples = 2, 10
	return densityJob(job{name: "dbscan", workload: "low", peers: exactOnly, args: []string{"dbscan", fmt.Sprint(eps), fmt.Sprint(samples)}},
		cluster.DBSCAN{Eps: eps, MinSamples: samples}.Fit)
}
