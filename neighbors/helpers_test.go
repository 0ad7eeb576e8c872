package neighbors_test

import (
	"context"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func matrix[T float32 | float64](t rapid.TB, cols int, values ...T) *data.Matrix {
	t.Helper()
	m, err := data.FromSlice(len(values)/cols, cols, values)
	require.NoError(t, err)
	return m
}

func normal(seed uint64, n int) []float32 {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func fit(ctx context.Context, t rapid.TB, settings neighbors.NearestNeighbors, x mat.Matrix) *neighbors.NearestNeighborsModel {
	t.Helper()
	model, err := settings.Fit(ctx, x)
	require.NoError(t, err)
	return model
}

// searcher is a model or an index.
type searcher interface {
	KNeighbors(ctx context.Context, x mat.Matrix, k int) (neighbors.Neighbors, error)
}

func kNeighbors(ctx context.Context, t rapid.TB, s searcher, x mat.Matrix, k int) neighbors.Neighbors {
	t.Helper()
	found, err := s.KNeighbors(ctx, x, k)
	require.NoError(t, err)
	return found
}

// predictor is a classifier, a regressor, or an index of either.
type predictor[T int | float64] interface {
	Predict(context.Context, mat.Matrix) ([]T, error)
}

func predict[T int | float64](ctx context.Context, t *testing.T, p predictor[T], x mat.Matrix) []T {
	t.Helper()
	predicted, err := p.Predict(ctx, x)
	require.NoError(t, err)
	return predicted
}

func closeLater(t *testing.T, c io.Closer) {
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
}
