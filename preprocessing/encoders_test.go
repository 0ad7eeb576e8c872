package preprocessing_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

func TestACategoryThatNoTrainingRowHasIsUnseen(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		whole := words(t, "pear", "fig", "apple", "pear")
		train, err := backend.Take(ctx, whole, []int{0, 2, 3})
		require.NoError(t, err)
		model, err := preprocessing.OneHotEncoder{}.Fit(ctx, train)
		require.NoError(t, err)
		assert.Equal(t, []string{"word_apple", "word_pear"}, model.FeatureNamesOut())
		_, err = model.Transform(ctx, whole)
		assert.EqualError(t, err, `OneHotEncoder.Transform: row 1, column "word": the category "fig" was not seen in the fit; set HandleUnknown to accept such rows`)
	})
}

func TestNumbersAndBooleansAreCategories(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x := tableOf(t, data.Column("v", []float64{1e9, math.Copysign(0, -1), -2.5, 0}), data.Column("ok", []bool{true, false, true, true}))
		model, out, err := preprocessing.OrdinalEncoder{Categories: [][]string{nil, {"true", "false"}}}.FitTransform(ctx, x)
		require.NoError(t, err)
		assert.Equal(t, [][]string{{"-2.5", "0", "1000000000"}, {"True", "False"}}, model.Categories())
		assert.Equal(t, []float64{2, 0, 1, 1, 0, 0, 1, 0}, reference.Elements(out))
		_, err = preprocessing.OrdinalEncoder{Categories: [][]string{{"low"}, nil}}.Fit(ctx, x)
		assert.ErrorContains(t, err, `column "v": in its Categories, "low" is not a number`)
	})
}

func TestInverseTransformRefusesWhatEncodesNothing(t *testing.T) {
	ctx, x := gputest.CPU(t), words(t, "a", "b")
	oneHot, err := preprocessing.OneHotEncoder{}.Fit(ctx, x)
	require.NoError(t, err)
	ordinal, err := preprocessing.OrdinalEncoder{}.Fit(ctx, x)
	require.NoError(t, err)
	for model, rows := range map[invertible][][]float64{oneHot: {{0, 0}, {1, math.NaN()}, {math.Inf(1), 0}}, ordinal: {{2}, {-1}, {0.5}}} {
		for _, row := range rows {
			_, err := model.InverseTransform(ctx, mat.NewDense(1, len(row), row))
			assert.ErrorIs(t, err, data.ErrInvalidInput, row)
			assert.ErrorContains(t, err, "encodes none of its categories", row)
		}
	}
}

func TestLabelsGoThereAndBack(t *testing.T) {
	ctx, encoder := gputest.CPU(t), new(preprocessing.LabelEncoderModel)
	fitted, err := preprocessing.LabelEncoder{}.FitLabels(ctx, []string{"dog", "NA", "cat", "dog"})
	require.NoError(t, err)
	saved, err := fitted.MarshalBinary()
	require.NoError(t, err)
	require.NoError(t, encoder.UnmarshalBinary(saved))
	codes, err := encoder.Encode(ctx, []string{"dog", "NA"})
	require.NoError(t, err)
	assert.Equal(t, []int{2, 0}, codes)
	labels, err := encoder.Decode(ctx, []int{1, 0})
	require.NoError(t, err)
	assert.Equal(t, []string{"cat", "NA"}, labels)
	_, err = encoder.Encode(ctx, []string{"cat", "cow"})
	assert.EqualError(t, err, `LabelEncoder.Transform: row 1, column "y": the category "cow" was not seen in the fit`)
	_, err = encoder.Decode(ctx, []int{3})
	assert.ErrorIs(t, err, data.ErrInvalidInput)
	_, err = preprocessing.LabelEncoder{}.FitLabels(ctx, []string{"dog", ""})
	assert.ErrorContains(t, err, `row 1, column "y": a value is missing`)

	binarizer, err := preprocessing.LabelBinarizer{}.FitLabels(ctx, []string{"dog", "emu", "cat"})
	require.NoError(t, err)
	indicators, err := binarizer.Encode(ctx, []string{"emu"})
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 0, 1}, reference.Elements(indicators))
	labels, err = binarizer.Decode(ctx, mat.NewDense(2, 3, []float64{-3, -1, -2, 0.5, 0.2, 0.3}))
	require.NoError(t, err)
	assert.Equal(t, []string{"dog", "cat"}, labels)
}
