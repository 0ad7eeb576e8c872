package cluster_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatal(args ...any)
	Fatalf(format string, args ...any)
}

func fit(ctx context.Context, t tester, settings cluster.KMeans, x mat.Matrix, opts ...data.FitOption) *cluster.KMeansModel {
	t.Helper()
	model, err := settings.Fit(ctx, x, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func predict(ctx context.Context, t tester, model *cluster.KMeansModel, x mat.Matrix) []int {
	t.Helper()
	labels, err := model.Predict(ctx, x)
	if err != nil {
		t.Fatal(err)
	}
	return labels
}

func matrixOf[T float32 | float64](t tester, cols int, values ...T) *data.Matrix {
	t.Helper()
	m, err := data.FromSlice(len(values)/cols, cols, values)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func elements(m mat.Matrix) []float64 { return mat.DenseCopyOf(m).RawMatrix().Data }

func sameSlice[T comparable](t tester, what string, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d values, want %d", what, len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("%s: value %d of %d is %v, want %v", what, i, len(got), got[i], want[i])
		}
	}
}

type fitted interface {
	ClusterCenters() *mat.Dense
	Labels() []int
	Inertia() float64
	NIter() int
	Converged() bool
}

func summary(m fitted) []any {
	return []any{elements(m.ClusterCenters()), m.Labels(), m.Inertia(), m.NIter()}
}

// onDevice uploads x until the test ends.
func onDevice(ctx context.Context, t *testing.T, x mat.Matrix) *data.Matrix {
	t.Helper()
	resident, err := data.ToDevice(ctx, x)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := resident.Close(); err != nil {
			t.Error(err)
		}
	})
	return resident
}

// sameModel demands the same bits.
func sameModel(t tester, got, want fitted) {
	t.Helper()
	sameSlice(t, "centres", elements(got.ClusterCenters()), elements(want.ClusterCenters()))
	sameSlice(t, "labels", got.Labels(), want.Labels())
	sameSlice(t, "inertia, iterations and convergence",
		[]any{got.Inertia(), got.NIter(), got.Converged()}, []any{want.Inertia(), want.NIter(), want.Converged()})
}

// blobs returns rows from overlapping Gaussian groups.
func blobs(seed uint64, n, cols, groups int) [][]float64 {
	random := rand.New(rand.NewPCG(seed, 1))
	draw := func(around []float64, spread float64) []float64 {
		row := slices.Clone(around)
		for col := range row {
			row[col] += spread * random.NormFloat64()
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
