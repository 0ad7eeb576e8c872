package kernelsum_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/kernelsum"
)

type benchCase struct {
	name                               string
	kernel                             ops.Kernel
	queries, references, cols, outputs int
}

func (c benchCase) String() string {
	return fmt.Sprintf("%s-%dx%dx%d-%d", c.name, c.queries, c.references, c.cols, c.outputs)
}

// measure times work after one call that warms it up.
func (c benchCase) measure(b *testing.B, repeats int, work func() error) {
	require.NoError(b, work())
	start := time.Now()
	for range b.N {
		require.NoError(b, work())
	}
	seconds, pairs := time.Since(start).Seconds()/float64(b.N*repeats), float64(c.queries)*float64(c.references)
	b.ReportMetric(1e9*seconds, "ns/op")
	b.ReportMetric(pairs/seconds/1e9, "Gpairs/s")
	b.ReportMetric(2*pairs*float64(c.cols+c.outputs)/seconds/1e9, "GFLOP/s")
}

var (
	linear = ops.Kernel{Kind: ops.LinearKernel}
	narrow = ops.Kernel{Kind: ops.RBFKernel, Gamma: 1e6} // which sums differences
	cubic  = ops.Kernel{Kind: ops.PolynomialKernel, Gamma: 0.01, Degree: 3}
	tanh   = ops.Kernel{Kind: ops.SigmoidKernel, Gamma: 0.01}
)

// BenchmarkSumsOnDevice leaves out the transfers and the packing.
func BenchmarkSumsOnDevice(b *testing.B) {
	gputest.RequireReal(b)
	const repeats = 4
	for _, c := range []benchCase{
		{"linear", linear, 32000, 32000, 128, 1}, {"rbf", rbf, 32000, 32000, 128, 1}, {"direct", narrow, 32000, 32000, 128, 1},
		{"poly", cubic, 32000, 32000, 128, 1}, {"sigmoid", tanh, 32000, 32000, 128, 1}, {"rbf", rbf, 32000, 32000, 128, 128},
		{"rbf", rbf, 32000, 32000, 2, 1}, {"rbf", rbf, 32000, 32000, 16, 16}, {"rbf", rbf, 16000, 16000, 784, 9},
		{"rbf", rbf, 20000, 1024, 128, 1}, {"rbf", rbf, 1, 100_000, 128, 1}, {"rbf", rbf, 20000, 2048, 128, 2048},
	} {
		b.Run(c.String(), func(b *testing.B) {
			x, w := rowsOf(1, max(c.queries, c.references), c.cols, nil), weightsOf(c.references, c.outputs)
			plan, err := ops.PlanKernel(b.Context(), c.kernel, matrix.OnHost(x))
			require.NoError(b, err)
			require.NoError(b, kerneltest.InSession(gputest.GPU(b), func(s *gpu.Session) error {
				k := kernelsum.NewKernel(s, plan, c.cols)
				rows := k.NewRows(x.Rows)
				queue := k.SumLauncher(s.Alloc(8*c.queries*c.outputs), rows.Slice(0, c.queries), rows.Slice(0, c.references), w)
				k.Pack(rows, input.Block{Shape: x.Shape, Values: gpu.Put(s, x.Float64s)}, 0)
				c.measure(b, repeats, func() error {
					for range repeats {
						queue()
					}
					return s.Wait()
				})
				return nil
			}))
		})
	}
}

func BenchmarkSumsOnTheCPU(b *testing.B) {
	for _, c := range []benchCase{
		{"linear", linear, 4000, 4000, 128, 1}, {"rbf", rbf, 4000, 4000, 128, 1}, {"direct", narrow, 4000, 4000, 128, 1},
		{"poly", cubic, 4000, 4000, 16, 1}, {"sigmoid", tanh, 4000, 4000, 16, 1}, {"rbf", rbf, 4000, 4000, 2, 1},
		{"rbf", rbf, 4000, 4000, 16, 64}, {"rbf", rbf, 2000, 2000, 784, 9}, {"rbf", rbf, 1, 2000, 32, 1},
	} {
		b.Run(c.String(), func(b *testing.B) {
			r, err := backend.NewKernelReferences(b.Context(), c.kernel, matrix.OnHost(rowsOf(1, c.references, c.cols, nil)))
			require.NoError(b, err)
			call, w := backend.Local("Benchmark", matrix.Wrap[data.Matrix](matrix.OnHost(rowsOf(2, c.queries, c.cols, nil))), dispatch.Work{}), weightsOf(c.references, c.outputs)
			c.measure(b, 1, func() error {
				_, err := backend.Run(gputest.CPU(b), call, r.Sums(), func(sums ops.KernelSums) error {
					_, err := sums.Sums(w)
					return err
				})
				return err
			})
		})
	}
}
