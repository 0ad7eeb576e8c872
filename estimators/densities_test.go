package estimators_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// threeNormals has the columns a and b.
func threeNormals(t *testing.T) *estimators.Matrix {
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float64, 2*300)
	for i := range values {
		values[i] = random.NormFloat64() + float64(i/2%3*8)
	}
	x, err := data.FromSlice(300, 2, values)
	require.NoError(t, err)
	return matrix.WithSchema(x, schema.OfNumbers([]string{"a", "b"}))
}

func TestASearchFindsTheNumberOfComponents(t *testing.T) {
	type model = *estimators.PipelineModel[*estimators.StandardScalerModel, *estimators.GaussianMixtureModel]
	ctx, x := gputest.CPU(t), threeNormals(t)
	var candidates []estimators.Unsupervised[model]
	for _, components := range []int{1, 3, 12} {
		candidates = append(candidates, estimators.Pipe(estimators.StandardScaler{}, estimators.GaussianMixture{NComponents: components}))
	}
	for _, scorer := range []estimators.Scorer[[]int, model]{nil, estimators.NegBIC[model], estimators.NegAIC[model]} {
		found, err := estimators.GridSearchUnsupervised(ctx, candidates, x, nil, scorer)
		require.NoError(t, err)
		assert.Equal(t, 3, found.BestModel.Last().NComponents())
	}
	_, err := estimators.GridSearchUnsupervised(ctx, []estimators.KMeans{{}}, x, nil, estimators.NegBIC)
	require.ErrorContains(t, err, "BIC")
}

func TestAMixtureAnswersRecordsAsItDoesRows(t *testing.T) {
	ctx, x := gputest.CPU(t), threeNormals(t)
	model, err := estimators.Pipe(estimators.StandardScaler{}, estimators.GaussianMixture{NComponents: 3}).Fit(ctx, x)
	require.NoError(t, err)
	labels, err := model.Predict(ctx, x)
	require.NoError(t, err)
	proba, err := model.PredictProba(ctx, x)
	require.NoError(t, err)
	densities, err := model.ScoreSamples(ctx, x)
	require.NoError(t, err)
	records, err := estimators.NewRecordModel(model)
	require.NoError(t, err)
	for row := range 3 {
		got, err := records.Predict(ctx, map[string]any{"a": x.At(row, 0), "b": x.At(row, 1)})
		require.NoError(t, err)
		assert.Equal(t, []any{labels[row], densities[row]}, []any{got.Label, got.Score})
		assert.Equal(t, map[string]float64{"0": proba.At(row, 0), "1": proba.At(row, 1), "2": proba.At(row, 2)}, got.Probabilities)
		dst := make([]float64, 3)
		require.NoError(t, model.PredictProbaRow(dst, []float64{x.At(row, 0), x.At(row, 1)}))
		assert.Equal(t, proba.RawRowView(row), dst)
	}
}

func TestASearchFindsABandwidthThatServesRecords(t *testing.T) {
	ctx, x := gputest.CPU(t), threeNormals(t)
	candidates := []estimators.KernelDensity{{Bandwidth: 0.01, Kernel: "tophat"}, {Bandwidth: 0.5}, {Bandwidth: 20}}
	found, err := estimators.GridSearchUnsupervised(ctx, candidates, x, nil, nil)
	require.NoError(t, err)
	assert.Equal(t, 1, found.BestIndex, "the first scores -Inf")
	densities, err := found.BestModel.ScoreSamples(ctx, x)
	require.NoError(t, err)
	records, err := estimators.NewRecordModel(found.BestModel)
	require.NoError(t, err)
	got, err := records.Predict(ctx, map[string]any{"a": x.At(0, 0), "b": x.At(0, 1)})
	require.NoError(t, err)
	assert.Equal(t, estimators.Prediction{Score: densities[0]}, got)
}
