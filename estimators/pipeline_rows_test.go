package estimators_test

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// The types that Load gives a pipeline.
type (
	loadedPipeline   = *estimators.PipelineModel[estimators.Transformer, estimators.Model]
	loadedClassifier = *estimators.SupervisedPipelineModel[[]int, estimators.Transformer, estimators.Predictor[[]int]]
	loadedRegressor  = *estimators.SupervisedPipelineModel[[]float64, estimators.Transformer, estimators.Predictor[[]float64]]
)

func reloaded[M any](t testing.TB, model estimators.Model) M {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model")
	require.NoError(t, estimators.Save(path, model))
	return load[M](t, path)
}

// must returns a function that ends the test at an error, as in must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

// sameByRow checks that a row method gives the bits of want for each row of x, from several goroutines and with no allocation.
func sameByRow[E, R float32 | float64](t *testing.T, x *data.Matrix, want []float64, ofRow func(dst []R, x []E) error) {
	t.Helper()
	rows, cols := x.Dims()
	values, width := must(data.ToSlice[E](t.Context(), x))(t), len(want)/rows
	got, errs := make([]R, len(want)), make([]error, rows)
	var calls sync.WaitGroup
	for row := range rows {
		calls.Go(func() { errs[row] = ofRow(got[row*width:][:width], values[row*cols:][:cols]) })
	}
	calls.Wait()
	require.NoError(t, errors.Join(errs...))
	wide := make([]float64, len(got))
	for i, v := range got {
		wide[i] = float64(v)
	}
	approx.Slices(t, want, wide, approx.Tolerance{})
	// Under the race detector a pool forgets at random, so only the best run counts.
	least := math.Inf(1)
	for range 200 {
		if least = min(least, testing.AllocsPerRun(1, func() { _ = ofRow(got[:width], values[:cols]) })); least == 0 {
			break
		}
	}
	assert.Zero(t, least, "allocations")
}

func intoSlice[E float32 | float64, R int | float64](predict func([]E) (R, error)) func([]float64, []E) error {
	return func(dst []float64, x []E) error {
		value, err := predict(x)
		dst[0] = float64(value)
		return err
	}
}

func TestAPipelinesRowsAreItsBatches(t *testing.T) {
	x, classes, y := threeGroups(t, 40, 5)
	x32 := must(data.FromSlice(40, 5, must(data.ToSlice[float32](t.Context(), x))(t)))(t)
	features := estimators.Pipe(estimators.StandardScaler{}, estimators.PCA{NComponents: 3})
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		mapper := fit(ctx, t, estimators.Pipe(features, estimators.Normalizer{}), x)
		sameByRow(t, x, reference.Elements(transform(ctx, t, mapper, x)), mapper.TransformRow)
		sameByRow(t, x32, reference.Elements(transform(ctx, t, mapper, x32)), reloaded[loadedPipeline](t, mapper).TransformRow32)

		clusterer := reloaded[loadedPipeline](t, fit(ctx, t, estimators.Pipe(features, estimators.KMeans{NClusters: 3}), x))
		sameByRow(t, x, reference.Numbers(must(clusterer.Predict(ctx, x))(t)), intoSlice(clusterer.PredictRow))
		sameByRow(t, x32, reference.Numbers(must(clusterer.Predict(ctx, x32))(t)), intoSlice(clusterer.PredictRow32))

		regressor := fitSupervised(ctx, t, estimators.PipeSupervised(features, estimators.Ridge{}), x, y)
		sameByRow(t, x, must(regressor.Predict(ctx, x))(t), intoSlice(regressor.PredictRow))
		sameByRow(t, x32, must(regressor.Predict(ctx, x32))(t), intoSlice(reloaded[loadedRegressor](t, regressor).PredictRow32))

		nestedLast := estimators.PipeSupervised(estimators.MaxAbsScaler{}, estimators.PipeSupervised(features, estimators.LogisticRegression{}))
		classifier := reloaded[loadedClassifier](t, fitSupervised(ctx, t, nestedLast, x, classes))
		assert.Equal(t, []int{0, 10, 20}, classifier.Classes())
		sameByRow(t, x, reference.Numbers(classes), intoSlice(classifier.PredictRow))
		sameByRow(t, x32, reference.Numbers(classes), intoSlice(classifier.PredictRow32))
		sameByRow(t, x, reference.Elements(must(classifier.PredictProba(ctx, x))(t)), classifier.PredictProbaRow)
		sameByRow(t, x32, reference.Elements(must(classifier.PredictProba(ctx, x32))(t)), classifier.PredictProbaRow32)
		sameByRow(t, x, reference.Elements(must(classifier.DecisionFunction(ctx, x))(t)), classifier.DecisionFunctionRow)
		sameByRow(t, x32, reference.Elements(must(classifier.DecisionFunction(ctx, x32))(t)), classifier.DecisionFunctionRow32)
	})
}

