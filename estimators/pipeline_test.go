package estimators_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/memres"
)

func traffic(p *accel.Profile) (up, down int64) {
	for _, method := range p.Methods() {
		up, down = up+method.UploadBytes, down+method.DownloadBytes
	}
	return up, down
}

func TestAPipelineIsItsStepsInTurn(t *testing.T) {
	x, classes, _ := threeGroups(t, 90, 5)
	weights := estimators.WithWeights(slices.Repeat([]float64{1, 2, 3}, 30))
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		scaled := transform(ctx, t, fit(ctx, t, estimators.StandardScaler{}, x, weights), x)
		reduced := transform(ctx, t, fit(ctx, t, estimators.PCA{NComponents: 3}, scaled, weights), scaled)
		features := estimators.Pipe(estimators.StandardScaler{}, estimators.PCA{NComponents: 3})

		mapped := transform(ctx, t, fit(ctx, t, features, x, weights), x)
		assert.NoError(t, roundOff.Check(reference.Elements(mapped), reference.Elements(reduced)))
		assert.False(t, mapped.OnDevice(), "host rows gave a device matrix")

		clusterer := fit(ctx, t, estimators.Pipe(features, estimators.KMeans{NClusters: 3}), x, weights)
		alone := fit(ctx, t, estimators.KMeans{NClusters: 3}, reduced, weights)
		labels, err := clusterer.Predict(ctx, x)
		require.NoError(t, err)
		assert.Equal(t, alone.Labels(), labels)
		assert.Equal(t, alone.Labels(), clusterer.Last().Labels())
		score, err := clusterer.Score(ctx, x, weights)
		require.NoError(t, err)
		assert.NoError(t, roundOff.Check([]float64{score}, []float64{-alone.Inertia()}))

		classifier := fitSupervised(ctx, t, estimators.PipeSupervised(features, estimators.LogisticRegression{}), x, classes, weights)
		want, err := fitSupervised(ctx, t, estimators.LogisticRegression{}, reduced, classes, weights).PredictProba(ctx, reduced)
		require.NoError(t, err)
		got, err := classifier.PredictProba(ctx, x)
		require.NoError(t, err)
		assert.NoError(t, roundOff.Check(reference.Elements(got), reference.Elements(want)))
		accuracy, err := classifier.Score(ctx, x, classes)
		require.NoError(t, err)
		assert.Equal(t, 1.0, accuracy)
		assert.Equal(t, 5, classifier.NFeaturesIn())
	})
}

func TestAPipelinePassesOnTheTrainingLayout(t *testing.T) {
	x, _, _ := threeGroups(t, 60, 4)
	ctx := gputest.CPU(t)
	model := fit(ctx, t, estimators.Pipe(estimators.UMAP{}, estimators.MinMaxScaler{}), x)
	assert.NoError(t, roundOff.Check(model.Last().DataMax(), fit(ctx, t, estimators.MinMaxScaler{}, model.First().Embedding()).DataMax()))
}

func TestAPipelinesFitTransformGivesTheTrainingRows(t *testing.T) {
	x, _, _ := threeGroups(t, 30, 4)
	features := estimators.Pipe(estimators.PCA{NComponents: 3}, estimators.StandardScaler{})
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		memory := memres.Statistics(memres.Default())
		model, mapped, err := features.FitTransform(memres.WithResource(ctx, memory), x)
		require.NoError(t, err)
		assert.Zero(t, memory.Bytes().Current, "bytes of device memory held for host rows")
		assert.Equal(t, reference.Elements(transform(ctx, t, model, x)), reference.Elements(mapped))
		assert.Equal(t, []string{"pca0", "pca1", "pca2"}, model.First().FeatureNamesOut())
		assert.Equal(t, model.First().FeatureNamesOut(), model.FeatureNamesOut())

		onDevice, err := estimators.ToDevice(ctx, x)
		require.NoError(t, err)
		_, kept, err := features.FitTransform(ctx, onDevice)
		require.NoError(t, err)
		assert.Equal(t, model.Placement().Backend == accel.GPU, kept.OnDevice())
		require.NoError(t, onDevice.Close())
		values, err := estimators.ToSlice[float64](ctx, kept)
		require.NoError(t, err)
		assert.Equal(t, reference.Elements(mapped), values)
		require.NoError(t, kept.Close())
	})
	ctx := gputest.CPU(t)
	embedder, embedding, err := estimators.Pipe(features, estimators.TSNE{Perplexity: 5, MaxIter: 250}).FitTransform(ctx, x)
	require.NoError(t, err)
	assert.Equal(t, reference.Elements(embedder.Last().Embedding()), reference.Elements(embedding))
	_, _, err = estimators.Pipe(features, estimators.DBSCAN{}).FitTransform(ctx, x)
	require.ErrorContains(t, err, "has no Transform")
}

