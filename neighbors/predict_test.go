package neighbors_test

import (
	"context"
	"encoding"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func fitBoth(ctx context.Context, t *testing.T, x *data.Matrix, metric data.Metric) (*neighbors.KNeighborsClassifierModel, *neighbors.KNeighborsRegressorModel) {
	n, _ := x.Dims()
	labels, y := make([]int, n), make([]float64, n)
	for i := range labels {
		labels[i], y[i] = i%3*10-5, float64(i)
	}
	classifier, err := neighbors.KNeighborsClassifier{NNeighbors: 4, Metric: metric}.Fit(ctx, x, labels)
	require.NoError(t, err)
	regressor, err := neighbors.KNeighborsRegressor{Weights: neighbors.Distance, Metric: metric}.Fit(ctx, x, y)
	require.NoError(t, err)
	return classifier, regressor
}

func TestPredictionsHoldOneBatchOfNeighborsAtATime(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		const cols = 3
		classifier, regressor := fitBoth(ctx, t, matrix(t, cols, normal(1, 70*cols)...), data.Euclidean)
		values := normal(2, 8*cols)
		x := matrix(t, cols, values...)
		proba, err := classifier.PredictProba(ctx, x)
		require.NoError(t, err)
		means := predict(ctx, t, regressor, x)

		defer func(most int) { backend.MaxBatchResults = most }(backend.MaxBatchResults)
		backend.MaxBatchResults = 15
		resident, err := data.ToDevice(gputest.GPU(t), x)
		require.NoError(t, err)
		closeLater(t, resident)
		for _, x := range []*data.Matrix{x, resident} {
			got, err := classifier.PredictProba(ctx, x)
			require.NoError(t, err)
			assert.Equal(t, proba, got, "on the device: %v", x.OnDevice())
			approx.Slices(t, means, predict(ctx, t, regressor, x), approx.Tolerance{}, "on the device: %v", x.OnDevice())
		}
		values[7*cols+1] = float32(math.NaN())
		_, err = regressor.Predict(ctx, x)
		assert.EqualError(t, err, "KNeighborsRegressor.Predict: X has NaN at row 7, column 1: every value must be finite")
	})
}

func TestEveryWayToPredictAgrees(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for cols, metric := range map[int]data.Metric{3: data.Cosine, 20: data.Euclidean} {
			training, values := normal(1, 70*cols), append(normal(2, 8*cols), make([]float32, cols)...)
			classifier, regressor := fitBoth(ctx, t, matrix(t, cols, training...), metric)
			x := matrix(t, cols, values...)
			labels, means := predict(ctx, t, classifier, x), predict(ctx, t, regressor, x)
			clear(training) // the models have their own copies
			for i := range labels {
				label, err := classifier.PredictRow32(values[i*cols:][:cols])
				require.NoError(t, err)
				assert.Equal(t, labels[i], label, "%s: row %d", metric, i)
				mean, err := regressor.PredictRow32(values[i*cols:][:cols])
				require.NoError(t, err)
				approx.Equal(t, means[i], mean, approx.Tolerance{}, "%s: row %d", metric, i)
			}
			proba, err := classifier.PredictProba(ctx, x)
			require.NoError(t, err)
			dst := []float64{7, 7, 7}
			require.NoError(t, classifier.PredictProbaRow32(dst, values[:cols]))
			approx.Slices(t, proba.RawRowView(0), dst, approx.Tolerance{}, metric)

			classifierIndex, err := classifier.Index(ctx)
			require.NoError(t, err)
			closeLater(t, classifierIndex)
			regressorIndex, err := regressor.Index(ctx)
			require.NoError(t, err)
			closeLater(t, regressorIndex)
			assert.Equal(t, labels, predict(ctx, t, classifierIndex, x), metric)
			indexProba, err := classifierIndex.PredictProba(ctx, x)
			require.NoError(t, err)
			assert.Equal(t, proba, indexProba, metric)
			assert.Equal(t, kNeighbors(ctx, t, regressorIndex, x, 0), kNeighbors(ctx, t, classifierIndex, x, 5), metric)
			approx.Slices(t, means, predict(ctx, t, regressorIndex, x), approx.Tolerance{}, metric)

			r2, err := regressor.Score(ctx, x, means)
			require.NoError(t, err)
			assert.Equal(t, 1.0, r2, metric)
			labels[0]++
			accuracy, err := classifier.Score(ctx, x, labels, data.WithWeights([]float64{8, 1, 1, 1, 1, 1, 1, 1, 1}))
			require.NoError(t, err)
			assert.Equal(t, 0.5, accuracy, metric)
		}
	})
}