func TestPipelineRowErrors(t *testing.T) {
	x, classes, y := threeGroups(t, 20, 3)
	ctx, row := gputest.CPU(t), []float64{1, 2, 3}
	regressor := fitSupervised(ctx, t, estimators.PipeSupervised(estimators.StandardScaler{}, estimators.Ridge{}), x, y)
	assert.Nil(t, regressor.Classes())
	assert.ErrorIs(t, regressor.PredictProbaRow(row, row), errors.ErrUnsupported)
	_, err := regressor.DecisionFunction(ctx, nil)
	assert.ErrorIs(t, err, errors.ErrUnsupported, "the method is missed before the rows are")
	_, err = regressor.PredictRow(row[:2])
	assert.ErrorAs(t, err, new(*data.ShapeError))
	_, err = regressor.PredictRow([]float64{1, math.NaN(), 3})
	assert.ErrorAs(t, err, new(*data.ValueError))

	_, err = fitSupervised(ctx, t, estimators.PipeSupervised(centerer{}, estimators.Ridge{}), x, y).PredictRow(row)
	assert.ErrorContains(t, err, "centererModel has no TransformRow")

	classes[0] = math.MaxInt
	huge := fitSupervised(ctx, t, estimators.PipeSupervised(estimators.StandardScaler{}, estimators.KNeighborsClassifier{NNeighbors: 1}), x, classes)
	if _, err = huge.PredictRow(mat.Row(nil, 0, x)); int64(classes[0]) > 1<<53 {
		assert.ErrorContains(t, err, "too large for a float64")
	}
}

func TestAPipelineNamesItsOutputs(t *testing.T) {
	x, _, y := threeGroups(t, 20, 3)
	ctx, named := gputest.CPU(t), must(data.NameColumns(x, "a", "b", "c"))(t)
	scalers, reduced := estimators.Pipe(estimators.StandardScaler{}, estimators.Normalizer{}), estimators.Pipe(estimators.PCA{NComponents: 2}, estimators.MinMaxScaler{})
	assert.Equal(t, []string{"a", "b", "c"}, fit(ctx, t, scalers, named).FeatureNamesOut())
	assert.Equal(t, []string{"x0", "x1", "x2"}, fit(ctx, t, scalers, x).FeatureNamesOut())
	assert.Equal(t, []string{"pca0", "pca1"}, reloaded[loadedPipeline](t, fit(ctx, t, reduced, named)).FeatureNamesOut())
	assert.Equal(t, []string{"kmeans0", "kmeans1"}, fit(ctx, t, estimators.Pipe(scalers, estimators.KMeans{NClusters: 2}), named).FeatureNamesOut())
	assert.Equal(t, []string{"pca0", "pca1"}, fitSupervised(ctx, t, estimators.PipeSupervised(reduced, estimators.Ridge{}), named, y).FeatureNamesOut())
	assert.Nil(t, fit(ctx, t, estimators.Pipe(scalers, estimators.DBSCAN{}), named).FeatureNamesOut())
	assert.Nil(t, fit(ctx, t, estimators.Pipe(scalers, centerer{}), named).FeatureNamesOut())
}

