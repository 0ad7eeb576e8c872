package preprocessing_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

func TestRobustScalerReference(t *testing.T) {
	type model = *preprocessing.RobustScalerModel
	transformertest.Reference(t, "robust_scaler.json", func(t *testing.T, c reference.TableCase) transformertest.Settings[model] {
		p := struct {
			Centering bool       `json:"with_centering"`
			Scaling   bool       `json:"with_scaling"`
			Range     [2]float64 `json:"quantile_range"`
			Unit      bool       `json:"unit_variance"`
		}{Centering: true, Scaling: true}
		c.Decode(t, &p)
		return preprocessing.RobustScaler{NoCentering: !p.Centering, NoScaling: !p.Scaling, QuantileRange: p.Range, UnitVariance: p.Unit}
	}, func(m model) map[string]any { return map[string]any{"center": m.Center(), "scale": m.Scale()} })
}

func TestRobustScalerRefusesRanges(t *testing.T) {
	for _, s := range []preprocessing.RobustScaler{
		{QuantileRange: [2]float64{75, 25}}, {QuantileRange: [2]float64{-1, 50}}, {QuantileRange: [2]float64{0, 100}, UnitVariance: true},
	} {
		_, err := s.Fit(gputest.CPU(t), mat.NewDense(1, 1, nil))
		assert.ErrorContains(t, err, "QuantileRange", "%v", s)
	}
}

func TestScalersWithMissingValuesReference(t *testing.T) {
	type (
		standard = *preprocessing.StandardScalerModel
		minMax   = *preprocessing.MinMaxScalerModel
		maxAbs   = *preprocessing.MaxAbsScalerModel
	)
	transformertest.Reference(t, "standard_scaler_missing.json", func(t *testing.T, c reference.TableCase) transformertest.Settings[standard] {
		p := struct {
			WithMean bool `json:"with_mean"`
		}{true}
		c.Decode(t, &p)
		return preprocessing.StandardScaler{NoMean: !p.WithMean}
	}, func(m standard) map[string]any {
		return map[string]any{"mean": m.Mean(), "var": m.Var(), "scale": m.Scale()}
	})
	transformertest.Reference(t, "minmax_scaler_missing.json", func(t *testing.T, c reference.TableCase) transformertest.Settings[minMax] {
		var p struct {
			FeatureRange [2]float64 `json:"feature_range"`
			Clip         bool
		}
		c.Decode(t, &p)
		return preprocessing.MinMaxScaler(p)
	}, func(m minMax) map[string]any { return map[string]any{"data_min": m.DataMin(), "data_max": m.DataMax()} })
	transformertest.Reference(t, "maxabs_scaler_missing.json", func(*testing.T, reference.TableCase) transformertest.Settings[maxAbs] {
		return preprocessing.MaxAbsScaler{}
	}, func(m maxAbs) map[string]any { return map[string]any{"max_abs": m.MaxAbs()} })
}

type scaler interface {
	estimator.Model
	transformertest.Transformer
	InverseTransform(context.Context, mat.Matrix) (*data.Matrix, error)
	TransformRow(dst, x []float64) error
}

// eachScaler runs a test on each back end. fit returns a model that has been saved and loaded.
func eachScaler(t *testing.T, test func(ctx context.Context, t *testing.T, fit func(mat.Matrix) scaler)) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		t.Run("standard", func(t *testing.T) { test(ctx, t, fitter(ctx, t, preprocessing.StandardScaler{})) })
		t.Run("minmax", func(t *testing.T) { test(ctx, t, fitter(ctx, t, preprocessing.MinMaxScaler{})) })
		t.Run("robust", func(t *testing.T) { test(ctx, t, fitter(ctx, t, preprocessing.RobustScaler{})) })
	})
}

func fitter[M any](ctx context.Context, t *testing.T, s transformertest.Settings[*M]) func(mat.Matrix) scaler {
	return func(x mat.Matrix) scaler {
		m, err := s.Fit(ctx, x)
		require.NoError(t, err)
		encoded, err := any(m).(scaler).MarshalBinary()
		require.NoError(t, err)
		loaded := any(new(M)).(scaler)
		require.NoError(t, loaded.UnmarshalBinary(encoded))
		return loaded
	}
}

func oneColumn(t *testing.T, isFloat32 bool, values ...float64) *data.Matrix {
	x, err := data.NameColumns(reference.InPrecision(t, slices.Collect(slices.Chunk(values, 1)), isFloat32), "v")
	require.NoError(t, err)
	return x
}

