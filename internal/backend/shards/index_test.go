package shards_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// tied has many equal distances, and rows that repeat in different shares.
func tied(rows, cols int) sample {
	s := draw(rows, cols)
	for i, v := range s.values {
		s.values[i] = math.Round((v - 100) / 2)
	}
	return s
}

func TestNeighboursKeepTheirBitsOnSeveralDevices(t *testing.T) {
	ctx, s, queries := accel.WithDevices(gputest.GPU(t), 0, 0, 0), tied(20, 2), tied(5, 2)
	if gputest.Large(t) {
		s, queries = tied(3000, 20), tied(500, 20)
	}
	for _, metric := range []data.Metric{data.Euclidean, data.Cosine, data.Manhattan} {
		m, err := neighbors.NearestNeighbors{Metric: metric}.Fit(onCPU(), s.x())
		require.NoError(t, err)
		search := func(ctx context.Context) (found [4]neighbors.Neighbors) {
			var errs [4]error
			found[0], errs[0] = m.KNeighbors(ctx, queries.x(), 9) // which may be more than a share has
			found[1], errs[1] = m.TrainingKNeighbors(ctx, 2)
			found[2], errs[2] = m.RadiusNeighbors(ctx, queries.x(), 1)
			found[3], errs[3] = m.TrainingRadiusNeighbors(ctx, 0.5)
			require.NoError(t, errors.Join(errs[:]...))
			return found
		}
		assert.Equal(t, search(onCPU()), search(ctx), metric)
		bad := queries.slice(0, 5)
		bad.values[3*bad.cols+1] = math.NaN()
		_, err = m.KNeighbors(ctx, bad.x(), 1)
		assert.ErrorContains(t, err, "row 3, column 1", metric)
	}
}

func TestUMAPIsTheSameOnSeveralDevices(t *testing.T) {
	ctx, s := gputest.GPU(t), draw(40, 3)
	if gputest.Large(t) {
		s = draw(20_000, 30)
	}
	u := manifold.UMAP{NNeighbors: 5, NEpochs: new(2), Init: manifold.Random}
	one, err := u.Fit(ctx, s.x())
	require.NoError(t, err)
	two, err := u.Fit(accel.WithDevices(ctx, 0, 0), s.x())
	require.NoError(t, err)
	approx.Slices(t, flat(one.Embedding()), flat(two.Embedding()), approx.Tolerance{})
	assert.Regexp(t, "^rows: ", two.Placement().Detail)
	s.values[30*s.cols+1] = math.NaN()
	_, err = u.Fit(accel.WithDevices(ctx, 0, 0), s.x())
	assert.ErrorContains(t, err, "row 30, column 1")
}
