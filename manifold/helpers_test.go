package manifold_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	cpuknn "github.com/gpuaccel/gpuaccel/fallback/knn"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/metrics"
)

func fromRows[T float32 | float64](t rapid.TB, rows [][]T) *data.Matrix {
	t.Helper()
	m, err := data.FromRows(rows)
	require.NoError(t, err)
	return m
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

func normal(t *testing.T, seed uint64, n, cols int) *data.Matrix {
	rows, _ := blobs(seed, n, cols, 1, 0)
	return fromRows(t, rows)
}

func fit(ctx context.Context, t rapid.TB, u manifold.UMAP, x mat.Matrix, opts ...data.FitOption) *manifold.UMAPModel {
	t.Helper()
	model, err := u.Fit(ctx, x, opts...)
	require.NoError(t, err)
	return model
}

func transform(ctx context.Context, t rapid.TB, model *manifold.UMAPModel, x mat.Matrix) *data.Matrix {
	t.Helper()
	placed, err := model.Transform(ctx, x)
	require.NoError(t, err)
	return placed
}

// embed fails the test unless every position is finite.
func embed(ctx context.Context, t *testing.T, u manifold.UMAP, x mat.Matrix) *data.Matrix {
	t.Helper()
	embedding, err := u.Embed(ctx, x)
	require.NoError(t, err)
	require.True(t, valid.Finite(reference.Elements(embedding)...), "a position is not finite")
	return embedding
}

// requireSamePositions demands the same bits.
func requireSamePositions(t *testing.T, want, got mat.Matrix, msgAndArgs ...any) {
	t.Helper()
	approx.Slices(t, reference.Elements(want), reference.Elements(got), approx.Tolerance{}, msgAndArgs...)
}

// nearest searches x for the queries, or for its own rows.
func nearest(t *testing.T, x, queries *data.Matrix, metric ops.Metric, k int) ops.Neighbors {
	t.Helper()
	index, err := cpuknn.Open(gputest.CPU(t), matrix.Of(x), metric)
	require.NoError(t, err)
	found, err := index.Nearest(matrix.Of(queries), k)
	require.NoError(t, err)
	return found
}

// knnAccuracy is the share of queries that a vote of their ten nearest fitted points labels as wanted, with ties
// to the least label. Nil queries are the fitted points themselves.
func knnAccuracy(t *testing.T, fitted *data.Matrix, labels []int, queries *data.Matrix, want []int) float64 {
	right := 0
	for i, rows := range slices.Collect(slices.Chunk(nearest(t, fitted, queries, ops.Euclidean, 10).Rows, 10)) {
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

func trustworthiness(t *testing.T, x, embedding mat.Matrix) float64 {
	t.Helper()
	score, err := metrics.Trustworthiness(gputest.CPU(t), x, embedding, 15, data.Euclidean)
	require.NoError(t, err)
	return score
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// onStandIn reports whether this is the GPU subtest of gputest.EachBackend on the slow stand-in driver, and must be short.
func onStandIn(t *testing.T) bool { return strings.HasSuffix(t.Name(), "/gpu") && !gputest.Thorough(t) }
