package neighbors_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/memres"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func TestHardInputs(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		offset := fit(ctx, t, neighbors.NearestNeighbors{}, matrix[float32](t, 1, 65536, 65537, 65539, 65543))
		assert.Equal(t, neighbors.Neighbors{Indices: []int{2, 1, 0, 3}, Distances: []float64{0.25, 1.75, 2.75, 4.25}, Offsets: []int{0, 4}},
			kNeighbors(ctx, t, offset, matrix[float32](t, 1, 65538.75), 4), "a large offset")

		for _, cols := range []int{4, 20} {
			values := normal(1, 1002*cols)
			for i := range 2 * cols {
				values[i] *= 1e4
			}
			x := matrix(t, cols, values...)
			found := kNeighbors(ctx, t, fit(ctx, t, neighbors.NearestNeighbors{}, x), x, 1)
			assert.Equal(t, neighbors.Neighbors{Indices: found.Offsets[:1002], Distances: make([]float64, 1002), Offsets: found.Offsets}, found,
				"among outliers, each row of %d columns is its own nearest", cols)
		}

		line, want := make([]float64, 3000), make([]int, 3000)
		for i := range line {
			line[i], want[i] = float64(i), i
		}
		found := kNeighbors(ctx, t, fit(ctx, t, neighbors.NearestNeighbors{NNeighbors: 2500}, matrix(t, 1, line...)), matrix(t, 1, -1.0), 0)
		assert.Equal(t, neighbors.Neighbors{Indices: want[:2500], Distances: line[1:2501], Offsets: []int{0, 2500}}, found, "a large k")
	})
}

func TestARadiusHoldsExactlyTheDistancesUpToIt(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, metric := range []data.Metric{data.Euclidean, data.Cosine, data.InnerProduct, data.Manhattan} {
			model := fit(ctx, t, neighbors.NearestNeighbors{Metric: metric}, matrix(t, 3, normal(2, 3*20)...))
			all, err := model.TrainingKNeighbors(ctx, 19)
			require.NoError(t, err)
			for _, distance := range all.Distances[:5] {
				for _, radius := range []float64{distance, math.Nextafter(distance, math.Inf(-1))} {
					found, err := model.TrainingRadiusNeighbors(ctx, radius)
					require.NoError(t, err)
					for i := range all.Len() {
						indices, distances := all.Row(i)
						count := len(slices.DeleteFunc(slices.Clone(distances), func(d float64) bool { return d > radius }))
						got, gotDistances := found.Row(i)
						require.True(t, slices.Equal(indices[:count], got), "%s: row %d has %v within %v, want %v", metric, i, got, radius, indices[:count])
						approx.Slices(t, distances[:count], gotDistances, approx.Tolerance{}, "%s: row %d within %v", metric, i, radius)
					}
				}
			}
			found, err := model.TrainingRadiusNeighbors(ctx, math.Inf(1))
			require.NoError(t, err)
			assert.Equal(t, all, found, "%s: an infinite radius", metric)
		}
	})
}

