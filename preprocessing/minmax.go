package preprocessing

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
)

// MinMaxScaler is the settings for mapping each column onto one range. The zero value is scikit-learn's default.
//
// Rows of no weight are left out of the fit.
type MinMaxScaler struct {
	// FeatureRange is where a column's least and greatest values go. Zeros mean 0 and 1.
	FeatureRange [2]float64
	// Clip holds the results of Transform within FeatureRange.
	Clip bool
}

// MinMaxScalerModel is the result of [MinMaxScaler.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type MinMaxScalerModel struct {
	scaling
	settings        MinMaxScaler
	least, greatest []float64
}

// NewMinMaxScalerModel returns a model that was fitted elsewhere, from scikit-learn's data_min_ and data_max_.
func NewMinMaxScalerModel(settings MinMaxScaler, dataMin, dataMax []float64) (*MinMaxScalerModel, error) {
	return estimator.New(&MinMaxScalerModel{settings: settings, least: slices.Clone(dataMin), greatest: slices.Clone(dataMax)}, nil)
}

func (m *MinMaxScalerModel) describe() estimator.Spec {
	return estimator.Spec{
		Task: estimator.Scaling, Supports: estimator.OfRowSums,
		Params: param.List{
			{Name: "feature_range", Field: &m.settings.FeatureRange, Default: [2]float64{0, 1}},
			{Name: "clip", Field: &m.settings.Clip},
			param.IgnoredFlag("copy"),
		},
		State: []estimator.Attribute{
			estimator.Vector("data_min", &m.least), estimator.Vector("data_max", &m.greatest),
			estimator.Derived("data_range", m.DataRange), estimator.Derived("min", m.Min), estimator.Derived("scale", m.Scale),
			estimator.Scalar("n_samples_seen", &m.samples),
		},
		Restore: m.finish,
	}
}

func (m *MinMaxScalerModel) plan(_ context.Context, p estimator.Problem) (transformer.Plan, error) {
	return m.planExtremes(p, func(least, greatest []float64) error {
		m.least, m.greatest = least, greatest
		return m.finish()
	}), nil
}

func (m *MinMaxScalerModel) finish() error {
	if m.cols = len(m.least); m.cols == 0 {
		return data.ErrEmpty
	}
	if err := cmp.Or(
		estimator.CheckVector("dataMin", m.least, m.cols, estimator.Unbounded),
		estimator.CheckVector("dataMax", m.greatest, m.cols, estimator.Unbounded),
	); err != nil {
		return err
	}
	widths, low, high := m.DataRange(), m.settings.FeatureRange[0], m.settings.FeatureRange[1]
	if err := estimator.CheckVector("(dataMax - dataMin)", widths, m.cols, 0); err != nil {
		return err
	}
	for col, width := range widths {
		widths[col] = cmp.Or(width, 1)
	}
	err := m.prepare(m.least, widths, low, high-low)
	if m.settings.Clip {
		m.forward.Low, m.forward.High = low, high
	}
	return err
}

// DataMin returns the least value of each column.
func (m *MinMaxScalerModel) DataMin() []float64 { return slices.Clone(query.OrZero(m).least) }

// DataMax returns the greatest value of each column.
func (m *MinMaxScalerModel) DataMax() []float64 { return slices.Clone(query.OrZero(m).greatest) }

// DataRange returns DataMax minus DataMin.
func (m *MinMaxScalerModel) DataRange() []float64 {
	m = query.OrZero(m)
	return floats.SubTo(make([]float64, m.cols), m.greatest, m.least)
}

// Scale returns what each column is multiplied by. A constant column counts as having a range of 1.
func (m *MinMaxScalerModel) Scale() []float64 { return slices.Clone(query.OrZero(m).forward.Scale) }

// Min returns what zero maps to in each column, without clipping.
func (m *MinMaxScalerModel) Min() []float64 {
	m = query.OrZero(m)
	images := make([]float64, m.cols)
	for col, least := range m.least {
		images[col] = math.FMA(-least, m.forward.Scale[col], m.forward.Offset[col])
	}
	return images
}
