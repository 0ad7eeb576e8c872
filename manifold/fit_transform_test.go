package manifold_test

import (
	"context"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/manifold"
)

func TestFitTransformGivesTheModelsEmbeddingWhereTheInputIs(t *testing.T) {
	u, rows := manifold.UMAP{NNeighbors: 3, NEpochs: new(4), Init: manifold.Random}, mat.NewDense(6, 1, []float64{0, 1, 3, 7, 8, 12})
	check := func(ctx context.Context, x *data.Matrix) {
		model, embedding, err := u.FitTransform(ctx, x)
		if err != nil {
			t.Fatal(err)
		}
		defer embedding.Close()
		got, want := must(data.ToSlice[float32](ctx, embedding)), must(data.ToSlice[float32](ctx, must(u.Embed(ctx, rows))))
		if !slices.Equal(got, want) || embedding.OnDevice() != x.OnDevice() {
			t.Errorf("got %v, want %v; on the device: %v", got, want, embedding.OnDevice())
		}
		clear(got)
		if kept := must(data.ToSlice[float32](ctx, model.Embedding())); !slices.Equal(kept, want) {
			t.Errorf("the model has %v, want %v", kept, want)
		}
	}
	check(gputest.CPU(t), must(data.FromMatrix(rows)))
	ctx := gputest.GPU(t)
	x := must(data.ToDevice(ctx, rows))
	defer x.Close()
	check(ctx, x)
}
