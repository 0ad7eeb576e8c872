package preprocessing

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// StandardScaler is the settings for giving each column a mean of zero and a variance of one.
// The zero value is scikit-learn's default.
type StandardScaler struct {
	// NoMean leaves the mean in: scikit-learn's with_mean=False.
	NoMean bool
	// NoStd leaves the variance as it is: scikit-learn's with_std=False.
	NoStd bool
}

// StandardScalerModel is the result of [StandardScaler.Fit]. It never changes, holds no device memory, and
// is safe for concurrent use. Its methods return copies.
type StandardScalerModel struct {
	scaling
	settings              StandardScaler
	mean, variance, scale []float64
}

// NewStandardScalerModel returns a model that was fitted elsewhere, from scikit-learn's mean_ and scale_.
// A nil mean is NoMean, and a nil scale is NoStd. Its other attributes are nil or zero.
func NewStandardScalerModel(mean, scale []float64) (*StandardScalerModel, error) {
	return estimator.New(&StandardScalerModel{settings: StandardScaler{mean == nil, scale == nil}, mean: slices.Clone(mean), scale: slices.Clone(scale)}, nil)
}

func (m *StandardScalerModel) describe() estimator.Spec {
	return estimator.Spec{
		Task: estimator.Scaling, Supports: estimator.OfRowSums,
		Params: param.List{
			{Name: "with_mean", Field: &m.settings.NoMean, Inverted: true},
			{Name: "with_std", Field: &m.settings.NoStd, Inverted: true},
			param.IgnoredFlag("copy"),
		},
		State: []estimator.Attribute{
			estimator.Vector("mean", &m.mean), estimator.Vector("var", &m.variance), estimator.Vector("scale", &m.scale),
			estimator.Scalar("n_samples_seen", &m.samples),
		},
		Restore: m.finish,
	}
}

func (m *StandardScalerModel) plan(_ context.Context, p estimator.Problem) (transformer.Plan, error) {
	return onePass(p, func(x ops.Matrix) error {
		columns, err := centred.ColumnsOf(x, p.Rows, p.Weights)
		if err != nil {
			return err
		}
		m.mean, m.samples = columns.Values(), p.Weights.Unscale(columns.Weight)
		if !m.settings.NoStd {
			if columns.Underflow != nil {
				return columns.Underflow
			}
			m.variance, m.scale = columns.Variance, make([]float64, p.Cols)
			for col, variance := range m.variance {
				m.scale[col] = cmp.Or(math.Sqrt(variance), 1)
			}
		}
		return m.finish()
	}, m.rescale), nil
}

func (m *StandardScalerModel) finish() error {
	m.cols = cmp.Or(len(m.mean), len(m.scale))
	err := cmp.Or(
		estimator.CheckOptional("mean", m.mean, m.cols, estimator.Unbounded),
		estimator.CheckOptional("variance", m.variance, m.cols, 0),
		estimator.CheckOptional("scale", m.scale, m.cols, math.SmallestNonzeroFloat64),
	)
	switch {
	case m.cols == 0:
		return data.ErrEmpty
	case err != nil:
		return err
	case m.mean == nil && !m.settings.NoMean || (m.scale == nil) != m.settings.NoStd:
		return errors.New("its attributes do not fit its settings")
	}
	origin, widths := m.mean, m.scale
	if m.settings.NoMean {
		origin = make([]float64, m.cols)
	}
	if m.settings.NoStd {
		widths = slices.Repeat([]float64{1}, m.cols)
	}
	return m.prepare(origin, widths, 0, 1)
}

// Mean returns the mean of each column, even with NoMean.
func (m *StandardScalerModel) Mean() []float64 { return slices.Clone(query.OrZero(m).mean) }

// Var returns the population variance of each column, whose divisor is NSamplesSeen. It is nil with NoStd.
func (m *StandardScalerModel) Var() []float64 { return slices.Clone(query.OrZero(m).variance) }

// Scale returns what each column is divided by: its standard deviation, or 1 if it is constant. It is nil with NoStd.
func (m *StandardScalerModel) Scale() []float64 { return slices.Clone(query.OrZero(m).scale) }
