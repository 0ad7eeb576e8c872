package launch_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

func TestSmallSparseRowsInShortLaunches(t *testing.T) {
	defer func(usual time.Duration) { launch.Longest = usual }(launch.Longest)
	launch.Longest = 0
	const n, cols = 100, 50
	x, weights := matrix.Wrap[data.Matrix](matrix.OnHostCSR(testrows.Documents(1, n+5, cols, 1, 12).Slice(5, n))), make([]float64, n)
	for i := range weights {
		weights[i] = float64(i % 3)
	}
	// Equal centres leave clusters empty.
	for _, settings := range []cluster.KMeans{{NClusters: 5, MaxIter: 2}, {InitCenters: mat.NewDense(3, cols, nil), MaxIter: 2}} {
		answers := func(ctx context.Context) []any {
			model, err := settings.Fit(ctx, x, data.WithWeights(weights))
			require.NoError(t, err)
			distances, err := model.Transform(ctx, x)
			require.NoError(t, err)
			return []any{model.ClusterCenters(), model.Labels(), model.Inertia(), reference.Elements(distances)}
		}
		require.Equal(t, answers(gputest.CPU(t)), answers(gputest.GPU(t)))
	}
}
