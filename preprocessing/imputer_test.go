package preprocessing_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

func TestSimpleImputerReference(t *testing.T) {
	type model = *preprocessing.SimpleImputerModel
	transformertest.Reference(t, "simple_imputer.json", func(t *testing.T, c reference.TableCase) transformertest.Settings[model] {
		var p struct {
			Strategy  preprocessing.ImputeStrategy
			Fill      any  `json:"fill_value"`
			Missing   any  `json:"missing_values"`
			Indicator bool `json:"add_indicator"`
			Keep      bool `json:"keep_empty_features"`
		}
		c.Decode(t, &p)
		s := preprocessing.SimpleImputer{Strategy: p.Strategy, AddIndicator: p.Indicator, KeepEmptyFeatures: p.Keep}
		s.FillValue, s.FillCategory = numberOrText(p.Fill)
		s.MissingValue, s.MissingCategory = numberOrText(p.Missing)
		return s
	}, func(m model) map[string]any {
		var statistics []any
		for col, v := range m.Statistics() {
			if field := m.Schema()[col]; field.Kind == data.Category {
				statistics = append(statistics, field.Categories[int(v)])
			} else {
				statistics = append(statistics, v)
			}
		}
		return map[string]any{"statistics": statistics}
	})
}

func numberOrText(value any) (*float64, string) {
	if v, ok := value.(float64); ok {
		return &v, ""
	}
	text, _ := value.(string)
	return nil, text
}

func TestSimpleImputerNeedsNoSchema(t *testing.T) {
	nan := math.NaN()
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		// Subtracting this marker from a sum would leave nothing of the other values.
		x := reference.InPrecision(t, [][]float64{{1, nan}, {-3.4e38, 4}, {2, 6}}, true)
		m, filled, err := preprocessing.SimpleImputer{MissingValue: new(-3.4e38), AddIndicator: true}.FitTransform(ctx, x)
		require.NoError(t, err)
		assert.Equal(t, []float64{1, 5, 0, 1, 1.5, 4, 1, 0, 2, 6, 0, 0}, reference.Elements(filled))
		assert.Equal(t, []string{"x0", "x1", "missingindicator_x0", "missingindicator_x1"}, m.FeatureNamesOut())
		assert.Equal(t, []int{0, 1}, m.IndicatorFeatures())
	})
}

func TestSimpleImputerKeepsKinds(t *testing.T) {
	day := func(d int) time.Time { return time.Date(2024, 3, d, 0, 0, 0, 0, time.UTC) }
	x, err := data.FromColumns(data.Column("when", []time.Time{day(1), {}, day(5)}), data.Column("paid", []bool{true, false, true}))
	require.NoError(t, err)
	for strategy, kind := range map[preprocessing.ImputeStrategy]data.Kind{preprocessing.ImputeMean: data.Number, preprocessing.ImputeMedian: data.Boolean} {
		_, filled, err := preprocessing.SimpleImputer{Strategy: strategy}.FitTransform(gputest.CPU(t), x)
		require.NoError(t, err)
		assert.Equal(t, []data.Kind{data.Time, kind}, []data.Kind{filled.Schema()[0].Kind, filled.Schema()[1].Kind}, strategy)
		assert.Equal(t, day(3).Unix(), int64(filled.At(1, 0)), strategy)
	}
}

func TestSimpleImputerOfCategories(t *testing.T) {
	words := func(cells ...any) reference.Table {
		return reference.Table{{Name: "city", Kind: schema.Category, Values: cells}}
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		m, err := preprocessing.SimpleImputer{Strategy: preprocessing.ImputeConstant, MissingCategory: "none"}.Fit(ctx, words("Oslo", "Lima").Matrix(t))
		require.NoError(t, err)
		filled, err := m.Transform(ctx, words("Pune", "none", nil, "Lima").Matrix(t))
		require.NoError(t, err)
		words("Pune", "missing_value", "missing_value", "Lima").Check(t, filled)
		for _, code := range []float64{-1, 0.5} {
			_, err = m.Transform(ctx, mat.NewDense(1, 1, []float64{code}))
			assert.ErrorContains(t, err, "is not a position", "the code %v", code)
		}
		filled, err = m.Transform(ctx, mat.NewDense(1, 1, []float64{4}))
		require.NoError(t, err)
		words("(unseen)").Check(t, filled)
	})
}

func TestSimpleImputerDoesNotNeedADroppedColumn(t *testing.T) {
	ctx, age := gputest.CPU(t), data.Column("age", []float64{30, math.NaN()})
	x, err := data.FromColumns(data.Column("notes", []float64{math.NaN(), math.NaN()}), age)
	require.NoError(t, err)
	m, err := preprocessing.SimpleImputer{}.Fit(ctx, x)
	require.NoError(t, err)
	x, err = data.FromColumns(age)
	require.NoError(t, err)
	assert.Equal(t, []float64{30, 30}, transformertest.Transform(ctx, t, m, x))
}

func TestSimpleImputerRefusals(t *testing.T) {
	x := mat.NewDense(1, 1, []float64{math.NaN()})
	for cause, s := range map[string]preprocessing.SimpleImputer{
		"every value is missing":     {},
		"Strategy":                   {Strategy: "mode"},
		"a finite number":            {FillValue: new(math.Inf(1))},
		"no column holds categories": {Strategy: preprocessing.ImputeConstant, FillCategory: "zero"},
	} {
		_, err := s.Fit(gputest.CPU(t), x)
		assert.ErrorIs(t, err, data.ErrInvalidInput, cause)
		assert.ErrorContains(t, err, cause)
	}
}
