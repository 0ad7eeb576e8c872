package manifold_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/manifold"
)

// mixture is overlapping groups on a subspace, with noise in every column, as in benchmarks/workloads.py.
func mixture(b *testing.B, n, cols, groups, latent int) *data.Matrix {
	normals := func(random *rand.Rand, to []float32, scale float64) []float32 {
		for i := range to {
			to[i] = float32(scale * random.NormFloat64())
		}
		return to
	}
	random, values := rand.New(rand.NewPCG(0, 0)), make([]float32, n*cols)
	centres, basis := normals(random, make([]float32, groups*latent), 1.5), normals(random, make([]float32, latent*cols), 1/math.Sqrt(float64(cols)))
	_ = parallel.Blocks(context.Background(), parallel.Workers(), n, 1000, func(_, start, end int) {
		random := rand.New(rand.NewPCG(1, uint64(start)))
		for i := start; i < end; i++ {
			row := blas32.Vector{N: cols, Inc: 1, Data: normals(random, values[i*cols:][:cols], 0.3)}
			for j, centre := range centres[random.IntN(groups)*latent:][:latent] {
				blas32.Axpy(centre+float32(random.NormFloat64()), blas32.Vector{N: cols, Inc: 1, Data: basis[j*cols:]}, row)
			}
		}
	})
	x, err := data.FromSlice(n, cols, values)
	require.NoError(b, err)
	return x
}

// timeStages reports the time from the end of one stage to the end of the next. The GPU's work on the
// graph counts towards the spectral initialisation, which is the first to wait for it.
func timeStages(b *testing.B, run func(data.FitOption)) {
	spent := map[string]time.Duration{}
	run(nil)
	for b.Loop() {
		last := time.Now()
		lap := func(stage string) { spent[stage], last = spent[stage]+time.Since(last), time.Now() }
		run(data.WithProgress(func(p data.Progress) { lap(p.Stage) }))
		lap("after")
	}
	for stage, total := range spent {
		b.ReportMetric(total.Seconds()*1e3/float64(b.N), stage+"-ms")
	}
}

func BenchmarkUMAP(b *testing.B) {
	for _, shape := range []struct {
		name                    string
		n, cols, groups, latent int
	}{{"fashion", 70_000, 784, 10, 12}, {"mid", 1_000_000, 128, 300, 24}} {
		b.Run(shape.name, func(b *testing.B) {
			x, u := mixture(b, shape.n, shape.cols, shape.groups, shape.latent), manifold.UMAP{NEpochs: new(200)}
			b.Run("gpu", func(b *testing.B) {
				gputest.RequireReal(b)
				ctx := gputest.GPU(b)
				b.Run("Fit", func(b *testing.B) { timeStages(b, func(o data.FitOption) { fit(ctx, b, u, x, o) }) })
				b.Run("Embed", func(b *testing.B) {
					timeStages(b, func(o data.FitOption) {
						_, err := u.Embed(ctx, x, o)
						require.NoError(b, err)
					})
				})
			})
			b.Run("cpu", func(b *testing.B) { timeStages(b, func(o data.FitOption) { fit(gputest.CPU(b), b, u, x, o) }) })
		})
	}
}

func BenchmarkTSNE(b *testing.B) {
	for _, c := range []struct{ n, dims int }{{2000, 2}, {10_000, 2}, {70_000, 2}, {70_000, 1}, {20_000, 3}, {1_000_000, 2}} {
		b.Run(fmt.Sprintf("%dx%d", c.n, c.dims), func(b *testing.B) {
			x, settings := mixture(b, c.n, 128, 300, 24), manifold.TSNE{NComponents: c.dims}
			run := func(ctx context.Context, b *testing.B) {
				timeStages(b, func(o data.FitOption) {
					_, err := settings.Fit(ctx, x, o)
					require.NoError(b, err)
				})
			}
			b.Run("gpu", func(b *testing.B) {
				gputest.RequireReal(b)
				run(gputest.GPU(b), b)
			})
			b.Run("cpu", func(b *testing.B) { run(gputest.CPU(b), b) })
		})
	}
}
