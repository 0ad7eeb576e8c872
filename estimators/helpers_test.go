package estimators_test

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// roundOff is how far two routes to one answer may differ.
var roundOff = reference.Rule{Compare: "close", Rtol: 1e-8, Atol: 1e-9}

// threeGroups has well-separated classes, and a noisy linear target.
func threeGroups(t testing.TB, rows, cols int) (x *data.Matrix, classes []int, y []float64) {
	random, values := rand.New(rand.NewPCG(3, 3)), make([]float64, rows*cols)
	for row := range slices.Chunk(values, cols) {
		class := random.IntN(3)
		for col := range row {
			row[col] = random.NormFloat64()
		}
		row[class%cols] += 12
		classes, y = append(classes, 10*class), append(y, 2*row[0]-row[cols-1]+0.1*random.NormFloat64())
	}
	x, err := data.FromSlice(rows, cols, values)
	require.NoError(t, err)
	return x, classes, y
}

func fit[M any](ctx context.Context, t testing.TB, settings estimators.Unsupervised[M], x mat.Matrix, opts ...data.FitOption) M {
	t.Helper()
	model, err := settings.Fit(ctx, x, opts...)
	require.NoError(t, err)
	return model
}

func fitSupervised[Y, M any](ctx context.Context, t testing.TB, settings estimators.Supervised[Y, M], x mat.Matrix, y Y, opts ...data.FitOption) M {
	t.Helper()
	model, err := settings.Fit(ctx, x, y, opts...)
	require.NoError(t, err)
	return model
}

func transform(ctx context.Context, t testing.TB, model estimators.Transformer, x mat.Matrix) *data.Matrix {
	t.Helper()
	mapped, err := model.Transform(ctx, x)
	require.NoError(t, err)
	return mapped
}

func split(t testing.TB, folds estimators.KFold, rows int) []estimators.Split {
	t.Helper()
	splits, err := folds.Split(rows)
	require.NoError(t, err)
	return splits
}

func load[M any](t testing.TB, path string) M {
	t.Helper()
	model, err := estimators.Load[M](path)
	require.NoError(t, err)
	return model
}

func marshal(t testing.TB, model estimators.Model) []byte {
	t.Helper()
	encoded, err := model.MarshalBinary()
	require.NoError(t, err)
	return encoded
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}
