package preprocessing

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/tabular"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// RobustScaler is the settings for subtracting each column's median, and dividing by its interquartile range. Outliers move
// neither. The zero value is scikit-learn's default.
type RobustScaler struct {
	_ [0]func()
	// NoCentering leaves the median in: scikit-learn's with_centering=False. Sparse rows then stay sparse.
	NoCentering bool
	// NoScaling leaves the spread as it is: scikit-learn's with_scaling=False.
	NoScaling bool
	// QuantileRange is the percentiles whose difference is a column's spread. Zeros mean 25 and 75.
	QuantileRange [2]float64
	// UnitVariance scales so that a normally distributed column gets a variance of one.
	UnitVariance bool
}

// RobustScalerModel is the result of [RobustScaler.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type RobustScalerModel struct {
	scaling
	settings      RobustScaler
	center, scale []float64
}

func (m *RobustScalerModel) describe() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Task: estimator.Scaling, Supports: estimator.OfRowSums &^ estimator.Weights, Accepts: query.Missing | query.Sparse,
		Params: param.List{
			{Name: "with_centering", Field: &s.NoCentering, Inverted: true},
			{Name: "with_scaling", Field: &s.NoScaling, Inverted: true},
			{Name: "quantile_range", Field: &s.QuantileRange, Default: [2]float64{25, 75}},
			{Name: "unit_variance", Field: &s.UnitVariance},
			param.IgnoredFlag("copy"),
		},
		State: []estimator.Attribute{
			estimator.Vector("center", &m.center), estimator.Vector("scale", &m.scale), estimator.Scalar("n_samples_seen", &m.samples),
		},
		Resolve: func(context.Context, int) error {
			switch low, high := s.QuantileRange[0], s.QuantileRange[1]; {
			case low < 0 || high > 100:
				return &data.SettingError{Field: "QuantileRange", Value: s.QuantileRange, Want: "percentiles, from 0 to 100"}
			case s.UnitVariance && !s.NoScaling && (low == 0 || high == 100):
				return &data.SettingError{Field: "QuantileRange", Value: s.QuantileRange, Want: "above 0 and below 100 for a unit variance"}
			}
			return nil
		},
		Restore: m.finish,
	}
}

func (m *RobustScalerModel) plan(_ context.Context, p estimator.Problem) (transformer.Plan, error) {
	low, high, normalSpread := m.settings.QuantileRange[0]/100, m.settings.QuantileRange[1]/100, 1.0
	if m.settings.UnitVariance {
		normalSpread = mathext.NormalQuantile(high) - mathext.NormalQuantile(low)
	}
	m.fillsZeros = !m.settings.NoCentering
	plan := m.planScaling(p, 0, func(x scalerFit) error {
		if !x.allowed {
			if err := checkComplete(x.Matrix); err != nil {
				return err
			}
		}
		quantiles, err := tabular.Quantiles(x.Table, tabular.Columns(p.Cols), low, 0.5, high)
		if err != nil {
			return err
		}
		m.center, m.scale = hostmemory.Make[float64](p.Cols), hostmemory.Make[float64](p.Cols)
		for col, q := range quantiles {
			if math.IsNaN(q[1]) { // a column with no values counts as zeros
				clear(q)
			}
			if m.center[col], m.scale[col] = q[1], (q[2]-q[0])/normalSpread; tabular.IsConstant(q[0], q[2], p.Float32) {
				m.scale[col] = 1 / normalSpread
			}
		}
		if m.settings.NoScaling {
			m.scale = nil
		}
		return m.finish()
	})
	plan.Work = plan.Work.Times(4 * quantilePasses) // those of ops.Table each cost about four of onePass
	return plan, nil
}

func (m *RobustScalerModel) finish() error {
	m.cols = len(m.center)
	err := cmp.Or(
		estimator.CheckVector("center", m.center, m.cols, estimator.Unbounded),
		estimator.CheckOptional("scale", m.scale, m.cols, math.SmallestNonzeroFloat64),
	)
	switch {
	case err != nil:
		return err
	case (m.scale == nil) != m.settings.NoScaling:
		return errors.New("its attributes do not fit its settings")
	}
	return m.prepareCentred(m.center, m.scale, m.settings.NoCentering)
}

// Center returns the median of each column, even with NoCentering.
func (m *RobustScalerModel) Center() []float64 { return slices.Clone(query.OrZero(m).center) }

// Scale returns what each column is divided by. A spread of zero counts as 1. It is nil with NoScaling.
func (m *RobustScalerModel) Scale() []float64 { return slices.Clone(query.OrZero(m).scale) }
