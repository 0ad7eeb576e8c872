package preprocessing

import (
	"cmp"
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// MaxAbsScaler is the settings for dividing each column by its greatest magnitude, which keeps zeros and signs.
// Rows of no weight are left out of the fit. The zero value is scikit-learn's default.
type MaxAbsScaler struct {
	_ [0]func()
	// Clip holds the results of Transform within -1 and 1.
	Clip bool
}

// MaxAbsScalerModel is the result of [MaxAbsScaler.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type MaxAbsScalerModel struct {
	scaling
	settings      MaxAbsScaler
	maxAbs, scale []float64
}

// NewMaxAbsScalerModel returns a model that was fitted elsewhere, from scikit-learn's max_abs_.
func NewMaxAbsScalerModel(settings MaxAbsScaler, maxAbs []float64) (*MaxAbsScalerModel, error) {
	return estimator.New(&MaxAbsScalerModel{settings: settings, maxAbs: slices.Clone(maxAbs)}, nil)
}

func (m *MaxAbsScalerModel) describe() estimator.Spec {
	return estimator.Spec{
		Task: estimator.Scaling, Supports: estimator.OfRowSums, Accepts: query.Missing | query.Sparse,
		Params: param.List{{Name: "clip", Field: &m.settings.Clip}, param.IgnoredFlag("copy")},
		State: []estimator.Attribute{
			estimator.Vector("max_abs", &m.maxAbs), estimator.Derived("scale", m.Scale), estimator.Scalar("n_samples_seen", &m.samples),
		},
		Restore: m.finish,
	}
}

func (m *MaxAbsScalerModel) plan(ctx context.Context, p estimator.Problem) (transformer.Plan, error) {
	return m.planAfter(ctx, nil, p)
}

func (m *MaxAbsScalerModel) planAfter(_ context.Context, previous *MaxAbsScalerModel, p estimator.Problem) (transformer.Plan, error) {
	return m.planScaling(p, previous.NSamplesSeen(), func(x scalerFit) error {
		r, err := x.extremes()
		if err != nil {
			return err
		}
		m.maxAbs = ops.OrZeros(previous.MaxAbs(), p.Cols)
		for col, earlier := range m.maxAbs {
			m.maxAbs[col] = max(earlier, -r.least[col], r.greatest[col])
		}
		return m.finish()
	}), nil
}

func (m *MaxAbsScalerModel) finish() error {
	if m.cols = len(m.maxAbs); m.cols == 0 {
		return data.ErrEmpty
	}
	m.scale = hostmemory.Make[float64](m.cols)
	for col, v := range m.maxAbs {
		m.scale[col] = cmp.Or(v, 1)
	}
	err := cmp.Or(estimator.CheckVector("maxAbs", m.maxAbs, m.cols, 0), m.prepare(hostmemory.Make[float64](m.cols), m.scale, 0, 1))
	if m.settings.Clip {
		m.forward.Low, m.forward.High = -1, 1
	}
	return err
}

// MaxAbs returns the greatest magnitude in each column.
func (m *MaxAbsScalerModel) MaxAbs() []float64 { return slices.Clone(query.OrZero(m).maxAbs) }

// Scale returns what each column is divided by: its MaxAbs, or 1 if it is all zeros.
func (m *MaxAbsScalerModel) Scale() []float64 { return slices.Clone(query.OrZero(m).scale) }
