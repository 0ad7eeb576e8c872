package preprocessing_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

func TestPolynomialFeaturesReference(t *testing.T) {
	type model = *preprocessing.PolynomialFeaturesModel
	transformertest.Reference(t, "polynomial_features.json", func(t *testing.T, c reference.TableCase) transformertest.Settings[model] {
		p := struct {
			Degree          any
			InteractionOnly bool `json:"interaction_only"`
			IncludeBias     bool `json:"include_bias"`
		}{IncludeBias: true}
		c.Decode(t, &p)
		s := preprocessing.PolynomialFeatures{InteractionOnly: p.InteractionOnly, NoBias: !p.IncludeBias}
		switch degree := p.Degree.(type) {
		case float64:
			s.Degree = new(int(degree))
		case []any:
			s.MinDegree, s.Degree = int(degree[0].(float64)), new(int(degree[1].(float64)))
		}
		return s
	}, func(m model) map[string]any { return map[string]any{"powers": m.Powers()} })
}

func TestPolynomialFeaturesSuite(t *testing.T) {
	transformertest.Run(t, preprocessing.PolynomialFeatures{InteractionOnly: true}, 7, 5)
}

func TestPolynomialFeaturesRefusals(t *testing.T) {
	for cause, s := range map[string]preprocessing.PolynomialFeatures{
		"would give 9.656e+07 columns": {Degree: new(5)},
		"would give 1.268e+30 columns": {Degree: new(1000), InteractionOnly: true},
		"at most the degree, 2":        {MinDegree: 3},
		"from 0 to 1000":               {Degree: new(-1)},
	} {
		_, err := s.Fit(gputest.CPU(t), mat.NewDense(1, 100, nil))
		assert.ErrorIs(t, err, data.ErrInvalidInput, cause)
		assert.ErrorContains(t, err, cause)
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		_, _, err := preprocessing.PolynomialFeatures{}.FitTransform(ctx, reference.InPrecision(t, [][]float64{{1e20}}, true))
		assert.ErrorIs(t, err, data.ErrInvalidInput, "a square past float32")
	})
}

func TestPolynomialFeaturesListsOnlyTheDegreesAskedFor(t *testing.T) {
	m, err := preprocessing.PolynomialFeatures{MinDegree: 99, Degree: new(100), InteractionOnly: true}.Fit(gputest.CPU(t), mat.NewDense(1, 100, nil))
	require.NoError(t, err)
	assert.Len(t, m.FeatureNamesOut(), 1+100+1)
}