func TestBadInputIsRefused(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, bad, y := matrix(t, 1, 0.0, 1, 2), matrix(t, 1, 0, math.NaN()), []float64{1, 2, 3}
		search, one := neighbors.NearestNeighbors{}, neighbors.KNeighborsRegressor{NNeighbors: 1}
		multi, err := one.FitMulti(ctx, x, matrix(t, 2, 1.0, 2, 3, 4, 5, 6))
		require.NoError(t, err)
		model := fit(ctx, t, search, x)
		_, err = search.Fit(ctx, bad)
		expect.Invalid(t, err, "NearestNeighbors.Fit: X has NaN at row 1")
		_, err = search.Index(ctx, bad)
		expect.Invalid(t, err, "NearestNeighbors.Index: X has NaN at row 1")
		_, err = model.KNeighbors(ctx, bad, 1)
		expect.Invalid(t, err, "NearestNeighbors.KNeighbors: X has NaN at row 1")
		_, err = model.RadiusNeighbors(ctx, bad, 1)
		expect.Invalid(t, err, "RadiusNeighbors: X has NaN at row 1")
		_, err = search.Fit(ctx, matrix(t, 1, 1e-200, 0))
		expect.Invalid(t, err, "too small to square")
		_, err = model.KNeighbors(ctx, nil, 1)
		expect.Invalid(t, err, "it is nil")
		_, err = model.KNeighbors(context.Context(nil), x, 1)
		expect.Invalid(t, err, "context is nil")
		_, err = model.KNeighbors(ctx, x, 0)
		expect.Invalid(t, err, "NNeighbors is 5, but must be at most 3")
		_, err = model.TrainingKNeighbors(ctx, 3)
		expect.Invalid(t, err, "k is 3, but must be at most 2")
		_, err = model.KNeighbors(ctx, x, -1)
		expect.Invalid(t, err, "k is -1")
		_, err = model.RadiusNeighbors(ctx, x, -1)
		expect.Invalid(t, err, "radius is -1")
		_, err = model.TrainingRadiusNeighbors(ctx, math.NaN())
		expect.Invalid(t, err, "radius is NaN")
		_, err = model.KNeighbors(ctx, matrix(t, 2, 0.0, 1), 1)
		expect.Invalid(t, err, "columns in X is 2")
		_, err = neighbors.NearestNeighbors{Metric: "l3"}.Index(ctx, x)
		expect.Invalid(t, err, `Metric is "l3"`)
		_, err = search.Fit(ctx, x, data.WithWeights(y))
		expect.Invalid(t, err, "WithWeights")
		_, err = one.Fit(ctx, x, []float64{0, 0, math.Inf(1)})
		expect.Invalid(t, err, "KNeighborsRegressor.Fit: y has +Inf at row 2:")
		_, err = one.FitMulti(ctx, x, nil)
		expect.Invalid(t, err, "KNeighborsRegressor.FitMulti: y: the matrix")
		_, err = neighbors.KNeighborsClassifier{}.Fit(ctx, x, nil)
		expect.Invalid(t, err, "rows in y is 0")
		_, err = neighbors.KNeighborsRegressor{}.Fit(ctx, x, y)
		expect.Invalid(t, err, "KNeighborsRegressor.Fit: NNeighbors is 5")
		_, err = neighbors.KNeighborsRegressor{Weights: "distance", Metric: data.InnerProduct}.Fit(ctx, x, y)
		expect.Invalid(t, err, `Weights is "distance"`)
		_, err = multi.Predict(ctx, x)
		expect.Invalid(t, err, "Predict: invalid input: the model has 2 targets")
		_, err = multi.PredictRow(y[:1])
		expect.Invalid(t, err, "Row: invalid input: the model has 2 targets")
		_, err = multi.ScoreMulti(ctx, x, x)
		expect.Invalid(t, err, "ScoreMulti: the number of columns in y is 1, but")
	})
}

func TestUnfittedModelsReturnErrNotFitted(t *testing.T) {
	ctx, x := t.Context(), matrix(t, 1, 0.0)
	var (
		search     *neighbors.NearestNeighborsModel
		classifier *neighbors.KNeighborsClassifierModel
		regressor  neighbors.KNeighborsRegressorModel
		index      *neighbors.RegressorIndex
	)
	_, err := search.KNeighbors(ctx, x, 1)
	assert.ErrorIs(t, err, data.ErrNotFitted)
	_, err = search.TrainingRadiusNeighbors(ctx, 1)
	assert.ErrorIs(t, err, data.ErrNotFitted)
	_, err = search.Index(ctx)
	assert.ErrorIs(t, err, data.ErrNotFitted)
	_, err = classifier.Predict(ctx, x)
	assert.ErrorIs(t, err, data.ErrNotFitted)
	_, err = classifier.PredictRow([]float64{0})
	assert.ErrorIs(t, err, data.ErrNotFitted)
	_, err = classifier.MarshalBinary()
	assert.ErrorIs(t, err, data.ErrNotFitted)
	_, err = regressor.Score(ctx, x, nil)
	assert.ErrorIs(t, err, data.ErrNotFitted)
	_, err = regressor.MarshalBinary()
	assert.ErrorIs(t, err, data.ErrNotFitted)
	_, err = index.Predict(ctx, x)
	assert.ErrorIs(t, err, data.ErrNotFitted)
	_, err = new(neighbors.Index).TrainingKNeighbors(ctx, 1)
	assert.ErrorIs(t, err, data.ErrNotFitted)
}

