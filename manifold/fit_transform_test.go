package manifold_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/manifold"
)

func TestFitTransformGivesTheModelsEmbeddingWhereTheInputIs(t *testing.T) {
	u, rows := manifold.UMAP{NNeighbors: 3, NEpochs: new(4), Init: manifold.Random}, mat.NewDense(6, 1, []float64{0, 1, 3, 7, 8, 12})
	check := func(ctx context.Context, x *data.Matrix) {
		model, embedding, err := u.FitTransform(ctx, x)
		require.NoError(t, err)
		defer embedding.Close()
		assert.Equal(t, x.OnDevice(), embedding.OnDevice())
		got, err := data.ToSlice[float32](ctx, embedding)
		require.NoError(t, err)
		want := embed(ctx, t, u, rows)
		requireSamePositions(t, want, embedding, "the result, on the device: %v", x.OnDevice())
		clear(got)
		requireSamePositions(t, want, model.Embedding(), "the model after the result was cleared, on the device: %v", x.OnDevice())
	}
	host, err := data.FromMatrix(rows)
	require.NoError(t, err)
	check(gputest.CPU(t), host)
	ctx := gputest.GPU(t)
	x, err := data.ToDevice(ctx, rows)
	require.NoError(t, err)
	defer x.Close()
	check(ctx, x)
}
