package preprocessing_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

func TestStandardScalerReference(t *testing.T) {
	reference.Run(t, "standard_scaler.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		p := struct {
			WithMean bool `json:"with_mean"`
			WithStd  bool `json:"with_std"`
		}{true, true}
		c.Decode(t, &p)
		m, err := preprocessing.StandardScaler{NoMean: !p.WithMean, NoStd: !p.WithStd}.Fit(ctx, c.Matrix(t, "X"), data.WithWeights(c.SampleWeight))
		if err != nil {
			return nil, err
		}
		return reference.Results{
			"mean": m.Mean(), "var": m.Var(), "scale": m.Scale(), "transform": transformertest.Transform(ctx, t, m, c.Matrix(t, "X_test")),
		}, nil
	})
}

func TestMinMaxScalerReference(t *testing.T) {
	reference.Run(t, "minmax_scaler.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var p struct {
			FeatureRange [2]float64 `json:"feature_range"`
			Clip         bool
		}
		c.Decode(t, &p)
		m, err := preprocessing.MinMaxScaler(p).Fit(ctx, c.Matrix(t, "X"))
		if err != nil {
			return nil, err
		}
		return reference.Results{
			"data_min": m.DataMin(), "data_max": m.DataMax(), "scale": m.Scale(), "min": m.Min(),
			"transform": transformertest.Transform(ctx, t, m, c.Matrix(t, "X_test")),
		}, nil
	})
}

func TestSuite(t *testing.T) {
	t.Run("StandardScaler", func(t *testing.T) { transformertest.Run(t, preprocessing.StandardScaler{}, 7, 5) })
	t.Run("NoStd", func(t *testing.T) { transformertest.Run(t, preprocessing.StandardScaler{NoStd: true}, 3, 2) })
	t.Run("MinMaxScaler", func(t *testing.T) {
		transformertest.Run(t, preprocessing.MinMaxScaler{FeatureRange: [2]float64{-1, 3}, Clip: true}, 7, 5)
	})
	t.Run("Normalizer", func(t *testing.T) { transformertest.Run(t, preprocessing.Normalizer{}, 7, 5) })
}

func TestConstructedScalersAndTheirInverses(t *testing.T) {
	type invertible interface {
		Transform(context.Context, mat.Matrix) (*data.Matrix, error)
		InverseTransform(context.Context, mat.Matrix) (*data.Matrix, error)
	}
	x, mean, scale := []float64{5, 1}, []float64{1, 2}, []float64{2, 4}
	standard, err := preprocessing.NewStandardScalerModel(mean, scale)
	require.NoError(t, err)
	scaleOnly, err := preprocessing.NewStandardScalerModel(nil, scale)
	require.NoError(t, err)
	meanOnly, err := preprocessing.NewStandardScalerModel(mean, nil)
	require.NoError(t, err)
	minMax, err := preprocessing.NewMinMaxScalerModel(preprocessing.MinMaxScaler{FeatureRange: [2]float64{-1, 1}}, mean, scale)
	require.NoError(t, err)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for want, m := range map[[2]float64]invertible{{2, -0.25}: standard, {2.5, 0.25}: scaleOnly, {4, -1}: meanOnly, {7, -2}: minMax} {
			got, err := m.Transform(ctx, mat.NewDense(1, 2, x))
			require.NoError(t, err)
			approx.Slices(t, want[:], reference.Elements(got), approx.Tolerance{}, "Transform to %v", want)
			restored, err := m.InverseTransform(ctx, got)
			require.NoError(t, err)
			approx.Slices(t, x, reference.Elements(restored), approx.Tolerance{}, "InverseTransform of %v", want)
		}
	})
}

func TestNormsAtEveryScale(t *testing.T) {
	x := mat.NewDense(4, 2, []float64{3, -4, 3e-200, -4e-200, 3e140, -4e140, 0, 0})
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for norm, length := range map[preprocessing.Norm]float64{preprocessing.L1: 7, preprocessing.L2: 5, preprocessing.Max: 4} {
			m, err := preprocessing.NewNormalizerModel(preprocessing.Normalizer{Norm: norm}, 2)
			require.NoError(t, err)
			a, b := 3/length, -4/length
			approx.Slices(t, []float64{a, b, a, b, a, b, 0, 0}, transformertest.Transform(ctx, t, m, x), approx.Tolerance{Rel: 1e-15}, "norm %s", norm)
			for _, bad := range []float64{1e145, math.NaN()} {
				_, err := m.Transform(ctx, mat.NewDense(1, 2, []float64{bad, 1}))
				assert.ErrorIs(t, err, data.ErrInvalidInput, "%s of %v", norm, bad)
			}
		}
	})
}

func TestBadInputIsRefused(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x := mat.NewDense(2, 1, []float64{0, 1})
		magnifier, err := preprocessing.NewStandardScalerModel(nil, []float64{1e-300})
		require.NoError(t, err)
		_, err = preprocessing.MinMaxScaler{FeatureRange: [2]float64{1, 0}}.Fit(ctx, x)
		assert.ErrorIs(t, err, data.ErrInvalidInput, "reversed range")
		_, err = preprocessing.MinMaxScaler{FeatureRange: [2]float64{0, math.Inf(1)}}.Fit(ctx, x)
		assert.ErrorIs(t, err, data.ErrInvalidInput, "infinite range")
		_, err = preprocessing.Normalizer{Norm: "l3"}.Fit(ctx, x)
		assert.ErrorIs(t, err, data.ErrInvalidInput, "unknown norm")
		_, err = preprocessing.StandardScaler{}.Fit(ctx, mat.NewDense(2, 1, []float64{0, 1e-200}))
		assert.ErrorIs(t, err, data.ErrInvalidInput, "tiny variance")
		_, err = preprocessing.MinMaxScaler{}.Fit(ctx, mat.NewDense(2, 1, []float64{0, 1e-320}))
		assert.ErrorIs(t, err, data.ErrInvalidInput, "tiny range")
		_, err = magnifier.Transform(ctx, reference.InPrecision(t, [][]float64{{1}}, true))
		assert.ErrorIs(t, err, data.ErrInvalidInput, "overflow")
		assert.ErrorIs(t, magnifier.TransformRow32([]float32{0}, []float32{1}), data.ErrInvalidInput, "row overflow")
		_, err = preprocessing.NewStandardScalerModel(nil, nil)
		assert.ErrorIs(t, err, data.ErrInvalidInput, "nothing")
		_, err = preprocessing.NewStandardScalerModel(nil, []float64{0})
		assert.ErrorIs(t, err, data.ErrInvalidInput, "zero scale")
		_, err = preprocessing.NewStandardScalerModel([]float64{1, 2}, []float64{1})
		assert.ErrorIs(t, err, data.ErrInvalidInput, "two lengths")
		_, err = preprocessing.NewMinMaxScalerModel(preprocessing.MinMaxScaler{}, []float64{1}, []float64{0})
		assert.ErrorIs(t, err, data.ErrInvalidInput, "max under min")
		_, err = preprocessing.NewNormalizerModel(preprocessing.Normalizer{}, 0)
		assert.ErrorIs(t, err, data.ErrInvalidInput, "no columns")
	})
}

func TestFaults(t *testing.T) {
	t.Run("StandardScaler", func(t *testing.T) { transformertest.Faults(t, preprocessing.StandardScaler{}, 7, 5) })
	t.Run("MinMaxScaler", func(t *testing.T) { transformertest.Faults(t, preprocessing.MinMaxScaler{}, 7, 5) })
	t.Run("Normalizer", func(t *testing.T) { transformertest.Faults(t, preprocessing.Normalizer{}, 7, 5) })
}
