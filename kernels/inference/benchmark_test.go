package inference

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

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

func BenchmarkVariants(b *testing.B) {
	gputest.RequireReal(b)
	for _, c := range testtrees.Benchmarks {
		ctx := gputest.GPU(b)
		host := matrix.Wrap[data.Matrix](matrix.OnHost(testtrees.Uniform[float32](c.Shape, c.Rows)))
		x, err := data.ToDevice(ctx, host)
		require.NoError(b, err)
		m := packed.New(c.Grow(), ops.Link{Func: ops.SigmoidLink})
		measure := func(x *data.Matrix, what string, before func()) string {
			var times []float64
			usage := &gpu.Usage{Tracing: true}
			for i := range 6 {
				own := ctx
				if i == 5 {
					own = gpu.WithUsage(ctx, usage)
				}
				before()
				start := time.Now()
				require.NoError(b, kerneltest.InSession(own, func(s *gpu.Session) error {
					return Run(s, matrix.Of(x), m, func(op ops.Inference) (err error) {
						switch what {
						case "labels":
							_, err = op.Labels(make([]int, 1001))
						case "values":
							_, err = op.Answer(ops.Predictions)
						default:
							_, err = op.Answer(ops.Probabilities)
						}
						return err
					})
				}))
				times = append(times, time.Since(start).Seconds()*1e3)
			}
			spans := map[string]time.Duration{}
			for _, span := range usage.Spans {
				spans[span.Name] += span.Duration.Round(10 * time.Microsecond)
			}
			return fmt.Sprintf("%s %.1f ms %v", what, slices.Sorted(slices.Values(times[:5]))[2], spans)
		}
		for _, v := range [][2]int{{128, 16}, {256, 32}, {256, 64}, {512, 64}, {1024, 128}} {
			blockThreads, tileBytes = v[0], v[1]<<10
			fmt.Println(c.Name, v, measure(x, "labels", func() {}))
		}
		blockThreads, tileBytes = 256, 32<<10
		fmt.Println(c.Name, "from host", measure(host, "labels", runtime.GC))
		if c.Name != "forest1000" {
			fmt.Println(c.Name, measure(x, "proba", runtime.GC))
		}
		if c.Name == "depth8" {
			for resultVariant = range 2 {
				for _, what := range []string{"labels", "values", "proba"} {
					fmt.Println("variant", resultVariant, "reused", measure(x, what, runtime.GC))
					fmt.Println("variant", resultVariant, "fresh", measure(x, what, debug.FreeOSMemory))
				}
			}
			resultVariant, chunkBytes = 0, 4<<20
			fmt.Println("chunks of 4 MiB", measure(x, "proba", runtime.GC))
			chunkBytes = 12 << 20
		}
		require.NoError(b, x.Close())
	}
}
