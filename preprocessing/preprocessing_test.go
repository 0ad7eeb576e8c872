package preprocessing_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	check "github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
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
		transformed := check.Must(m.Transform(ctx, c.Matrix(t, "X_test")))(t)
		return reference.Results{"mean": m.Mean(), "var": m.Var(), "scale": m.Scale(), "transform": reference.Elements(transformed)}, nil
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
			"transform": reference.Elements(check.Must(m.Transform(ctx, c.Matrix(t, "X_test")))(t)),
		}, nil
	})
}

func TestSuite(t *testing.T) {
	t.Run("StandardScaler", func(t *testing.T) { check.Run(t, preprocessing.StandardScaler{}, 7, 5) })
	t.Run("NoStd", func(t *testing.T) { check.Run(t, preprocessing.StandardScaler{NoStd: true}, 3, 2) })
	t.Run("MinMaxScaler", func(t *testing.T) {
		check.Run(t, preprocessing.MinMaxScaler{FeatureRange: [2]float64{-1, 3}, Clip: true}, 7, 5)
	})
	t.Run("Normalizer", func(t *testing.T) { check.Run(t, preprocessing.Normalizer{}, 7, 5) })
}

func TestGivenScalersAndTheirInverses(t *testing.T) {
	type invertible interface {
		Transform(context.Context, mat.Matrix) (*data.Matrix, error)
		InverseTransform(context.Context, mat.Matrix) (*data.Matrix, error)
	}
	x, mean, scale := []float64{5, 1}, []float64{1, 2}, []float64{2, 4}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for want, m := range map[[2]float64]invertible{
			{2, -0.25}:  check.Must(preprocessing.NewStandardScalerModel(mean, scale))(t),
			{2.5, 0.25}: check.Must(preprocessing.NewStandardScalerModel(nil, scale))(t),
			{4, -1}:     check.Must(preprocessing.NewStandardScalerModel(mean, nil))(t),
			{7, -2}:     check.Must(preprocessing.NewMinMaxScalerModel(preprocessing.MinMaxScaler{FeatureRange: [2]float64{-1, 1}}, mean, scale))(t),
		} {
			got := check.Must(m.Transform(ctx, mat.NewDense(1, 2, x)))(t)
			check.Close(t, "Transform", reference.Elements(got), want[:], 0, 0)
			check.Close(t, "InverseTransform", reference.Elements(check.Must(m.InverseTransform(ctx, got))(t)), x, 0, 0)
		}
	})
}

func TestNormsAtEveryScale(t *testing.T) {
	x := mat.NewDense(4, 2, []float64{3, -4, 3e-200, -4e-200, 3e140, -4e140, 0, 0})
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for norm, length := range map[preprocessing.Norm]float64{preprocessing.L1: 7, preprocessing.L2: 5, preprocessing.Max: 4} {
			m, a, b := check.Must(preprocessing.NewNormalizerModel(preprocessing.Normalizer{Norm: norm}, 2))(t), 3/length, -4/length
			check.Close(t, string(norm), reference.Elements(check.Must(m.Transform(ctx, x))(t)), []float64{a, b, a, b, a, b, 0, 0}, 1e-15, 0)
			for _, bad := range []float64{1e145, math.NaN()} {
				if _, err := m.Transform(ctx, mat.NewDense(1, 2, []float64{bad, 1})); !errors.Is(err, data.ErrInvalidInput) {
					t.Errorf("%s of %v: got %v", norm, bad, err)
				}
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, failure := mat.NewDense(2, 1, []float64{0, 1}), func(_ any, err error) error { return err }
		magnifier := check.Must(preprocessing.NewStandardScalerModel(nil, []float64{1e-300}))(t)
		for name, err := range map[string]error{
			"reversed range": failure(preprocessing.MinMaxScaler{FeatureRange: [2]float64{1, 0}}.Fit(ctx, x)),
			"endless range":  failure(preprocessing.MinMaxScaler{FeatureRange: [2]float64{0, math.Inf(1)}}.Fit(ctx, x)),
			"unknown norm":   failure(preprocessing.Normalizer{Norm: "l3"}.Fit(ctx, x)),
			"tiny variance":  failure(preprocessing.StandardScaler{}.Fit(ctx, mat.NewDense(2, 1, []float64{0, 1e-200}))),
			"tiny range":     failure(preprocessing.MinMaxScaler{}.Fit(ctx, mat.NewDense(2, 1, []float64{0, 1e-320}))),
			"overflow":       failure(magnifier.Transform(ctx, reference.InPrecision(t, [][]float64{{1}}, true))),
			"row overflow":   magnifier.TransformRow32([]float32{0}, []float32{1}),
			"nothing":        failure(preprocessing.NewStandardScalerModel(nil, nil)),
			"zero scale":     failure(preprocessing.NewStandardScalerModel(nil, []float64{0})),
			"two lengths":    failure(preprocessing.NewStandardScalerModel([]float64{1, 2}, []float64{1})),
			"max under min":  failure(preprocessing.NewMinMaxScalerModel(preprocessing.MinMaxScaler{}, []float64{1}, []float64{0})),
			"no columns":     failure(preprocessing.NewNormalizerModel(preprocessing.Normalizer{}, 0)),
		} {
			if !errors.Is(err, data.ErrInvalidInput) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
}

func TestFaults(t *testing.T) {
	t.Run("StandardScaler", func(t *testing.T) { check.Faults(t, preprocessing.StandardScaler{}, 7, 5) })
	t.Run("MinMaxScaler", func(t *testing.T) { check.Faults(t, preprocessing.MinMaxScaler{}, 7, 5) })
	t.Run("Normalizer", func(t *testing.T) { check.Faults(t, preprocessing.Normalizer{}, 7, 5) })
}
