package estimators_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/metrics"
)

func TestClustersKeepTheirNames(t *testing.T) {
	ctx, path := gputest.CPU(t), filepath.Join(t.TempDir(), "topics.model")
	corpus := must(data.FromDocuments([]string{"oak elm", "oak", "cod eel", "cod"}))(t)
	model := fit(ctx, t, estimators.Pipe(estimators.TfidfVectorizer{}, estimators.KMeans{NClusters: 2}), corpus)
	names, labels := make([]string, 2), model.Last().Labels()
	names[labels[0]], names[labels[2]] = "trees", "fish"

	renamed := must(estimators.NameClusters(must(estimators.NameClusters(model, []string{"a", "b"}))(t), names))(t)
	assert.Nil(t, estimators.ClusterNames(model), "a model never changes")
	require.NoError(t, estimators.Save(path, renamed))
	loaded := load[estimators.Model](t, path)
	assert.Equal(t, names, estimators.ClusterNames(loaded))
	p := must(must(estimators.NewRecordModel(loaded))(t).Predict(ctx, map[string]any{"text": "an eel"}))(t)
	assert.Equal(t, "fish", p.ClassName)

	for _, wrong := range [][]string{{"one"}, {"same", "same"}, {"a", "\xff"}} {
		_, err := estimators.NameClusters(model, wrong)
		assert.ErrorIs(t, err, data.ErrInvalidInput, wrong)
	}
	_, err := estimators.NameClusters(model.First(), names)
	assert.ErrorContains(t, err, "clusterers")
	_, err = estimators.NameClusters(new(estimators.KMeansModel), names)
	assert.ErrorIs(t, err, data.ErrNotFitted)
	assert.Nil(t, estimators.ClusterNames(nil))
	assert.Nil(t, estimators.ClusterNames((*estimators.KMeansModel)(nil)))
}

func TestSilhouetteChoosesTheNumberOfClusters(t *testing.T) {
	ctx := gputest.CPU(t)
	values := make([]float64, 60)
	for i := range values {
		values[i] = float64(i%3*100) + float64(i)/10
	}
	x := must(data.FromSlice(len(values), 1, values))(t)
	candidates := []estimators.KMeans{{NClusters: 1}, {NClusters: 2}, {NClusters: 3}, {NClusters: 9}}
	folds := split(t, estimators.KFold{NSplits: 2, Shuffle: true}, len(values))
	result := must(estimators.GridSearchUnsupervised(ctx, candidates, x, folds, estimators.Silhouette))(t)
	assert.Equal(t, 2, result.BestIndex)
	assert.Zero(t, result.MeanScores[0])
}

func TestSilhouetteMeasuresAsTheLastStepDoes(t *testing.T) {
	ctx := gputest.GPU(t)
	x := must(data.FromRows([][]float64{{0, 0}, {1, 100}, {0, 200}, {9, 900}, {10, 800}, {9, 700}, {-50, -9000}}))(t)
	model := fit(ctx, t, estimators.Pipe(estimators.StandardScaler{}, estimators.HDBSCAN{MinClusterSize: 3, MinSamples: 2, Metric: data.Manhattan}), x)
	labels := must(model.Predict(ctx, x))(t)
	require.Equal(t, []int{0, 0, 0, 1, 1, 1, estimators.Noise}, labels)
	clustered := must(estimators.TakeRows(ctx, transform(ctx, t, model.First(), x), []int{0, 1, 2, 3, 4, 5}))(t)
	want := must(metrics.SilhouetteScore(ctx, clustered, labels[:6], data.Manhattan))(t)
	assert.InDelta(t, want*6/7, must(estimators.Silhouette(ctx, model, x, nil, nil))(t), 1e-12)
	assert.InDelta(t, want, must(estimators.Silhouette(ctx, model, x, nil, []float64{2, 2, 2, 2, 2, 2, 0}))(t), 1e-12)
}

func TestEachCentreNeedsOneName(t *testing.T) {
	ctx, settings := t.Context(), estimators.MiniBatchKMeans{NClusters: 3}
	x := must(estimators.FromRows([][]float64{{0}, {1}, {50}, {51}, {90}, {91}}))(t)
	model := must(settings.PartialFit(ctx, nil, x))(t)
	for _, row := range []float64{0, 50, 90} { // the labels are then those of one row
		model = must(settings.PartialFit(ctx, model, must(estimators.FromRows([][]float64{{row}}))(t)))(t)
		for _, wrong := range [][]string{{"a", "b"}, {"noise", "a", "b", "c"}} {
			_, err := estimators.NameClusters(model, wrong)
			assert.ErrorContains(t, err, "but must be 3")
		}
	}
}

func TestSilhouetteRefusesBadWeights(t *testing.T) {
	x := must(estimators.FromRows([][]float64{{0}, {1}, {50}, {51}}))(t)
	model := must(estimators.KMeans{NClusters: 2}.Fit(t.Context(), x))(t)
	for _, weights := range [][]float64{{0, 0, 0, 0}, {1, -1, 1, 1}, {1}} {
		_, err := estimators.Silhouette(t.Context(), model, x, nil, weights)
		assert.ErrorContains(t, err, "weight", "%v", weights)
	}
}
