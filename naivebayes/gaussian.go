package naivebayes

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// GaussianNB is the settings of naive Bayes for measurements: each column is normal within each class. The zero value is
// scikit-learn's default.
type GaussianNB struct {
	_ [0]func()
	// Priors, if not empty, is the prior probability of each class, in the order of the labels. They sum to 1.
	Priors []float64
	// VarSmoothing is the fraction of the greatest column's variance that is added to every variance. As in scikit-learn, that
	// column's variance is not weighted. Nil means 1e-9.
	VarSmoothing *float64
}

// GaussianNBModel is the result of [GaussianNB.Fit].
type GaussianNBModel struct {
	classifier
	settings        GaussianNB
	theta, variance []float64 // classes x cols
	epsilon         float64
}

// Theta returns the mean of each column, a row for each class.
func (m *GaussianNBModel) Theta() *mat.Dense {
	m = query.OrZero(m)
	return estimator.DenseCopy(m.theta, len(m.classes))
}

// Var returns the variance of each column plus Epsilon, a row for each class.
func (m *GaussianNBModel) Var() *mat.Dense {
	m = query.OrZero(m)
	return estimator.DenseCopy(m.variance, len(m.classes))
}

// Epsilon returns what VarSmoothing added to every variance.
func (m *GaussianNBModel) Epsilon() float64 { return query.OrZero(m).epsilon }

// ClassPrior returns each class's prior probability.
func (m *GaussianNBModel) ClassPrior() []float64 {
	if m = query.OrZero(m); len(m.settings.Priors) > 0 {
		return slices.Clone(m.settings.Priors)
	}
	return m.shares()
}

func (m *GaussianNBModel) describe() estimator.Spec {
	s, classes := &m.settings, new(len(m.classes))
	return estimator.Spec{
		Task: estimator.Classification, Supports: estimator.OfRowSums, Accepts: query.Sparse,
		Params: param.List{
			{Name: "priors", Field: &s.Priors, Range: param.NotNegative, Also: param.OrNull()},
			{Name: "var_smoothing", Field: &s.VarSmoothing, Default: 1e-9, Range: param.NotNegative},
		},
		State: m.state(estimator.Derived("class_prior", m.ClassPrior), estimator.Matrix("theta", &m.theta, classes, &m.cols),
			estimator.Matrix("var", &m.variance, classes, &m.cols), estimator.Scalar("epsilon", &m.epsilon)),
		Resolve: func(context.Context, int) error {
			if len(s.Priors) > 0 && math.Abs(sum(s.Priors)-1) > 1e-5 {
				return &data.SettingError{Field: "Priors", Value: s.Priors, Want: "probabilities that sum to 1"}
			}
			return nil
		},
		Restore: func() error {
			cells := len(m.classes) * m.cols
			err := cmp.Or(m.checkClasses(), estimator.CheckVector("theta", m.theta, cells, estimator.Unbounded),
				estimator.CheckVector("var", m.variance, cells, 0), estimator.CheckVector("epsilon", []float64{m.epsilon}, 1, 0))
			if err != nil {
				return err
			}
			return m.derive()
		},
	}
}

// fit learns to predict the labels y, which may be any integers, from the rows of x. It takes
// [data.WithWeights], [data.WithClassNames], [data.WithProgress] and [data.WithCommunicator].
//
//gen:export Fit
func (m *GaussianNBModel) fit(ctx context.Context, p estimator.Problem, y []int) error {
	return m.fitAfter(ctx, p, y, new(GaussianNBModel))
}

func (m *GaussianNBModel) fitAfter(ctx context.Context, p estimator.Problem, y []int, previous *GaussianNBModel) error {
	t, err := m.learnClasses(p, y, &previous.classifier)
	if err != nil {
		return err
	}
	smoothing, passes := *m.settings.VarSmoothing, 2.0
	reweigh := p.Weights != nil && smoothing > 0 && previous.cols == 0
	if reweigh {
		passes = 4
	}
	err = t.solve(ctx, passes, func(b ops.Bayes) error {
		found, err := t.moments(b, p.Weights)
		if m.theta, m.variance = found.means, found.variances; err == nil && reweigh {
			found, err = t.moments(b, nil)
		}
		if err == nil {
			m.epsilon = smoothing * found.greatestVariance()
		}
		return err
	})
	if err != nil {
		return err
	}
	if previous.cols > 0 {
		m.addMoments(t, previous)
		m.epsilon = smoothing * moments{m.theta, m.variance, m.classCount}.greatestVariance()
	}
	floats.AddConst(m.epsilon, m.variance)
	return m.derive()
}

func (m *GaussianNBModel) derive() error {
	if err := m.checkPriors("Priors", m.settings.Priors); err != nil {
		return err
	}
	bias, coef := m.ClassPrior(), hugepage.Unzeroed[float64](len(m.variance))
	err := m.eachClass(func(k int) error {
		to, logs, last, logLast := m.row(coef, k), 0.0, math.NaN(), 0.0
		for col, variance := range m.row(m.variance, k) {
			if to[col] = -0.5 / variance; math.IsInf(to[col], 0) {
				return fmt.Errorf("%w: column %d has no variance in %s; var_smoothing must be above zero, and some column must vary",
					data.ErrInvalidInput, col, m.describeClass(k))
			}
			if variance != last { // as it seldom is in sparse rows, whose empty columns all have Epsilon
				last, logLast = variance, math.Log(2*math.Pi*variance)
			}
			logs += logLast
		}
		if bias[k] = math.Log(bias[k]) - logs/2; !valid.Finite(logs) {
			return valid.ErrOverflow
		}
		return nil
	})
	if err == nil {
		m.likelihood = ops.Likelihood{Term: ops.TermDeviation, Coef: m.byColumn(coef), Bias: bias, Means: m.byColumn(m.theta)}
		m.likelihood.PrepareSparse()
	}
	return err
}
