package manifold_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// must is for a step that no test is about.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// blobs returns normal rows about centres that are this far apart on average, and each row's centre.
func blobs(seed uint64, n, cols, groups int, apart float64) (rows [][]float64, labels []int) {
	random := rand.New(rand.NewPCG(seed, 0))
	centres := make([]float64, groups*cols)
	for i := range centres {
		centres[i] = random.NormFloat64() * apart / math.Sqrt(2*float64(cols))
	}
	for i := range n {
		row := slices.Clone(centres[i%groups*cols:][:cols])
		for col := range row {
			row[col] += random.NormFloat64()
		}
		rows, labels = append(rows, row), append(labels, i%groups)
	}
	return rows, labels
}

func normal(seed uint64, n, cols int) *data.Matrix {
	rows, _ := blobs(seed, n, cols, 1, 0)
	return must(data.FromRows(rows))
}

// embed fails the test unless every position is finite.
func embed(ctx context.Context, t *testing.T, u manifold.UMAP, x mat.Matrix) *data.Matrix {
	t.Helper()
	embedding, err := u.Embed(ctx, x)
	if err != nil {
		t.Fatal(err)
	}
	if !valid.Finite(reference.Elements(embedding)...) {
		t.Fatal("a position is not finite")
	}
	return embedding
}

func same(a, b mat.Matrix) bool { return slices.Equal(reference.Elements(a), reference.Elements(b)) }

func onCPU() context.Context { return accel.WithMode(context.Background(), accel.CPUOnly) }

// nearest searches x for the queries, or for its own rows.
func nearest(x, queries *data.Matrix, metric ops.Metric, k int) ops.Neighbors {
	return must(must(fallback.OpenIndex(onCPU(), matrix.Of(x), metric)).Nearest(matrix.Of(queries), k))
}

// accuracy is that of a vote among the ten nearest, with ties to the least label.
func accuracy(fitted *data.Matrix, labels []int, queries *data.Matrix, want []int) float64 {
	right := 0
	for i, rows := range slices.Collect(slices.Chunk(nearest(fitted, queries, ops.Euclidean, 10).Rows, 10)) {
		votes := make([]float64, slices.Max(labels)+1)
		for _, row := range rows {
			votes[labels[row]]++
		}
		if floats.MaxIdx(votes) == want[i] {
			right++
		}
	}
	return float64(right) / float64(len(want))
}

func trust(x, embedding mat.Matrix) float64 {
	return must(metrics.Trustworthiness(onCPU(), x, embedding, 15, data.Euclidean))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// onStandIn reports whether this is the GPU's part of gputest.EachBackend, and must be short.
func onStandIn(t *testing.T) bool { return strings.HasSuffix(t.Name(), "/gpu") && !gputest.Thorough(t) }
