package forest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
)

// BenchmarkGrow times growing trees on rows that are binned, until they are all in host memory. A traced run beforehand gives
// the milliseconds of each kernel and copy.
func BenchmarkGrow(b *testing.B) {
	gputest.RequireReal(b)
	for _, c := range fullSize {
		b.Run(c.name, func(b *testing.B) { timeGrowth(b, c.recipe) })
	}
}

func timeGrowth(b *testing.B, r recipe) {
	host, p := r.draw()
	nodes := 0
	run := func(ctx context.Context, again func() bool) {
		require.NoError(b, kerneltest.InSession(ctx, func(s *gpu.Session) error {
			return Run(s, matrix.OnHost(host), func(f ops.Forest) error {
				err := f.Bin(p.Features, 0)
				for more := true; err == nil && more; more = again() {
					var trees []ops.ForestTree
					trees, err = f.Grow(p, 0, r.Trees, func(int) {})
					nodes = 0
					for _, tree := range trees {
						nodes += len(tree.Nodes)
					}
				}
				return err
			})
		}))
	}
	usage := gpu.Usage{Tracing: true}
	run(gpu.WithUsage(gputest.GPU(b), &usage), func() bool { return false })
	run(gputest.GPU(b), b.Loop)

	spent := map[string]time.Duration{}
	for _, span := range usage.Spans {
		name, _, _ := strings.Cut(strings.TrimPrefix(span.Name, "forest_"), "_")
		spent[name] += span.Duration
	}
	for name, duration := range spent {
		b.ReportMetric(duration.Seconds()*1e3, name+"-ms")
	}
	b.ReportMetric(float64(nodes)/1e6, "Mnodes")
}

// BenchmarkTuning times other values of each setting of tuning.
func BenchmarkTuning(b *testing.B) {
	gputest.RequireReal(b)
	for _, variant := range []struct {
		setting string
		field   *int
		values  []int
		cases   []string
	}{
		{"pieceRows", &tuning.pieceRows, []int{2048, 32768}, []string{"depth16", "regression16"}},
		{"batchRows", &tuning.batchRows, []int{10 << 20, 50 << 20}, []string{"depth16"}},
		{"blockPlanes", &tuning.blockPlanes, []int{24, 64}, []string{"classes10", "classes100"}},
	} {
		for _, c := range fullSize {
			for _, value := range variant.values {
				if slices.Contains(variant.cases, c.name) {
					b.Run(fmt.Sprintf("%s/%s=%d", c.name, variant.setting, value), func(b *testing.B) {
						keepTuning(b)
						*variant.field = value
						timeGrowth(b, c.recipe)
					})
				}
			}
		}
	}
}