func TestAnIndexServesQueriesUntilItIsClosed(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, queries := matrix(t, 20, normal(3, 20*100)...), matrix(t, 20, normal(4, 20*5)...)
		model := fit(ctx, t, neighbors.NearestNeighbors{}, x)
		index, err := model.Index(ctx)
		require.NoError(t, err)
		want := kNeighbors(gputest.CPU(t), t, model, queries, 3)
		assert.Equal(t, model.Placement().Backend, index.Placement().Backend, "the back end")
		assert.Equal(t, want, kNeighbors(gputest.CPU(t), t, index, queries, 3), "on the CPU")
		wantWithin, err := model.RadiusNeighbors(gputest.CPU(t), queries, 5)
		require.NoError(t, err)
		within, err := index.RadiusNeighbors(ctx, queries, 5)
		require.NoError(t, err)
		assert.Equal(t, wantWithin, within, "by radius")

		var group, served sync.WaitGroup
		for range 4 {
			served.Add(1)
			group.Go(func() {
				once := sync.OnceFunc(served.Done)
				defer once()
				for {
					got, err := index.KNeighbors(ctx, queries, 3)
					if err != nil {
						assert.ErrorIs(t, err, data.ErrClosed)
						return
					}
					assert.Equal(t, want, got, "an answer")
					once()
				}
			})
		}
		served.Wait()
		assert.NoError(t, index.Close())
		assert.NoError(t, index.Close(), "closing twice")
		group.Wait()
	})
}

func TestDeviceMatrices(t *testing.T) {
	ctx, x := gputest.GPU(t), matrix(t, 20, normal(5, 20*70)...)
	resident, err := data.ToDevice(ctx, x)
	require.NoError(t, err)
	closeLater(t, resident)
	settings := neighbors.NearestNeighbors{Metric: data.Cosine}
	want := kNeighbors(gputest.CPU(t), t, fit(gputest.CPU(t), t, settings, x), x, 0)
	index, err := settings.Index(accel.WithMode(ctx, accel.Auto), resident)
	require.NoError(t, err)
	model := fit(ctx, t, settings, resident)
	closeLater(t, index)
	assert.Equal(t, accel.GPU, index.Placement().Backend, "the index's back end")
	assert.Equal(t, want, kNeighbors(ctx, t, index, resident, 0), "from the index")
	require.NoError(t, resident.Close())
	assert.Equal(t, want, kNeighbors(ctx, t, model, x, 0), "from the model")
	_, err = index.KNeighbors(ctx, x, 0)
	assert.ErrorIs(t, err, data.ErrClosed, "an index of closed rows")
}

func TestAnIndexLargerThanDeviceMemoryIsStreamed(t *testing.T) {
	x, queries := matrix(t, 64, normal(6, 64*4000)...), matrix(t, 64, normal(7, 64*3)...)
	ctx := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 900<<10))
	model := fit(ctx, t, neighbors.NearestNeighbors{}, x)
	assert.Equal(t, kNeighbors(gputest.CPU(t), t, model, queries, 0), kNeighbors(ctx, t, model, queries, 0), "the neighbours")
}

func TestFaults(t *testing.T) {
	x := matrix(t, 2, normal(8, 2*6)...)
	t.Run("KNeighborsClassifier", func(t *testing.T) {
		faults.Run(t, 0, func(ctx context.Context) (any, error) {
			model, err := neighbors.KNeighborsClassifier{NNeighbors: 3}.Fit(ctx, x, []int{0, 1, 1, 0, 2, 1})
			if err != nil {
				return nil, err
			}
			return model.Predict(ctx, x)
		})
	})
	t.Run("Index", func(t *testing.T) {
		faults.Run(t, 0, func(ctx context.Context) (any, error) {
			// The index bypasses the suite's count of allocations, since nothing can be freed after a device fault.
			// The driver still reports a leak.
			index, err := neighbors.NearestNeighbors{}.Index(memres.WithResource(ctx, memres.Default()), x)
			if err != nil {
				return nil, err
			}
			found, err := index.TrainingRadiusNeighbors(ctx, 1.5)
			return found, errors.Join(err, index.Close())
		})
	})
}
