package cluster_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func fit(ctx context.Context, t rapid.TB, settings cluster.KMeans, x mat.Matrix, opts ...data.FitOption) *cluster.KMeansModel {
	t.Helper()
	model, err := settings.Fit(ctx, x, opts...)
	require.NoError(t, err)
	return model
}

func predict(ctx context.Context, t rapid.TB, model *cluster.KMeansModel, x mat.Matrix) []int {
	t.Helper()
	labels, err := model.Predict(ctx, x)
	require.NoError(t, err)
	return labels
}

func matrixOf[T float32 | float64](t rapid.TB, cols int, values ...T) *data.Matrix {
	t.Helper()
	m, err := data.FromSlice(len(values)/cols, cols, values)
	require.NoError(t, err)
	return m
}

type fitted interface {
	ClusterCenters() *mat.Dense
	Labels() []int
	Inertia() float64
	NIter() int
	Converged() bool
}

func summary(m fitted) []any {
	return []any{reference.Elements(m.ClusterCenters()), m.Labels(), m.Inertia(), m.NIter()}
}

// onDevice uploads x until the test ends.
func onDevice(ctx context.Context, t *testing.T, x mat.Matrix) *data.Matrix {
	t.Helper()
	resident, err := data.ToDevice(ctx, x)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, resident.Close()) })
	return resident
}

// requireSameModel demands the same bits.
func requireSameModel(t rapid.TB, want, got fitted, msgAndArgs ...any) {
	t.Helper()
	approx.Slices(t, reference.Elements(want.ClusterCenters()), reference.Elements(got.ClusterCenters()), approx.Tolerance{}, msgAndArgs...)
	require.Equal(t, want.Labels(), got.Labels(), msgAndArgs...)
	approx.Equal(t, want.Inertia(), got.Inertia(), approx.Tolerance{}, msgAndArgs...)
	require.Equal(t, want.NIter(), got.NIter(), msgAndArgs...)
	require.Equal(t, want.Converged(), got.Converged(), msgAndArgs...)
}

// blobs returns rows from overlapping Gaussian groups.
func blobs(seed uint64, n, cols, groups int) [][]float64 {
	random := rand.New(rand.NewPCG(seed, 1))
	draw := func(around []float64, stdDev float64) []float64 {
		row := slices.Clone(around)
		for col := range row {
			row[col] += stdDev * random.NormFloat64()
		}
		return row
	}
	centers, rows := make([][]float64, groups), make([][]float64, n)
	for i := range centers {
		centers[i] = draw(make([]float64, cols), 1.5)
	}
	for i := range rows {
		rows[i] = draw(centers[random.IntN(groups)], 1)
	}
	return rows
}
