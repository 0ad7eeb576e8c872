package decomposition

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// TruncatedSVD is the settings of a truncated singular value decomposition: [PCA] without centring.
// The zero value is scikit-learn's default.
//
// A weight is the number of times that its row counts.
type TruncatedSVD struct {
	// NComponents is how many components to keep. Zero means 2.
	NComponents int
}

// TruncatedSVDModel is the result of [TruncatedSVD.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type TruncatedSVDModel struct {
	projection
	settings TruncatedSVD
}

// NewTruncatedSVDModel returns a model that was fitted elsewhere, from scikit-learn's components_.
// Its other attributes are nil.
func NewTruncatedSVDModel(components mat.Matrix) (*TruncatedSVDModel, error) {
	m := new(TruncatedSVDModel)
	err := m.setComponents(components)
	m.settings.NComponents = m.count
	return estimator.New(m, err)
}

func (m *TruncatedSVDModel) describe() estimator.Spec {
	return estimator.Spec{
		Task: estimator.Projection, Supports: estimator.OfRowSums, Accepts: query.Sparse,
		Params: param.List{
			{Name: "n_components", Field: &m.settings.NComponents, Default: 2, Range: param.Positive},
			param.IgnoredChoice("algorithm", "arpack", "randomized"),
			{Name: "n_iter", Field: new(int), Range: param.NotNegative, Role: param.Ignored},
			param.IgnoredNumber("tol"), param.IgnoredNumber("n_oversamples"), param.IgnoredChoice("power_iteration_normalizer", "auto", "QR", "LU", "none"),
			param.IgnoredSeed(),
		},
		State:   m.state(),
		Restore: m.restore,
	}
}

func (m *TruncatedSVDModel) plan(ctx context.Context, problem estimator.Problem) (transformer.Plan, error) {
	count := m.settings.NComponents
	return m.planFor(problem, count, func(x ops.Matrix) error {
		s := &solver{Problem: problem, ctx: ctx, x: x, count: count}
		axes, _, err := s.solve()
		if err == nil {
			err = m.setAxes(s, axes, s.weight)
		}
		m.prepare(false)
		return err
	}), checkCount(count, problem)
}

// restore checks and completes a model that did not come from a fit.
func (m *TruncatedSVDModel) restore() error {
	if m.count != m.settings.NComponents {
		return &data.ShapeError{What: "number of components", Got: m.count, Want: m.settings.NComponents}
	}
	if err := m.check(); err != nil {
		return err
	}
	m.prepare(false)
	return nil
}