func TestRoundingNoiseIsNotScaledUp(t *testing.T) {
	next32 := func(v float32) float64 { return float64(math.Nextafter32(v, 2*v)) }
	eachScaler(t, func(ctx context.Context, t *testing.T, fit func(mat.Matrix) scaler) {
		for _, c := range []struct {
			isFloat32    bool
			value, noisy float64
		}{
			{false, 0.3, math.Nextafter(0.3, 1)}, {false, -3e20, math.Nextafter(-3e20, 0)}, {false, 3e-200, math.Nextafter(3e-200, 1)},
			{false, 1 - 0x1p-50, 1 + 0x1p-50}, {true, 0.3, next32(0.3)}, {true, -1000.1, next32(-1000.1)},
		} {
			for _, rows := range [][]float64{{c.noisy, c.value, c.value}, {c.noisy, c.value, math.NaN(), c.noisy, c.value}} {
				got := transformertest.Transform(ctx, t, fit(oneColumn(t, c.isFloat32, rows...)), oneColumn(t, false, 1.5*c.value))
				approx.Slices(t, []float64{c.value / 2}, got, approx.Tolerance{Rel: 1e-6}, "%v", rows)
			}
		}
	})
}

func TestASmallSpreadAtALargeOffsetIsScaled(t *testing.T) {
	eachScaler(t, func(ctx context.Context, t *testing.T, fit func(mat.Matrix) scaler) {
		scaled := func(isFloat32 bool, offset, step float64) []float64 {
			x := oneColumn(t, isFloat32, offset, offset, offset+2*step, offset+2*step)
			return transformertest.Transform(ctx, t, fit(x), x)
		}
		want := scaled(false, 0, 1)
		for _, got := range [][]float64{
			scaled(false, 0x1p30, 0x1p-16), scaled(false, 0x1p52, 1), scaled(false, 0x1p-300, 0x1p-340), scaled(true, 0x1p23, 1), scaled(true, 1024, 0x1p-9),
		} {
			approx.Slices(t, want, got, approx.Tolerance{Abs: 1e-7})
		}
	})
}

func TestAMinMaxScalerFromElsewhereDoesNotScaleNoise(t *testing.T) {
	m, err := preprocessing.NewMinMaxScalerModel(preprocessing.MinMaxScaler{}, []float64{0.3}, []float64{math.Nextafter(0.3, 1)})
	require.NoError(t, err)
	assert.Equal(t, []float64{1}, m.Scale())
}

func TestNamesChangeNoBits(t *testing.T) {
	x := reference.InPrecision(t, transformertest.Rows(300, 2), false)
	named, err := data.NameColumns(x, "a", "b")
	require.NoError(t, err)
	eachScaler(t, func(ctx context.Context, t *testing.T, fit func(mat.Matrix) scaler) {
		assert.Equal(t, transformertest.Transform(ctx, t, fit(x), x), transformertest.Transform(ctx, t, fit(named), named))
	})
}

func TestMissingValuesSurviveTheInverse(t *testing.T) {
	nan := math.NaN()
	x, err := data.FromColumns(
		data.Column("age", []float64{20, nan, 50}), data.Column("paid", []bool{true, false, true}), data.Column("empty", []float64{nan, nan, nan}))
	require.NoError(t, err)
	eachScaler(t, func(ctx context.Context, t *testing.T, fit func(mat.Matrix) scaler) {
		m := fit(x)
		scaled, err := m.Transform(ctx, x)
		require.NoError(t, err)
		assert.Equal(t, data.Number, scaled.Schema()[1].Kind)
		restored, err := m.InverseTransform(ctx, scaled)
		require.NoError(t, err)
		reference.Table{
			{Name: "age", Values: []any{20.0, nil, 50.0}}, {Name: "paid", Values: []any{1.0, 0.0, 1.0}}, {Name: "empty", Values: []any{nil, nil, nil}},
		}.Check(t, restored)

		row := []float64{nan, 0, 7}
		require.NoError(t, m.TransformRow(row, row))
		reference.CheckCells(t, []any{nil, scaled.At(1, 1), 7.0}, row, "in place, with a value where the fit had none")
	})
}

func TestOnlyASchemaMakesNaNMissing(t *testing.T) {
	eachScaler(t, func(ctx context.Context, t *testing.T, fit func(mat.Matrix) scaler) {
		m := fit(mat.NewDense(2, 1, []float64{0, 1}))
		_, err := m.Transform(ctx, mat.NewDense(1, 1, []float64{math.NaN()}))
		assert.ErrorContains(t, err, "NaN at row 0")
		scaled, err := m.Transform(ctx, oneColumn(t, false, math.NaN()))
		require.NoError(t, err)
		reference.Table{{Name: "v", Values: []any{nil}}}.Check(t, scaled)
	})
}
