package estimators_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func TestWeightsPassByStepsThatTakeNone(t *testing.T) {
	ctx, weights := gputest.CPU(t), data.WithWeights([]float64{1, 1, 6})
	x, y := must(data.FromColumns(data.Column("v", []float64{0, 4, math.NaN()})))(t), []float64{0, 0, 8}
	prepare := estimators.Pipe(estimators.SimpleImputer{}, estimators.RobustScaler{})
	columns := estimators.ColumnTransformer{Remainder: prepare}

	assert.Equal(t, reference.Elements(transform(ctx, t, fit(ctx, t, prepare, x), x)), reference.Elements(transform(ctx, t, fit(ctx, t, columns, x, weights), x)))
	for _, settings := range []estimators.Candidate[[]float64]{
		estimators.Any(estimators.PipeSupervised(prepare, estimators.Ridge{})), estimators.Any(estimators.PipeSupervised(columns, estimators.Ridge{})),
	} {
		predicted := must(fitSupervised(ctx, t, settings, x, y, weights).Predict(ctx, x))(t)
		approx.Equal(t, 6, predicted[2], approx.Tolerance{Abs: 1e-12}, "the last step has the weights: %v", predicted)
	}
	_, err := prepare.Fit(ctx, x, weights)
	assert.ErrorContains(t, err, "RobustScaler.Fit: invalid input: it does not weigh rows", "nothing follows it that could")
}

func TestASchemaSaysWhichFieldsAreUnused(t *testing.T) {
	x, _, _ := people(t, 40)
	for _, f := range reloaded[*estimators.TableVectorizerModel](t, fit(gputest.CPU(t), t, estimators.TableVectorizer{}, x)).Schema() {
		assert.Equal(t, f.Name == "id", f.Unused, f.Name)
	}
}

func TestScalersNameTheirOutputs(t *testing.T) {
	ctx, named := gputest.CPU(t), namedRows(t, []string{"a", "b"}, []float64{1, 2}, []float64{3, 5})
	assert.Equal(t, []string{"a", "b"}, fit(ctx, t, estimators.RobustScaler{}, named).FeatureNamesOut())
	assert.Equal(t, []string{"x0", "x1"}, fit(ctx, t, estimators.Normalizer{}, mat.DenseCopyOf(named)).FeatureNamesOut())
	assert.Nil(t, (*estimators.StandardScalerModel)(nil).FeatureNamesOut())
}

func TestAColumnTransformerWithNoNamesGoesByPosition(t *testing.T) {
	ctx, x := gputest.CPU(t), mat.NewDense(3, 2, []float64{1, 2, 4, 9, 7, 1})
	model := fit(ctx, t, estimators.ColumnTransformer{Remainder: estimators.PCA{NComponents: 1}}, x)
	want := reference.Elements(transform(ctx, t, model, x))
	for _, names := range [][]string{{"a", "b"}, {"x1", "x0"}} {
		assert.Equal(t, want, reference.Elements(transform(ctx, t, model, must(data.NameColumns(x, names...))(t))), names)
	}
}

func TestANilPointerToSettingsIsAnError(t *testing.T) {
	ctx, y := gputest.CPU(t), []float64{1, 2}
	_, err := estimators.PipeSupervised((*estimators.TargetEncoder)(nil), estimators.Ridge{}).Fit(ctx, twoRows, y)
	assert.ErrorContains(t, err, "a step is nil")
	_, err = estimators.CrossValidate(ctx, (*estimators.Ridge)(nil), twoRows, y, nil, nil)
	assert.ErrorContains(t, err, "some are nil")
}

func TestOutOfFoldPredictionsNeverSeeTheirOwnRow(t *testing.T) {
	ctx, halves := gputest.CPU(t), []estimators.Split{{Train: []int{1}, Test: []int{0}}, {Train: []int{0, 1}, Test: []int{1}}}
	_, err := estimators.CrossValPredict(ctx, estimators.Ridge{}, twoRows, []float64{1, 2}, halves)
	assert.ErrorContains(t, err, "split 1 both trains on and tests row 1")

	halves[1].Train = []int{0}
	_, err = estimators.CrossValPredict(ctx, estimators.Ridge{}, twoRows, []float64{1, math.NaN()}, halves)
	assert.ErrorContains(t, err, "CrossValPredict: split 0: Ridge.Fit", "a lone candidate is not numbered")
}
