package cluster_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// mixture describes Gaussian groups that differ in the first latent columns, with noise in every column, as in
// benchmarks/workloads.py. stdDev is that of the groups' centres, and eps is DBSCAN's radius.
type mixture struct {
	rows, cols, groups, latent int
	stdDev, eps                float64
}

var mixtures = []mixture{{200000, 8, 50, 8, 6, 1.5}, {1000000, 5, 50, 5, 6, 0.5}, {200000, 128, 300, 24, 1.5, 6.5}}

func (m mixture) draw(b *testing.B) *data.Matrix {
	random := rand.New(rand.NewPCG(1, 0))
	centers, values := make([]float64, m.groups*m.latent), make([]float32, 0, m.rows*m.cols)
	for i := range centers {
		centers[i] = m.stdDev * random.NormFloat64()
	}
	for range m.rows {
		for _, center := range centers[random.IntN(m.groups)*m.latent:][:m.latent] {
			values = append(values, float32(center+math.Hypot(1, 0.3)*random.NormFloat64()))
		}
		for range m.cols - m.latent {
			values = append(values, float32(0.3*random.NormFloat64()))
		}
	}
	return matrixOf(b, m.cols, values...)
}

func benchmarkDensity(b *testing.B, clusters func(context.Context, *testing.B, mixture, *data.Matrix) int) {
	for _, m := range mixtures {
		for _, backend := range []string{"cpu", "gpu"} {
			b.Run(fmt.Sprintf("%dx%d/%s", m.rows, m.cols, backend), func(b *testing.B) {
				ctx := gputest.CPU(b)
				if backend == "gpu" {
					gputest.RequireReal(b)
					ctx = gputest.GPU(b)
				}
				x := m.draw(b)
				if backend == "gpu" {
					clusters(ctx, b, m, x) // a warm-up, which loads the kernels
				}
				for b.Loop() {
					b.ReportMetric(float64(clusters(ctx, b, m, x)), "clusters")
				}
			})
		}
	}
}

func BenchmarkHDBSCAN(b *testing.B) {
	benchmarkDensity(b, func(ctx context.Context, b *testing.B, _ mixture, x *data.Matrix) int {
		return fitHDBSCAN(ctx, b, cluster.HDBSCAN{MinClusterSize: 25, MinSamples: 5}, x).NClusters()
	})
}

func BenchmarkDBSCAN(b *testing.B) {
	benchmarkDensity(b, func(ctx context.Context, b *testing.B, m mixture, x *data.Matrix) int {
		return fitDBSCAN(ctx, b, cluster.DBSCAN{Eps: m.eps, MinSamples: 10}, x).NClusters()
	})
}
