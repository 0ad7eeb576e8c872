package neighbors_test

import (
	"context"
	"encoding"
	"errors"
	"math"
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func fitBoth(ctx context.Context, x *data.Matrix, metric data.Metric) (*neighbors.KNeighborsClassifierModel, *neighbors.KNeighborsRegressorModel) {
	n, _ := x.Dims()
	labels, y := make([]int, n), make([]float64, n)
	for i := range labels {
		labels[i], y[i] = i%3*10-5, float64(i)
	}
	return must(neighbors.KNeighborsClassifier{NNeighbors: 4, Metric: metric}.Fit(ctx, x, labels)),
		must(neighbors.KNeighborsRegressor{Weights: neighbors.Distance, Metric: metric}.Fit(ctx, x, y))
}

func TestPredictionsHoldOneBatchOfNeighborsAtATime(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		const cols = 3
		classifier, regressor := fitBoth(ctx, matrix(cols, normal(1, 70*cols)...), data.Euclidean)
		values := normal(2, 8*cols)
		x := matrix(cols, values...)
		shares, means := must(classifier.PredictProba(ctx, x)), must(regressor.Predict(ctx, x))

		defer func(most int) { backend.MaxBatchResults = most }(backend.MaxBatchResults)
		backend.MaxBatchResults = 15
		resident := must(data.ToDevice(gputest.GPU(t), x))
		closeLater(t, resident)
		for _, x := range []*data.Matrix{x, resident} {
			same(t, "shares", must(classifier.PredictProba(ctx, x)), shares)
			same(t, "means", must(regressor.Predict(ctx, x)), means)
		}
		values[7*cols+1] = float32(math.NaN())
		same(t, "a late NaN", second(regressor.Predict(ctx, x)).Error(),
			"KNeighborsRegressor.Predict: X has NaN at row 7, column 1: every value must be finite")
	})
}

func TestEveryWayToPredictAgrees(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for cols, metric := range map[int]data.Metric{3: data.Cosine, 20: data.Euclidean} {
			training, values := normal(1, 70*cols), append(normal(2, 8*cols), make([]float32, cols)...)
			classifier, regressor := fitBoth(ctx, matrix(cols, training...), metric)
			x := matrix(cols, values...)
			labels, means := must(classifier.Predict(ctx, x)), must(regressor.Predict(ctx, x))
			clear(training) // the models have their own copies
			for i := range labels {
				same(t, "a row's label", must(classifier.PredictRow32(values[i*cols:][:cols])), labels[i])
				same(t, "a row's mean", must(regressor.PredictRow32(values[i*cols:][:cols])), means[i])
			}
			shares, dst := must(classifier.PredictProba(ctx, x)), []float64{7, 7, 7}
			same(t, "a row's shares", []any{classifier.PredictProbaRow32(dst, values[:cols]), dst}, []any{nil, shares.RawRowView(0)})
			voter, averager := must(classifier.Index(ctx)), must(regressor.Index(ctx))
			closeLater(t, voter)
			closeLater(t, averager)
			same(t, "an index's labels", must(voter.Predict(ctx, x)), labels)
			same(t, "an index's shares", must(voter.PredictProba(ctx, x)), must(classifier.PredictProba(ctx, x)))
			same(t, "an index's neighbours", must(voter.KNeighbors(ctx, x, 5)), must(averager.KNeighbors(ctx, x, 0)))
			same(t, "an index's means", must(averager.Predict(ctx, x)), means)
			same(t, "R²", must(regressor.Score(ctx, x, means)), 1.0)
			labels[0]++
			same(t, "accuracy", must(classifier.Score(ctx, x, labels, data.WithWeights([]float64{8, 1, 1, 1, 1, 1, 1, 1, 1}))), 0.5)
		}
	})
}

