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
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// StandardScaler is the settings for giving each column a mean of zero and a variance of one.
// The zero value is scikit-learn's default.
type StandardScaler struct {
	// NoMean leaves the mean in: scikit-learn's with_mean=False. Sparse rows then stay sparse.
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
	// What else PartialFit needs. They are nil in a model that was fitted elsewhere, or before there was a PartialFit.
	meanResidual []float64
	ranges       ranges
}

// NewStandardScalerModel returns a model that was fitted elsewhere, from scikit-learn's mean_ and scale_.
// A nil mean is NoMean, and a nil scale is NoStd. Its other attributes are nil or zero.
func NewStandardScalerModel(mean, scale []float64) (*StandardScalerModel, error) {
	return estimator.New(&StandardScalerModel{settings: StandardScaler{mean == nil, scale == nil}, mean: slices.Clone(mean), scale: slices.Clone(scale)}, nil)
}

func (m *StandardScalerModel) describe() estimator.Spec {
	return estimator.Spec{
		Task: estimator.Scaling, Supports: estimator.OfRowSums, Accepts: query.Missing | query.Sparse,
		Params: param.List{
			{Name: "with_mean", Field: &m.settings.NoMean, Inverted: true},
			{Name: "with_std", Field: &m.settings.NoStd, Inverted: true},
			param.IgnoredFlag("copy"),
		},
		State: []estimator.Attribute{
			estimator.Vector("mean", &m.mean), estimator.Vector("var", &m.variance), estimator.Vector("scale", &m.scale),
			estimator.Scalar("n_samples_seen", &m.samples),
			estimator.Stored(modelfile.Bind("mean_residual", &m.meanResidual), modelfile.Bind("data_min", &m.ranges.least),
				modelfile.Bind("data_max", &m.ranges.greatest), modelfile.Bind("column_weights", &m.ranges.weights)),
		},
		Restore: m.finish,
	}
}

func (m *StandardScalerModel) plan(ctx context.Context, p estimator.Problem) (transformer.Plan, error) {
	return m.planAfter(ctx, nil, p)
}

func (m *StandardScalerModel) planAfter(_ context.Context, previous *StandardScalerModel, p estimator.Problem) (transformer.Plan, error) {
	switch {
	case previous == nil:
	case previous.meanResidual == nil:
		return transformer.Plan{}, errCannotContinue("each column's range and count")
	case previous.settings.NoStd && !m.settings.NoStd:
		return transformer.Plan{}, &data.SettingError{Field: "NoStd", Value: false, Want: "true, since the previous model has no variances"}
	}
	m.fillsZeros = !m.settings.NoMean
	return m.planScaling(p, previous.NSamplesSeen(), func(x scalerFit) error {
		all, seen, err := x.moments()
		if err != nil {
			return err
		}
		if previous != nil {
			earlier := centred.Running{
				Weights: previous.ranges.weights, Mean: previous.mean, Residual: previous.meanResidual, Variance: ops.OrZeros(previous.variance, p.Cols),
			}
			if all, seen = earlier.Plus(all), previous.ranges.plus(seen); !m.settings.NoStd && !valid.Finite(all.Variance...) {
				return valid.ErrOverflow
			}
		}
		m.mean, m.meanResidual, m.variance, m.ranges, m.scale = all.Mean, all.Residual, all.Variance, seen, hostmemory.Make[float64](p.Cols)
		for col, variance := range m.variance {
			if m.scale[col] = 1; m.settings.NoStd || seen.isConstant(col, p.Float32) {
				continue
			}
			if err := centred.CheckSquares("X", col, variance, seen.greatest[col]-seen.least[col]); err != nil {
				return err
			}
			m.scale[col] = math.Sqrt(variance)
		}
		if m.settings.NoStd {
			m.variance, m.scale = nil, nil
		}
		return m.finish()
	}), nil
}

func (m *StandardScalerModel) finish() error {
	m.cols = cmp.Or(len(m.mean), len(m.scale))
	err := cmp.Or(
		estimator.CheckOptional("mean", m.mean, m.cols, estimator.Unbounded),
		estimator.CheckOptional("variance", m.variance, m.cols, 0),
		estimator.CheckOptional("scale", m.scale, m.cols, math.SmallestNonzeroFloat64),
	)
	if err == nil && m.meanResidual != nil {
		err = cmp.Or(
			estimator.CheckVector("mean", m.mean, m.cols, estimator.Unbounded),
			estimator.CheckVector("variance", m.variance, len(m.scale), 0),
			estimator.CheckVector("mean_residual", m.meanResidual, m.cols, estimator.Unbounded),
			estimator.CheckVector("data_min", m.ranges.least, m.cols, estimator.Unbounded),
			estimator.CheckVector("data_max", m.ranges.greatest, m.cols, estimator.Unbounded),
			estimator.CheckVector("column_weights", m.ranges.weights, m.cols, 0),
		)
	}
	switch {
	case m.cols == 0:
		return data.ErrEmpty
	case err != nil:
		return err
	case m.mean == nil && !m.settings.NoMean || (m.scale == nil) != m.settings.NoStd:
		return errors.New("its attributes do not fit its settings")
	}
	return m.prepareCentred(m.mean, m.scale, m.settings.NoMean)
}

// Mean returns the mean of each column, even with NoMean.
func (m *StandardScalerModel) Mean() []float64 { return slices.Clone(query.OrZero(m).mean) }

// Var returns the population variance of each column, whose divisor is NSamplesSeen. It is nil with NoStd.
func (m *StandardScalerModel) Var() []float64 { return slices.Clone(query.OrZero(m).variance) }

// Scale returns what each column is divided by: its standard deviation, or 1 if it is constant up to rounding.
// It is nil with NoStd.
func (m *StandardScalerModel) Scale() []float64 { return slices.Clone(query.OrZero(m).scale) }
