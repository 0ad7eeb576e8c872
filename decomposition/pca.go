// Package decomposition finds the axes along which rows vary most, with the names, defaults and meanings
// of scikit-learn's sklearn.decomposition. Its solver is exact, and works in float64 whatever the input.
package decomposition

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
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
	if err := checkCount(p.NComponents, problem); err != nil {
		return transformer.Plan{}, err
	}
	weight := centred.Weight(problem.Weights, 0, problem.Rows)
	m.samples = problem.Weights.Unscale(weight)
	if !(m.samples > 1 && valid.Finite(m.samples)) {
		return transformer.Plan{}, fmt.Errorf("%w: a variance needs more than one row, or weights with a finite sum above 1, and these count as %v",
			data.ErrInvalidInput, m.samples)
	}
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
		degreesOfFreedom := weight - unitWeight(s.Weights)
		if err := m.setAxes(s, axes, degreesOfFreedom); err != nil {
			return err
		}
		// There are as many axes as if each row were repeated by its weight.
		others := min(max(m.samples, float64(s.rank()+1)), float64(s.Cols)) - float64(len(axes))
		m.mean, m.noiseVariance = s.mean.Values(), min(rest/degreesOfFreedom/max(others, 1), m.variance[m.count-1])
		m.prepare(p.Whiten)
		return nil
	}), nil
}