func TestPipelinesAndSearchesUploadOnce(t *testing.T) {
	const rows, cols = 4000, 16
	x, _, y := threeGroups(t, rows, cols)
	features := estimators.Pipe(estimators.StandardScaler{}, estimators.PCA{NComponents: 12})
	for name, call := range map[string]func(context.Context) error{
		"pipeline": func(ctx context.Context) error {
			_, err := estimators.PipeSupervised(features, estimators.Ridge{}).Fit(ctx, x, y)
			return err
		},
		"search": func(ctx context.Context) error {
			_, err := estimators.GridSearch(ctx, []estimators.Ridge{{}, {Alpha: new(9.0)}}, x, y, split(t, estimators.KFold{NSplits: 2}, rows), nil)
			return err
		},
		"out of fold": func(ctx context.Context) error {
			_, err := estimators.CrossValPredict(ctx, estimators.Ridge{}, x, y, split(t, estimators.KFold{NSplits: 2}, rows))
			return err
		},
	} {
		profile := new(accel.Profile)
		require.NoError(t, call(accel.WithProfile(gputest.GPU(t), profile)))
		const bytes = 8 * rows * cols
		up, down := traffic(profile)
		assert.GreaterOrEqual(t, up, int64(bytes), name)
		assert.LessOrEqual(t, up, int64(bytes*3/2), name)
		assert.LessOrEqual(t, down, int64(bytes/2), name)
	}
}

func TestAPipelineStreamsWhatDoesNotFit(t *testing.T) {
	const rows, cols = 3000, 16
	x, _, y := threeGroups(t, rows, cols)
	pipeline := estimators.PipeSupervised(estimators.StandardScaler{}, estimators.Ridge{})
	scarce := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 8*rows*cols/2))
	got, want := fitSupervised(scarce, t, pipeline, x, y), fitSupervised(gputest.CPU(t), t, pipeline, x, y)
	assert.NoError(t, roundOff.Check(got.Last().Coef().RawRowView(0), want.Last().Coef().RawRowView(0)))
}

func TestAPipelineStreamsWhatItsStepsMakeTooWide(t *testing.T) {
	const rows, cols = 3000, 4 // which become 35
	x, _, y := threeGroups(t, rows, cols)
	pipeline := estimators.PipeSupervised(estimators.PolynomialFeatures{Degree: new(3)}, estimators.Ridge{})
	scarce := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 8*rows*30))
	got, want := fitSupervised(scarce, t, pipeline, x, y), fitSupervised(gputest.CPU(t), t, pipeline, x, y)
	assert.NoError(t, roundOff.Check(must(got.Predict(scarce, x))(t), must(want.Predict(gputest.CPU(t), x))(t)))
}

func TestAPipelineSharesNothingWithItsInput(t *testing.T) {
	x, classes, _ := threeGroups(t, 30, 3)
	ctx := gputest.GPU(t)
	result, err := estimators.GridSearch(ctx, []estimators.KNeighborsClassifier{{}}, x, classes, split(t, estimators.KFold{NSplits: 2}, 30), nil)
	require.NoError(t, err)
	before := marshal(t, result.BestModel)
	values, err := data.ToSlice[float64](ctx, x)
	require.NoError(t, err)
	clear(values)
	assert.Equal(t, before, marshal(t, result.BestModel), "the model changed with the caller's rows")
}

func TestPipelineErrors(t *testing.T) {
	x, _, y := threeGroups(t, 20, 3)
	ctx := gputest.CPU(t)
	scalers := fit(ctx, t, estimators.Pipe(estimators.StandardScaler{}, estimators.MinMaxScaler{}), x)
	regressor := fitSupervised(ctx, t, estimators.PipeSupervised(estimators.StandardScaler{}, estimators.Ridge{}), x, y)
	var empty estimators.Pipeline[*estimators.PCAModel, *estimators.PCAModel]
	var unfitted *estimators.PipelineModel[*estimators.PCAModel, *estimators.KMeansModel]
	_, err := scalers.Predict(ctx, x)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "no Predict")
	_, err = regressor.PredictProba(ctx, x)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "no PredictProba")
	_, err = scalers.Transform(ctx, nil)
	assert.ErrorIs(t, err, data.ErrEmpty, "nil input")
	_, err = empty.Fit(ctx, x)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "no steps")
	_, err = estimators.Pipe(empty, estimators.KMeans{}).Fit(ctx, x)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "no nested steps")
	_, err = estimators.Pipe(estimators.PCA{NComponents: 9}, estimators.KMeans{}).Fit(ctx, x)
	assert.ErrorIs(t, err, data.ErrInvalidInput, "a step's setting")
	_, err = unfitted.Predict(ctx, x)
	assert.ErrorIs(t, err, data.ErrNotFitted, "not fitted")
	_, err = unfitted.MarshalBinary()
	assert.ErrorIs(t, err, data.ErrNotFitted, "saved unfitted")
}

func TestPipelineFaults(t *testing.T) {
	x, err := data.FromSlice(4, 1, []float64{0, 1, 3, 4})
	require.NoError(t, err)
	faults.Run(t, 0, func(ctx context.Context) (any, error) {
		model, err := estimators.Pipe(estimators.MinMaxScaler{}, estimators.Normalizer{}).Fit(ctx, x)
		if err != nil {
			return nil, err
		}
		mapped, err := model.Transform(ctx, x)
		if err != nil {
			return nil, err
		}
		return reference.Elements(mapped), nil
	})
}
