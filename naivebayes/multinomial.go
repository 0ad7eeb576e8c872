package naivebayes

import (
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// MultinomialNB is the settings of naive Bayes for counts of terms, or for their TF-IDF. The training values must not be negative.
// The zero value is scikit-learn's default.
type MultinomialNB struct {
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
}

// MultinomialNBModel is the result of [MultinomialNB.Fit].
type MultinomialNBModel struct {
	counts
	settings MultinomialNB
}

// FeatureLogProb returns the logarithm of each column's probability, a row for each class.
func (m *MultinomialNBModel) FeatureLogProb() *mat.Dense { return query.OrZero(m).coefByClass() }

func (s *MultinomialNB) shared() shared {
	return shared{&s.Alpha, &s.Alphas, &s.ClampAlpha, &s.UniformPrior, &s.ClassPrior}
}

func (m *MultinomialNBModel) describe() estimator.Spec {
	return m.describeWith(m.settings.shared(), m.FeatureLogProb, m.derive)
}

// fit learns to predict the labels y, which may be any integers, from the rows of x. It takes
// [data.WithWeights], [data.WithClassNames], [data.WithProgress] and [data.WithCommunicator].
//
//gen:export Fit
func (m *MultinomialNBModel) fit(ctx context.Context, p estimator.Problem, y []int) error {
	return m.fitAfter(ctx, p, y, new(MultinomialNBModel))
}

func (m *MultinomialNBModel) fitAfter(ctx context.Context, p estimator.Problem, y []int, previous *MultinomialNBModel) error {
	if err := m.count(ctx, p, y, &previous.counts, ops.TermCount, 0); err != nil {
		return err
	}
	return m.derive()
}

func (m *MultinomialNBModel) derive() error {
	if err := m.prepare(m.settings.shared()); err != nil {
		return err
	}
	alphas := m.settings.shared().smoothing(m.cols)
	logProb, err := m.perClass(func(k int, to, counted []float64) error {
		switch total := sum(floats.AddTo(to, counted, alphas)); {
		case total == 0:
			return needsAlpha("%s has no counts", m.describeClass(k))
		case !valid.Finite(total):
			return valid.ErrOverflow
		default:
			logShares(to, total)
			return nil
		}
	})
	m.likelihood = ops.Likelihood{Coef: m.byColumn(logProb), Bias: m.classLogPrior}
	return err
}
