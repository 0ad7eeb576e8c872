package estimators_test

import (
	"context"
	"math"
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

func sizes(t *testing.T, texts ...string) *data.Matrix {
	return must(data.FromColumns(data.Column("size", texts)))(t)
}

var (
	fillWithMode = estimators.SimpleImputer{Strategy: "most_frequent"}
	sizesInOrder = estimators.OrdinalEncoder{Categories: [][]string{{"XS", "S", "M"}}, HandleUnknown: "use_encoded_value", UnknownValue: new(-1)}
)

func TestARecordMayHaveACategoryThatOnlyALaterStepKnows(t *testing.T) {
	ctx, train := gputest.CPU(t), sizes(t, "S", "M", "M", "S")
	steps := estimators.Pipe(fillWithMode, sizesInOrder)
	for _, model := range []estimators.Transformer{
		fit(ctx, t, steps, train),
		fit(ctx, t, estimators.ColumnTransformer{Remainder: steps}, train),
		fit(ctx, t, estimators.Pipe(estimators.ColumnTransformer{Remainder: "passthrough"}, sizesInOrder), train),
	} {
		records := must(estimators.NewRecordModel(model))(t)
		for text, want := range map[string]float64{"XS": 0, "S": 1, "XL": -1} {
			assert.Equal(t, []float64{want}, must(records.Transform(ctx, record{"size": text}))(t), "%s in a %T", text, model)
		}
	}

	settings := estimators.CalibratedClassifierCV{
		Estimator: estimators.Any(estimators.PipeSupervised(steps, estimators.LogisticRegression{})), CV: estimators.KFold{NSplits: 2},
	}
	calibrated := fitSupervised(ctx, t, settings, train, []int{0, 1, 1, 0})
	want := must(calibrated.PredictProba(ctx, sizes(t, "XS", "XL")))(t)
	require.NotEqual(t, want.At(0, 1), want.At(1, 1))
	got := must(must(estimators.NewRecordModel(calibrated))(t).Predict(ctx, record{"size": "XS"}))(t)
	approx.Equal(t, want.At(0, 1), got.Probabilities["1"], approx.Tolerance{Abs: 1e-12})
}

func TestCodesWithNoSchemaAreChecked(t *testing.T) {
	train, passthrough := sizes(t, "S", "M", "M"), estimators.ColumnTransformer{Remainder: "passthrough", NoPrefix: true}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		encoder := fit(ctx, t, sizesInOrder, sizes(t, "XS", "S")) // with other codes than the training rows'
		for _, first := range []estimators.Transformer{fit(ctx, t, passthrough, train), fit(ctx, t, fillWithMode, train)} {
			model, codes, want := must(estimators.Join(first, encoder))(t), []float64{0, 1, 2, 77}, []float64{2, 1, -1, -1}
			assert.Equal(t, want, reference.Elements(transform(ctx, t, model, mat.NewDense(4, 1, codes))))
			for i := range codes {
				row := make([]float64, 1)
				require.NoError(t, model.TransformRow(row, codes[i:i+1]))
				assert.Equal(t, want[i], row[0])
			}
			assert.Equal(t, []string{"M", "S", "(unseen)"}, transform(ctx, t, first, mat.NewDense(4, 1, codes)).Schema()[0].Categories)

			for _, bad := range []float64{-1, 0.5, math.Inf(1)} {
				for _, m := range []estimators.Transformer{first, model, encoder} {
					_, err := m.Transform(ctx, mat.NewDense(2, 1, []float64{0, bad}))
					require.ErrorIs(t, err, data.ErrInvalidInput)
					assert.ErrorContains(t, err, "row 1")
				}
			}
		}
	})
}

func TestACalibratedModelHasTheCategoriesOfEveryMember(t *testing.T) {
	steps := estimators.Pipe(estimators.SimpleImputer{Strategy: "most_frequent", KeepEmptyFeatures: true}, lenientOneHot)
	settings := estimators.CalibratedClassifierCV{
		Estimator: estimators.Any(estimators.PipeSupervised(steps, estimators.LogisticRegression{})),
		Splits:    []estimators.Split{{Train: []int{0, 1}, Test: []int{2, 3}}, {Train: []int{2, 3}, Test: []int{0, 1}}},
	}
	model := fitSupervised(gputest.CPU(t), t, settings, sizes(t, "M", "S", "", ""), []int{0, 1, 0, 1})
	assert.Equal(t, []string{"M", "S", "missing_value"}, model.Schema()[0].Categories, "or an unseen code would be the second member's fill value")
}