func TestPredictMultiRowMatchesPredictMulti(t *testing.T) {
	ctx, values := gputest.CPU(t), normal(1, 20)
	x := matrix(t, 2, values...)
	model, err := neighbors.KNeighborsRegressor{}.FitMulti(ctx, x, x)
	require.NoError(t, err)
	batch, err := model.PredictMulti(ctx, x)
	require.NoError(t, err)
	want, row, dst := batch.RawRowView(0), []float64{x.At(0, 0), x.At(0, 1)}, make([]float64, 2)
	require.NoError(t, model.PredictMultiRow32(dst, values[:2]))
	approx.Slices(t, want, dst, approx.Tolerance{}, "float32")
	require.NoError(t, model.PredictMultiRow(row, row))
	approx.Slices(t, want, row, approx.Tolerance{}, "in place")
	assert.EqualError(t, model.PredictMultiRow(dst[:1], row), "KNeighborsRegressor.PredictMultiRow: the length of dst is 1, but must be 2")
}

func TestPredictRowDoesNotAllocate(t *testing.T) {
	for _, cols := range []int{3, 20} {
		classifier, regressor := fitBoth(gputest.CPU(t), t, matrix(t, cols, normal(1, 200*cols)...), "")
		row, least := make([]float64, cols), 1.0
		for range 50 { // the race detector empties each sync.Pool at random
			var classifierErr, regressorErr error
			least = min(least, testing.AllocsPerRun(1, func() {
				_, classifierErr = classifier.PredictRow(row)
				_, regressorErr = regressor.PredictRow(row)
			}))
			require.NoError(t, classifierErr)
			require.NoError(t, regressorErr)
		}
		assert.Zero(t, least, "allocations for %d columns", cols)
	}
}

func TestModelsSurviveAFile(t *testing.T) {
	ctx := gputest.CPU(t)
	for _, x := range []*data.Matrix{matrix(t, 2, normal(1, 20)...), matrix(t, 1, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)} {
		search := fit(ctx, t, neighbors.NearestNeighbors{Metric: data.Manhattan}, x)
		classifier, regressor := fitBoth(ctx, t, x, data.Cosine)
		var (
			loadedSearch     neighbors.NearestNeighborsModel
			loadedClassifier neighbors.KNeighborsClassifierModel
			loadedRegressor  neighbors.KNeighborsRegressorModel
		)
		for from, to := range map[encoding.BinaryMarshaler]encoding.BinaryUnmarshaler{search: &loadedSearch, classifier: &loadedClassifier, regressor: &loadedRegressor} {
			encoded, err := from.MarshalBinary()
			require.NoError(t, err)
			require.NoError(t, to.UnmarshalBinary(encoded), "%T", to)
			assert.Error(t, to.UnmarshalBinary(encoded), "loading into a fitted %T", to)
		}
		assert.Equal(t, search.Settings(), loadedSearch.Settings())
		assert.Equal(t, search.Placement(), loadedSearch.Placement())
		want, err := search.TrainingKNeighbors(ctx, 0)
		require.NoError(t, err)
		got, err := loadedSearch.TrainingKNeighbors(ctx, 0)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, classifier.Settings(), loadedClassifier.Settings())
		assert.Equal(t, predict(ctx, t, classifier, x), predict(ctx, t, &loadedClassifier, x))
		assert.Equal(t, regressor.Settings(), loadedRegressor.Settings())
		approx.Slices(t, predict(ctx, t, regressor, x), predict(ctx, t, &loadedRegressor, x), approx.Tolerance{})
	}
}

func TestAFileThatMakesNoModelIsRefused(t *testing.T) {
	load := func(k int, rows []float64, classes []int64, codes []int32) error {
		encoded, err := modelfile.Encode(modelfile.Contents{
			Estimator: "KNeighborsClassifier", Params: map[string]any{"n_neighbors": k, "weights": "uniform", "metric": "cosine"},
			Arrays: []modelfile.Array{modelfile.Bind("x64", &rows, new(len(rows)), new(1)), modelfile.Bind("classes", &classes), modelfile.Bind("y", &codes)},
		})
		require.NoError(t, err)
		return new(neighbors.KNeighborsClassifierModel).UnmarshalBinary(encoded)
	}
	rows, classes, codes := []float64{1, 2}, []int64{3, 4}, []int32{0, 1}
	require.NoError(t, load(1, rows, classes, codes))
	for i, err := range []error{
		load(0, rows, classes, codes), load(3, rows, classes, codes), load(1, nil, classes, codes), load(1, []float64{1, 1e300}, classes, codes),
		load(1, rows, []int64{4, 3}, codes), load(1, rows, classes[:1], codes), load(1, rows, classes, codes[:1]),
	} {
		assert.ErrorIs(t, err, modelfile.ErrDamaged, "file %d", i)
	}
}