func TestARowOfSeveralTargetsIsAsInABatch(t *testing.T) {
	ctx, values := gputest.CPU(t), normal(1, 20)
	x := matrix(2, values...)
	model := must(neighbors.KNeighborsRegressor{}.FitMulti(ctx, x, x))
	want, row := must(model.PredictMulti(ctx, x)).RawRowView(0), []float64{x.At(0, 0), x.At(0, 1)}
	dst := make([]float64, 2)
	same(t, "float32", []any{model.PredictMultiRow32(dst, values[:2]), dst}, []any{nil, want})
	same(t, "in place", []any{model.PredictMultiRow(row, row), row}, []any{nil, want})
	same(t, "a short dst", model.PredictMultiRow(dst[:1], row).Error(), "KNeighborsRegressor.PredictMultiRow: the length of dst is 1, but must be 2")
}

func TestPredictRowDoesNotAllocate(t *testing.T) {
	for _, cols := range []int{3, 20} {
		classifier, regressor := fitBoth(gputest.CPU(t), matrix(cols, normal(1, 200*cols)...), "")
		row, least := make([]float64, cols), 1.0
		for range 50 { // the race detector empties pools at random
			least = min(least, testing.AllocsPerRun(1, func() { _, _ = must(classifier.PredictRow(row)), must(regressor.PredictRow(row)) }))
		}
		same(t, "allocations", least, 0.0)
	}
}

func TestModelsSurviveAFile(t *testing.T) {
	ctx := gputest.CPU(t)
	for _, x := range []*data.Matrix{matrix(2, normal(1, 20)...), matrix(1, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)} {
		search := must(neighbors.NearestNeighbors{Metric: data.Manhattan}.Fit(ctx, x))
		classifier, regressor := fitBoth(ctx, x, data.Cosine)
		var (
			loadedSearch     neighbors.NearestNeighborsModel
			loadedClassifier neighbors.KNeighborsClassifierModel
			loadedRegressor  neighbors.KNeighborsRegressorModel
		)
		for from, to := range map[encoding.BinaryMarshaler]encoding.BinaryUnmarshaler{search: &loadedSearch, classifier: &loadedClassifier, regressor: &loadedRegressor} {
			same(t, "loading", to.UnmarshalBinary(must(from.MarshalBinary())), nil)
			same(t, "loading again is refused", to.UnmarshalBinary(must(from.MarshalBinary())) != nil, true)
		}
		same(t, "settings", []any{loadedSearch.Settings(), loadedClassifier.Settings(), loadedRegressor.Settings(), loadedSearch.Placement()},
			[]any{search.Settings(), classifier.Settings(), regressor.Settings(), search.Placement()})
		same(t, "neighbours", must(loadedSearch.TrainingKNeighbors(ctx, 0)), must(search.TrainingKNeighbors(ctx, 0)))
		same(t, "labels", must(loadedClassifier.Predict(ctx, x)), must(classifier.Predict(ctx, x)))
		same(t, "means", must(loadedRegressor.Predict(ctx, x)), must(regressor.Predict(ctx, x)))
	}
}

func TestAFileThatMakesNoModelIsRefused(t *testing.T) {
	load := func(k int, rows []float64, classes []int64, codes []int32) error {
		return new(neighbors.KNeighborsClassifierModel).UnmarshalBinary(must(modelfile.Encode(modelfile.Contents{
			Estimator: "KNeighborsClassifier", Params: map[string]any{"n_neighbors": k, "weights": "uniform", "metric": "cosine"},
			Arrays: []modelfile.Array{modelfile.Bind("x64", &rows, new(len(rows)), new(1)), modelfile.Bind("classes", &classes), modelfile.Bind("y", &codes)},
		})))
	}
	rows, classes, codes := []float64{1, 2}, []int64{3, 4}, []int32{0, 1}
	same(t, "a sound file", load(1, rows, classes, codes), nil)
	for i, err := range []error{
		load(0, rows, classes, codes), load(3, rows, classes, codes), load(1, nil, classes, codes), load(1, []float64{1, 1e300}, classes, codes),
		load(1, rows, []int64{4, 3}, codes), load(1, rows, classes[:1], codes), load(1, rows, classes, codes[:1]),
	} {
		if !errors.Is(err, modelfile.ErrDamaged) {
			t.Errorf("file %d: got %v", i, err)
		}
	}
}
