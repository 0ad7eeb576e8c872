package inference

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/packed"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testtrees"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
)

// eachBenchmark gives visit each shape's model, and its rows on the host and on the device. The stand-in gets only a few.
func eachBenchmark(b *testing.B, visit func(b *testing.B, m *packed.Model, host, onDevice *data.Matrix)) {
	for _, c := range testtrees.Benchmarks {
		b.Run(c.Name, func(b *testing.B) {
			if !gputest.IsReal(b) {
				c.Rows = 300
			}
			host := matrix.Wrap[data.Matrix](matrix.OnHost(testtrees.Uniform[float32](c.Shape, c.Rows)))
			onDevice, err := data.ToDevice(gputest.GPU(b), host)
			require.NoError(b, err)
			defer onDevice.Close()
			visit(b, packed.New(c.Grow(), ops.Link{Func: ops.SigmoidLink}), host, onDevice)
		})
	}
}

// measure times whole calls, and reports each kernel's time in a traced one.
func measure(b *testing.B, m *packed.Model, x *data.Matrix, wantsLabels bool) {
	ctx, usage := gputest.GPU(b), &gpu.Usage{Tracing: true}
	call := func(ctx context.Context) {
		require.NoError(b, kerneltest.InSession(ctx, func(s *gpu.Session) error {
			if tileBytes+8*walksPerThread*blockThreads > s.Device().MaxSharedBytes {
				b.Skip("the device has too little shared memory")
			}
			return Run(s, matrix.Of(x), m, func(op ops.Inference) (err error) {
				if wantsLabels {
					_, err = op.Labels(make([]int, 1+len(m.Ensemble.Base)))
				} else {
					_, err = op.Answer(ops.Probabilities)
				}
				return err
			})
		}))
	}
	call(ctx)
	call(gpu.WithUsage(ctx, usage))
	for b.Loop() {
		call(ctx)
	}
	times := map[string]float64{}
	for _, span := range usage.Spans {
		times[span.Name] += 1e3 * span.Duration.Seconds()
	}
	for name, ms := range times {
		b.ReportMetric(ms, name+"-ms")
	}
}

func BenchmarkPredict(b *testing.B) {
	eachBenchmark(b, func(b *testing.B, m *packed.Model, host, onDevice *data.Matrix) {
		b.Run("labels", func(b *testing.B) { measure(b, m, onDevice, true) })
		b.Run("from host", func(b *testing.B) { measure(b, m, host, true) })
		if len(m.Ensemble.Base) < 100 { // or they would take gigabytes
			b.Run("probabilities", func(b *testing.B) { measure(b, m, onDevice, false) })
		}
	})
}

func BenchmarkBlockShapes(b *testing.B) {
	defer func(threads, bytes int) { blockThreads, tileBytes = threads, bytes }(blockThreads, tileBytes)
	eachBenchmark(b, func(b *testing.B, m *packed.Model, _, onDevice *data.Matrix) {
		for _, shape := range [][2]int{{128, 16}, {256, 32}, {256, 64}, {512, 64}, {1024, 128}} {
			blockThreads, tileBytes = shape[0], shape[1]<<10
			b.Run(fmt.Sprintf("%d threads, %d KiB", shape[0], shape[1]), func(b *testing.B) { measure(b, m, onDevice, true) })
		}
	})
}
