package naivebayes

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// ComplementNB is the settings of a form of [MultinomialNB] that learns each class's weights from the counts of all the others
// (Rennie et al., 2003), which suits classes of unequal sizes. As in scikit-learn, priors matter only if there is one class.
// The zero value is scikit-learn's default.
type ComplementNB struct {
	_ [0]func()
	// Alpha is added to every count: Laplace or Lidstone smoothing. Nil means 1.
	Alpha *float64
	// Alphas, if not empty, has an Alpha for each column. Alpha must then be nil.
	Alphas []float64
	// ClampAlpha raises an alpha below 1e-10 to that. It is the opposite of force_alpha.
	ClampAlpha bool
	// UniformPrior makes the classes equally likely beforehand, in place of their shares of the rows. It is the opposite of fit_prior.
	UniformPrior bool
	// ClassPrior, if not empty, is the prior probability of each class, in the order of the labels.
	ClassPrior []float64
	// Norm divides each class's weights by their sum.
	Norm bool
}

// ComplementNBModel is the result of [ComplementNB.Fit].
type ComplementNBModel struct {
	counts
	settings ComplementNB
}

// FeatureLogProb returns each column's weight, a row for each class: minus the logarithm of its probability in the other classes.
func (m *ComplementNBModel) FeatureLogProb() *mat.Dense { return query.OrZero(m).coefByClass() }

// FeatureAll returns the weighted total of each column.
func (m *ComplementNBModel) FeatureAll() []float64 {
	m = query.OrZero(m)
	all := make([]float64, m.cols)
	for k := range m.classes {
		floats.Add(all, m.row(m.featureCount, k))
	}
	return all
}

func (s *ComplementNB) shared() shared {
	return shared{&s.Alpha, &s.Alphas, &s.ClampAlpha, &s.UniformPrior, &s.ClassPrior}
}

func (m *ComplementNBModel) describe() estimator.Spec {
	spec := m.describeWith(m.settings.shared(), m.FeatureLogProb, m.derive, param.Param{Name: "norm", Field: &m.settings.Norm})
	spec.State = append(spec.State, estimator.Derived("feature_all", m.FeatureAll))
	return spec
}

// fit learns to predict the labels y, which may be any integers, from the rows of x. It takes
// [data.WithWeights], [data.WithClassNames], [data.WithProgress] and [data.WithCommunicator].
//
//gen:export Fit
func (m *ComplementNBModel) fit(ctx context.Context, p estimator.Problem, y []int) error {
	return m.fitAfter(ctx, p, y, new(ComplementNBModel))
}

func (m *ComplementNBModel) fitAfter(ctx context.Context, p estimator.Problem, y []int, previous *ComplementNBModel) error {
	if err := m.count(ctx, p, y, &previous.counts, ops.TermCount, 0); err != nil {
		return err
	}
	return m.derive()
}

func (m *ComplementNBModel) derive() error {
	if err := m.prepare(m.settings.shared()); err != nil {
		return err
	}
	alphas, all := m.settings.shared().smoothing(m.cols), m.FeatureAll()
	weights, err := m.perClass(func(k int, to, counted []float64) error {
		for col, count := range counted {
			// Alpha is added last, so that a tiny one is not lost beside a large count.
			if to[col] = all[col] - count + alphas[col]; to[col] == 0 {
				return needsAlpha("column %d has no counts outside %s", col, m.describeClass(k))
			}
		}
		return m.weigh(to)
	})
	m.likelihood = ops.Likelihood{Coef: m.byColumn(weights), Bias: make([]float64, len(m.classes))}
	if len(m.classes) == 1 {
		m.likelihood.Bias = m.classLogPrior
	}
	return err
}

// weigh replaces the smoothed counts of a class's complement by its weights.
func (m *ComplementNBModel) weigh(values []float64) error {
	total, scale := sum(values), -1.0
	if !valid.Finite(total) {
		return valid.ErrOverflow
	}
	if logShares(values, total); m.settings.Norm {
		scale = 1 / sum(values)
	}
	if !valid.Finite(scale) {
		return fmt.Errorf("%w: the weights of a single column cannot be normalised; leave out norm", data.ErrInvalidInput)
	}
	floats.Scale(scale, values)
	return nil
}
