package manifold_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestFaults(t *testing.T) {
	x, err := data.FromSlice(6, 1, []float64{0, 1, 3, 7, 100, 101})
	require.NoError(t, err)
	u := manifold.UMAP{NNeighbors: 2, NEpochs: new(1)}
	t.Run("Fit", func(t *testing.T) {
		u := u
		if !gputest.Thorough(t) {
			u.PrecomputedKNN = knnGraph(t, x, 1) // Transform covers the search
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
		model, query := fit(gputest.CPU(t), t, u, x), normal(t, 1, 2, 1)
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
	if gputest.Large(t) {
		n, limit = 30_000, 80<<20
	}
	x, queries, u := normal(t, 1, n, cols), normal(t, 2, 3, cols), manifold.UMAP{NNeighbors: 4, NEpochs: new(6), ExactNeighbors: true}
	limited := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), limit))
	approx.Slices(t, fitAndTransform(gputest.CPU(t), t, u, x, nil, queries), fitAndTransform(limited, t, u, x, nil, queries), approx.Tolerance{})
	_, err := u.Fit(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 4096)), x)
	assert.ErrorIs(t, err, memres.ErrOutOfMemory, "with no room at all")
}
