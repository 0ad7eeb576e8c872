// Package decomposition finds the axes along which rows vary most, with the names, defaults and meanings
// of scikit-learn's sklearn.decomposition. Its solvers are not randomised, and converge in float64 whatever the input.
//
//   - [PCA] centres the columns first. [IncrementalPCA] does the same a batch of rows at a time.
//   - [TruncatedSVD] does not centre them, as is usual for TF-IDF (latent semantic analysis).
package decomposition

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// PCA is the settings of principal component analysis. The zero value is scikit-learn's default.
//
// A weight is the number of times that its row counts, so the weights must add up to more than 1.
type PCA struct {
	// NComponents is how many components to keep. Zero means the lesser of the rows and columns of X,
	// unless VarianceFraction is set.
	NComponents int
	// VarianceFraction, between 0 and 1, keeps the fewest components that explain more than this share of
	// the variance: scikit-learn's fractional n_components. NComponents must then be zero.
	VarianceFraction float64
	// Whiten scales each output of Transform to unit variance over the training rows.
	Whiten bool
}

func (m *PCAModel) plan(ctx context.Context, problem estimator.Problem) (transformer.Plan, error) {
	p := m.settings
	samples, err := samplesOf(problem)
	if err = cmp.Or(checkCount(p.NComponents, problem), err); err != nil {
		return transformer.Plan{}, err
	}
	m.samples = samples
	count := cmp.Or(p.NComponents, min(problem.Rows, problem.Cols))
	if p.VarianceFraction == 0 {
		m.settings.NComponents = count
	}
	return m.planFor(problem, count, func(x ops.Matrix) error {
		s := &solver{Problem: problem, ctx: ctx, x: x, centre: true, count: count, fraction: p.VarianceFraction}
		axes, rest, err := s.solve()
		if err != nil {
			return err
		}
		return m.setPrincipalAxes(s, axes, rest, p.Whiten)
	}), nil
}

// samplesOf returns the weight of the rows, which must be enough for a variance.
func samplesOf(p estimator.Problem) (float64, error) {
	samples := p.Weights.Unscale(centred.Weight(p.Weights, 0, p.Rows))
	if !(samples > 1 && valid.Finite(samples)) {
		return 0, fmt.Errorf("%w: a variance needs more than one row, or weights with a finite sum above 1, and these count as %v", data.ErrInvalidInput, samples)
	}
	return samples, nil
}

// setPrincipalAxes completes a model of centred rows from a solver's result. Until the rows count as more than one, every variance is zero.
func (m *projection) setPrincipalAxes(s *solver, axes []axis, rest float64, whiten bool) error {
	degreesOfFreedom := cmp.Or(max(s.weight-unitWeight(s.Weights), 0), math.Inf(1))
	if err := m.setAxes(s, axes, degreesOfFreedom); err != nil {
		return err
	}
	// There are as many axes as if each row were repeated by its weight.
	others := min(max(s.Weights.Unscale(s.weight), float64(s.rank()+1)), float64(s.Cols)) - float64(len(axes))
	m.mean, m.noiseVariance = s.mean.Values(), min(rest/degreesOfFreedom/max(others, 1), m.variance[m.count-1])
	m.prepare(whiten)
	return nil
}

// PCAModel is the result of [PCA.Fit]. It never changes, holds no device memory, and is safe for
// concurrent use. Its methods return copies.
type PCAModel struct {
	projection
	settings PCA
	samples  float64
}

// NewPCAModel returns a model that was fitted elsewhere, from scikit-learn's components_, mean_ and
// explained_variance_. The last may be nil unless the settings whiten. Its other attributes are nil or zero.
func NewPCAModel(settings PCA, components mat.Matrix, mean, explainedVariance []float64) (*PCAModel, error) {
	m := &PCAModel{settings: settings}
	m.mean, m.variance = slices.Clone(mean), slices.Clone(explainedVariance)
	return estimator.New(m, m.setComponents(components))
}

func (m *PCAModel) describe() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Task: estimator.Projection, Supports: estimator.OfRowSums, Accepts: query.Sparse,
		Params: param.List{
			{Name: "n_components", Field: &s.NComponents, Range: param.Positive, Also: param.OrNull()},
			{Name: "variance_fraction", Command: "n_components", Field: &s.VarianceFraction, Range: param.Range{Max: 1, OpenMin: true, OpenMax: true}},
			{Name: "whiten", Field: &s.Whiten},
			param.IgnoredChoice("svd_solver", "auto", "full", "covariance_eigh", "arpack", "randomized"),
			param.IgnoredNumber("tol"), param.IgnoredNumber("n_oversamples"), param.IgnoredChoice("power_iteration_normalizer", "auto", "QR", "LU", "none"),
			param.IgnoredNumber("iterated_power").OrUnset("auto"), param.IgnoredFlag("copy"), param.IgnoredSeed(),
		},
		State: append(m.state(), estimator.Vector("mean", &m.mean), estimator.Derived("n_components", m.NComponents),
			estimator.Scalar("n_samples", &m.samples), estimator.Scalar("noise_variance", &m.noiseVariance)),
		Resolve: func(context.Context, int) error {
			if s.VarianceFraction > 0 && s.NComponents != 0 {
				return &data.SettingError{Field: "NComponents", Value: s.NComponents, Want: "zero when VarianceFraction is set"}
			}
			return nil
		},
		Restore: m.restore,
	}
}

// restore checks and completes a model that did not come from a fit.
func (m *PCAModel) restore() error {
	if m.settings.VarianceFraction == 0 {
		m.settings.NComponents = cmp.Or(m.settings.NComponents, m.count)
	}
	err := cmp.Or(m.check(), estimator.CheckVector("mean", m.mean, m.cols, estimator.Unbounded))
	switch {
	case err != nil:
		return err
	case m.settings.NComponents != 0 && m.settings.NComponents != m.count:
		return &data.ShapeError{What: "number of components", Got: m.count, Want: m.settings.NComponents}
	case m.settings.Whiten && m.variance == nil:
		return &data.SettingError{Field: "Whiten", Value: true, Want: "false without the explained variance"}
	case m.samples < 0 || m.noiseVariance < 0:
		return fmt.Errorf("it has %v samples and a noise variance of %v", m.samples, m.noiseVariance)
	}
	m.prepare(m.settings.Whiten)
	return nil
}

// Mean returns the mean of the training rows.
func (m *PCAModel) Mean() []float64 { return slices.Clone(query.OrZero(m).mean) }

// NSamples returns the number of training rows, or the sum of their weights, over all ranks. It is 0 for a
// model from [NewPCAModel].
func (m *PCAModel) NSamples() float64 { return query.OrZero(m).samples }

// NoiseVariance returns the mean variance along the components that were not kept, or zero if all were.
func (m *PCAModel) NoiseVariance() float64 { return query.OrZero(m).noiseVariance }