func TestJoinedModelsAreAPipeline(t *testing.T) {
	x, classes, _ := threeGroups(t, 30, 4)
	ctx := gputest.CPU(t)
	scaler := fit(ctx, t, estimators.StandardScaler{}, x)
	scaled := transform(ctx, t, scaler, x)
	pca := fit(ctx, t, estimators.PCA{NComponents: 2}, scaled)
	classifier := fitSupervised(ctx, t, estimators.LogisticRegression{}, transform(ctx, t, pca, scaled), classes)
	joined := must(estimators.JoinSupervised(must(estimators.Join(scaler, pca))(t), classifier))(t)
	piped := estimators.PipeSupervised(estimators.Pipe(estimators.StandardScaler{}, estimators.PCA{NComponents: 2}), estimators.LogisticRegression{})
	assert.Equal(t, marshal(t, fitSupervised(ctx, t, piped, x, classes)), marshal(t, joined))
	sameByRow(t, x, reference.Elements(must(joined.PredictProba(ctx, x))(t)), joined.PredictProbaRow)

	_, err := estimators.JoinSupervised(scaler, classifier)
	assert.ErrorAs(t, err, new(*data.ShapeError))
	assert.ErrorContains(t, err, "cannot take the 4 columns that the first gives")
	_, err = estimators.Join(pca, scaler)
	assert.ErrorAs(t, err, new(*data.ShapeError))
	_, err = estimators.Join(must(estimators.Join(scaler, fit(ctx, t, estimators.DBSCAN{}, x)))(t), pca)
	assert.ErrorContains(t, err, "has no Transform")
	for _, unfitted := range []estimators.Transformer{nil, (*estimators.PCAModel)(nil), new(estimators.PCAModel), loadedPipeline(nil), (*centererModel)(nil)} {
		_, err = estimators.Join(unfitted, pca)
		assert.ErrorIs(t, err, data.ErrNotFitted, "first, a %T", unfitted)
		_, err = estimators.Join(scaler, unfitted)
		assert.ErrorIs(t, err, data.ErrNotFitted, "last, a %T", unfitted)
	}
}

func TestJoinedModelsMatchByName(t *testing.T) {
	ctx := gputest.CPU(t)
	a, b, y := data.Column("a", []float64{1, 2, 4, 8}), data.Column("b", []float64{3, 1, 0, 5}), []float64{1, 2, 3, 4}
	ab := must(data.FromColumns(a, b))(t)
	scaler, regressor := fit(ctx, t, estimators.MaxAbsScaler{}, ab), fitSupervised(ctx, t, estimators.Ridge{}, must(data.FromColumns(b, a))(t), y)
	unnamed := fit(ctx, t, estimators.MinMaxScaler{}, mat.DenseCopyOf(ab))
	joined := reloaded[loadedRegressor](t, must(estimators.JoinSupervised(must(estimators.Join(scaler, unnamed))(t), regressor))(t))
	want := must(regressor.Predict(ctx, transform(ctx, t, unnamed, transform(ctx, t, scaler, ab))))(t)
	assert.Equal(t, want, must(joined.Predict(ctx, ab))(t))
	sameByRow(t, ab, want, intoSlice(joined.PredictRow))
	assert.Equal(t, []string{"b", "a"}, joined.FeatureNamesOut())

	_, err := estimators.JoinSupervised(fit(ctx, t, estimators.MaxAbsScaler{}, must(data.NameColumns(ab, "a", "c"))(t)), regressor)
	assert.ErrorContains(t, err, `column "b"`)
}

// strict is a third party's step that refuses every option, and returns its input.
type strict struct{}

func (strict) Fit(_ context.Context, _ mat.Matrix, opts ...data.FitOption) (strict, error) {
	if len(opts) > 0 {
		return strict{}, errors.New("it takes no options")
	}
	return strict{}, nil
}

func (strict) Transform(_ context.Context, x mat.Matrix) (*data.Matrix, error) {
	_, cols := x.Dims()
	return data.NameColumns(x, []string{"p", "q", "r"}[:cols]...)
}

func TestAThirdPartysStepGetsNoTargetAndMayReturnItsInput(t *testing.T) {
	x, _, y := threeGroups(t, 20, 3)
	ctx := gputest.GPU(t)
	resident := must(data.ToDevice(ctx, x))(t)
	defer resident.Close()
	model := fitSupervised(ctx, t, estimators.PipeSupervised(strict{}, estimators.Ridge{}), resident, y)
	for range 2 { // the caller's matrix is still open
		assert.Len(t, must(model.Predict(ctx, resident))(t), len(y))
	}
}
