package density

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	cpu "github.com/gpuaccel/gpuaccel/fallback/density"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
)

func TestSmallSpanningTreesAreTheCPUsEdgeForEdge(t *testing.T) {
	defer func(most int) { maxBatchResults = most }(maxBatchResults)
	const n, minSamples = 300, 9
	maxBatchResults = 110 * minSamples
	for _, cols := range []int{3, 20} {
		random, values := rand.New(rand.NewPCG(1, 1)), make([]float64, n*cols)
		for i := range values {
			values[i] = float64(random.IntN(6)) // so that many edges tie
		}
		rows := matrix.OnHost(matrix.HostOf(n, cols, cols, values))
		onCPU, err := cpu.Open(t.Context(), rows, ops.Euclidean)
		require.NoError(t, err)
		for _, neighbors := range []int{0, minSamples + 2} {
			request := ops.SpanningTreeRequest{MinSamples: minSamples, CoreScale: 0.75, Neighbors: neighbors, Report: func(int) {}}
			want, err := onCPU.SpanningTree(request)
			require.NoError(t, err)
			var got ops.SpanningTree
			require.NoError(t, kerneltest.InSession(gputest.GPU(t), func(s *gpu.Session) error {
				onGPU, err := Open(s, rows, ops.Euclidean)
				if err == nil {
					got, err = onGPU.SpanningTree(request)
				}
				return err
			}))
			require.Equal(t, want, got, "%d columns, %d neighbours", cols, neighbors)
		}
	}
}
