package kernelsum_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/kernelsum"
)

// BenchmarkPhases prints when each step of a density's fit and query ends.
func BenchmarkPhases(b *testing.B) {
	gputest.RequireReal(b)
	ctx, values := gputest.GPU(b), make([]float32, 32000*128)
	for i, v := range rowsOf(1, 32000, 128, nil).Float64s {
		values[i] = float32(v)
	}
	x := matrix.HostOf(32000, 128, 128, values)
	for i := range 12 {
		runtime.GC()
		line, last := "", time.Now()
		lap := func(name string) {
			line, last = line+fmt.Sprintf(" %s %.2f", name, time.Since(last).Seconds()*1e3), time.Now()
		}
		y, err := x.Clone(ctx, []int{16, 4, 1}[i/4])
		lap(fmt.Sprint("clone/", []int{16, 4, 1}[i/4]))
		require.NoError(b, err)
		require.NoError(b, distance.Check(ctx, y))
		lap("check")
		plan, err := ops.PlanDensity(ctx, ops.DensityKernel{Bandwidth: 2}, y, nil)
		lap("plan")
		require.NoError(b, err)
		require.NoError(b, kerneltest.InSession(ctx, func(s *gpu.Session) error {
			lap("session")
			return kernelsum.RunDensity(s, matrix.OnHost(x), plan, matrix.OnHost(y), func(d ops.KernelDensity) error {
				lap("references")
				_, err := d.LogSums()
				lap("sums")
				if i%2 == 1 {
					_, err = d.LogSums()
					lap("again")
				}
				return err
			})
		}))
		lap("end")
		fmt.Println(line)
	}
}
