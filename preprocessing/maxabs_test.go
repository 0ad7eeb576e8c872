package preprocessing_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/transformertest"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

// The expected values are those of scikit-learn 1.9.1.
func TestMaxAbsScalerReference(t *testing.T) {
	train := mat.NewDense(3, 4, []float64{1, -8, 0, 3e-3, -4, 2, 0, 1e-3, 2.5, 7, 0, 2e-3})
	test, roundOff := mat.NewDense(1, 4, []float64{6, -2, 5, -9e-3}), approx.Tolerance{Rel: 1e-15}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for clip, want := range map[bool][]float64{false: {1.5, -0.25, 5, -2.9999999999999996}, true: {1, -0.25, 1, -1}} {
			m, err := preprocessing.MaxAbsScaler{Clip: clip}.Fit(ctx, train)
			require.NoError(t, err)
			approx.Slices(t, []float64{4, 8, 0, 3e-3}, m.MaxAbs(), approx.Tolerance{})
			approx.Slices(t, []float64{4, 8, 1, 3e-3}, m.Scale(), approx.Tolerance{})
			approx.Equal(t, 3, m.NSamplesSeen(), approx.Tolerance{})
			approx.Slices(t, want, transformertest.Transform(ctx, t, m, test), roundOff, "clip %v", clip)

			given, err := preprocessing.NewMaxAbsScalerModel(m.Settings(), m.MaxAbs())
			require.NoError(t, err)
			approx.Slices(t, want, transformertest.Transform(ctx, t, given, test), roundOff, "from attributes, clip %v", clip)
		}

		wine := reference.Dataset(t, "wine_X.npy")
		m, scaled, err := preprocessing.MaxAbsScaler{}.FitTransform(ctx, wine)
		require.NoError(t, err)
		approx.Slices(t, []float64{14.83, 5.8, 3.23, 30, 162, 3.88, 5.08, 0.66, 3.58, 13, 1.71, 4, 1680}, m.MaxAbs(), approx.Tolerance{})
		restored, err := m.InverseTransform(ctx, scaled)
		require.NoError(t, err)
		approx.Slices(t, reference.Elements(wine), reference.Elements(restored), roundOff)
	})
}

func TestMaxAbsScalerOnOtherShapes(t *testing.T) {
	transformertest.Run(t, preprocessing.MaxAbsScaler{Clip: true}, 3, 7)
}

func TestMaxAbsScalerRefusesImpossibleAttributes(t *testing.T) {
	for cause, maxAbs := range map[string][]float64{"empty": nil, "maxAbs[1] is -2": {1, -2}, "maxAbs[0] is NaN": {math.NaN()}, "overflows": {1e-320}} {
		_, err := preprocessing.NewMaxAbsScalerModel(preprocessing.MaxAbsScaler{}, maxAbs)
		require.ErrorIs(t, err, data.ErrInvalidInput, cause)
		require.ErrorContains(t, err, cause)
	}
}
