package estimators_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/svm"
)

func TestAClassifierWithNoProbabilitiesIsSearchedAndAnswersARecord(t *testing.T) {
	ctx := gputest.CPU(t)
	numbers, classes, _ := threeGroups(t, 45, 3)
	x := must(data.NameColumns(numbers, "a", "b", "c"))(t)
	found := must(estimators.GridSearch(ctx, []estimators.SVC{{Gamma: 1e9}, {}}, x, classes, nil, estimators.ROCAUC))(t)
	assert.Equal(t, 1, found.BestIndex)
	answer := must(must(estimators.NewRecordModel(found.BestModel))(t).Predict(ctx, record{"a": x.At(1, 0), "b": x.At(1, 1), "c": x.At(1, 2)}))(t)
	assert.Equal(t, must(found.BestModel.Predict(ctx, x))(t)[1], answer.Label)
	assert.Nil(t, answer.Probabilities)
}

// Three classes have three pairs, so the shape alone would not show the mistake.
func TestDecisionsOfPairsAreNotCalibratedAsClasses(t *testing.T) {
	ctx := gputest.CPU(t)
	x, classes, _ := threeGroups(t, 45, 3)
	calibrate := func(s estimators.SVC) (*estimators.CalibratedClassifierCVModel, error) {
		return estimators.CalibratedClassifierCV{Estimator: estimators.Any(estimators.PipeSupervised(estimators.StandardScaler{}, s))}.Fit(ctx, x, classes)
	}
	_, err := calibrate(estimators.SVC{DecisionFunctionShape: svm.OneVsOne})
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.ErrorContains(t, err, "pairs of classes")
	for _, s := range []estimators.SVC{{}, {DecisionFunctionShape: svm.OneVsOne, Probability: true}} {
		model, got := must(calibrate(s))(t), make([]float64, 3)
		require.NoError(t, model.PredictProbaRow(got, mat.Row(nil, 1, x)))
		assert.Equal(t, must(model.PredictProba(ctx, x))(t).RawRowView(1), got)
	}
}
