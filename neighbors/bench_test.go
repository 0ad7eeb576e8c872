package neighbors_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func BenchmarkKNeighbors(b *testing.B) {
	for _, size := range []struct {
		rows, cols, queries int
		metric              data.Metric
	}{
		{200000, 3, 200000, data.Euclidean}, {200000, 8, 20000, data.Euclidean}, {100000, 16, 2000, data.Euclidean},
		{100000, 128, 1, data.Euclidean}, {100000, 128, 2000, data.Euclidean}, {100000, 128, 2000, data.Cosine},
		{100000, 128, 2000, data.InnerProduct}, {100000, 128, 200, data.Manhattan},
	} {
		for _, backend := range []string{"cpu", "gpu"} {
			b.Run(fmt.Sprintf("%d in %dx%d %s/%s", size.queries, size.rows, size.cols, size.metric, backend), func(b *testing.B) {
				ctx := gputest.CPU(b)
				if backend == "gpu" {
					gputest.RequireReal(b)
					ctx = gputest.GPU(b)
				}
				index, err := neighbors.NearestNeighbors{Metric: size.metric}.Index(ctx, matrix(b, size.cols, normal(1, size.rows*size.cols)...))
				require.NoError(b, err)
				defer index.Close()
				queries := matrix(b, size.cols, normal(2, size.queries*size.cols)...)
				for b.Loop() {
					_, err := index.KNeighbors(ctx, queries, 15)
					require.NoError(b, err)
				}
			})
		}
	}
}
