package preprocessing

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
)

// refusesImpossibleStates saves a model after each change, which gives a file with a sound checksum, and loads it.
func refusesImpossibleStates[M any](t *testing.T, fit func(context.Context, mat.Matrix, ...data.FitOption) (*M, error), x mat.Matrix, changes ...func(*M)) {
	for i, change := range changes {
		m, err := fit(t.Context(), x)
		require.NoError(t, err)
		change(m)
		encoded, err := any(m).(estimator.Model).MarshalBinary()
		require.NoError(t, err)
		assert.ErrorIs(t, any(new(M)).(estimator.Model).UnmarshalBinary(encoded), modelfile.ErrDamaged, "change %d of %T", i, m)
	}
}

func TestImpossibleStatesAreNotLoaded(t *testing.T) {
	type (
		imputer    = SimpleImputerModel
		robust     = RobustScalerModel
		polynomial = PolynomialFeaturesModel
	)
	numbers := mat.NewDense(2, 2, []float64{1, 2, 3, 5})
	table, err := data.FromColumns(data.Column("age", []int{1, 2}), data.Column("city", []string{"Oslo", "Lima"}))
	require.NoError(t, err)
	refusesImpossibleStates(t, SimpleImputer{Strategy: ImputeMostFrequent}.Fit, table,
		func(m *imputer) { m.statistics = m.statistics[:1] }, func(m *imputer) { m.statistics[0] = math.Inf(1) },
		func(m *imputer) { m.statistics[1] = 2 }, func(m *imputer) { m.statistics[1] = 0.5 },
		func(m *imputer) { m.statistics = []float64{math.NaN(), math.NaN()} },
		func(m *imputer) { m.indicated = []int{2} }, func(m *imputer) { m.indicated = []int{1, 1} },
		func(m *imputer) { m.cols, m.names = 1<<40, nil }, func(m *imputer) { m.cols = -1 })
	refusesImpossibleStates(t, RobustScaler{}.Fit, numbers,
		func(m *robust) { m.center = nil }, func(m *robust) { m.scale = nil }, func(m *robust) { m.scale = m.scale[:1] },
		func(m *robust) { m.scale[0] = 0 }, func(m *robust) { m.center[1] = math.NaN() }, func(m *robust) { m.center, m.scale, m.settings.NoScaling = nil, nil, true })
	refusesImpossibleStates(t, PolynomialFeatures{}.Fit, numbers,
		func(m *polynomial) { m.cols = 1 << 40 }, func(m *polynomial) { m.cols = -1 }, func(m *polynomial) { m.settings.Degree = nil },
		func(m *polynomial) { m.settings.Degree = new(1000) })
	refusesImpossibleStates(t, MinMaxScaler{}.Fit, numbers, func(m *MinMaxScalerModel) { m.noise = []int{2} }, func(m *MinMaxScalerModel) { m.weights = m.weights[:1] })
	refusesImpossibleStates(t, StandardScaler{NoMean: true}.Fit, numbers, func(m *StandardScalerModel) { m.mean = nil },
		func(m *StandardScalerModel) { m.ranges.least = nil }, func(m *StandardScalerModel) { m.variance = nil }, func(m *StandardScalerModel) { m.ranges.weights[0] = -1 })
}

// Earlier releases did not save the weight of each column's values.
func TestAnOldMinMaxScalerOfATableIsContinuedOnlyIfItsZerosWereValues(t *testing.T) {
	table, err := data.FromColumns(data.Column("a", []float64{2, 3}), data.Column("b", []float64{math.NaN(), math.NaN()}))
	require.NoError(t, err)
	m, err := MinMaxScaler{}.Fit(t.Context(), table)
	require.NoError(t, err)
	m.weights = nil
	_, err = MinMaxScaler{}.PartialFit(t.Context(), m, table)
	require.ErrorContains(t, err, "whether column 1 held zeros or only missing values")
	m.greatest[1] = 1
	m, err = MinMaxScaler{}.PartialFit(t.Context(), m, mat.NewDense(1, 2, []float64{1, 5}))
	require.NoError(t, err)
	assert.Equal(t, []float64{1, 0, 3, 5}, append(m.DataMin(), m.DataMax()...))
}
