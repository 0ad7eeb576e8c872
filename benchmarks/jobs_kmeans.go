package main

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// kMeansJob takes the first rows as centres and runs a fixed number of iterations, or, if that is zero, uses every default.
func kMeansJob(name, workload string, clusters, iterations int) job {
	j := job{
		name: name, workload: workload, peers: gpuPeers, args: []string{"kmeans", strconv.Itoa(clusters), strconv.Itoa(iterations)},
		loss: meanSquaredDistance, lossName: "mean sq. distance", relativeSlack: 0.002, sameBits: true,
	}
	if iterations == 0 {
		// FlashLib has no k-means++. The slack is wider because runs from different seeds reach different local
		// optima, while runs from the same centres differ only by rounding.
		j.peers, j.relativeSlack = cpuPeers, 0.02
	}
	j.prepare = func(in inputs) call {
		settings := kMeansSettings(in.x, clusters, iterations)
		return func(ctx context.Context, x *data.Matrix) (func() outcome, error) {
			start, seeded := time.Now(), time.Duration(0)
			model, err := settings.Fit(ctx, x, data.WithProgress(func(p data.Progress) {
				if p.Stage == "seeding" {
					seeded = time.Since(start)
				}
			}))
			return func() outcome {
				remark := fmt.Sprintf("%d iterations", model.NIter())
				if seeded > 0 {
					remark += fmt.Sprintf(", seeded at %.1f ms", seeded.Seconds()*1e3)
				}
				return outcome{model.ClusterCenters(), model.Labels(), remark}
			}, err
		}
	}
	return j
}

func kMeansSettings(x mat.Matrix, clusters, iterations int) cluster.KMeans {
	if iterations == 0 {
		return cluster.KMeans{NClusters: clusters}
	}
	return cluster.KMeans{NClusters: clusters, InitCenters: leading(x, clusters), MaxIter: iterations, Tol: new(0.0)}
}

// meanSquaredDistance judges centres on the last 20,000 rows, with none of the library's arithmetic.
func meanSquaredDistance(ctx context.Context, in inputs, centers mat.Matrix) (float64, error) {
	n, cols := in.x.Dims()
	c, least := mat.DenseCopyOf(centers), make([]float64, min(n, 20000))
	norms := make([]float64, c.RawMatrix().Rows)
	for j := range norms {
		norms[j] = floats.Dot(c.RawRowView(j), c.RawRowView(j))
	}
	err := parallel.Blocks(ctx, parallel.Workers(), len(least), 64, func(_, start, end int) {
		row := make([]float64, cols)
		for i := start; i < end; i++ {
			mat.Row(row, n-1-i, in.x)
			least[i] = math.Inf(1)
			for j, norm := range norms {
				least[i] = min(least[i], norm-2*floats.Dot(row, c.RawRowView(j)))
			}
			least[i] += floats.Dot(row, row)
		}
	})
	return floats.Sum(least) / float64(len(least)), err
}
