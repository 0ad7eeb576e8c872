package manifold_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestFaults(t *testing.T) {
	x := must(data.FromSlice(6, 1, []float64{0, 1, 3, 7, 100, 101}))
	u := manifold.UMAP{NNeighbors: 2, NEpochs: new(1)}
	t.Run("Fit", func(t *testing.T) {
		u := u
		if !gputest.Thorough(t) {
			u.PrecomputedKNN = knnOf(x, 1) // Transform covers the search
		}
		faults.Run(t, 0, func(ctx context.Context) (any, error) {
			model, err := u.FitSupervised(ctx, x, []int{0, 0, -1, 1, 1, 1})
			if err != nil {
				return nil, err
			}
			return reference.Elements(model.Embedding()), nil
		})
	})
	t.Run("Transform", func(t *testing.T) {
		u.NEpochs = new(6)
		model, query := must(u.Fit(gputest.CPU(t), x)), normal(1, 2, 1)
		faults.Run(t, 0, func(ctx context.Context) (any, error) {
			placed, err := model.Transform(ctx, query)
			if err != nil {
				return nil, err
			}
			return reference.Elements(placed), nil
		})
	})
}

func TestRowsLargerThanTheDeviceAreStreamed(t *testing.T) {
	n, cols, limit := 700, 400, 2<<20
	if gputest.IsReal(t) {
		n, limit = 30_000, 80<<20
	}
	x, queries, u := normal(1, n, cols), normal(2, 3, cols), manifold.UMAP{NNeighbors: 4, NEpochs: new(6), ExactNeighbors: true}
	got, err := everything(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), limit)), u, x, nil, queries)
	if err != nil || !slices.Equal(got, must(everything(gputest.CPU(t), u, x, nil, queries))) {
		t.Errorf("streaming gives other positions, or the error %v", err)
	}
	if _, err := u.Fit(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 4096)), x); !errors.Is(err, memres.ErrOutOfMemory) {
		t.Errorf("with no room at all, the error is %v", err)
	}
}
