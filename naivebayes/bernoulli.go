package naivebayes

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// BernoulliNB is the settings of naive Bayes for features that are present or absent. Unlike [MultinomialNB], it takes an absence
// for evidence too. The zero value is scikit-learn's default.
type BernoulliNB struct {
	_ [0]func()
	// Alpha is added to every count: Laplace or Lidstone smoothing. Nil means 1.
	Alpha *float64
	// ClampAlpha raises an alpha below 1e-10 to that. It is the opposite of force_alpha.
	ClampAlpha bool
	// UniformPrior makes the classes equally likely beforehand, in place of their shares of the rows. It is the opposite of fit_prior.
	UniformPrior bool
	// ClassPrior, if not empty, is the prior probability of each class, in the order of the labels.
	ClassPrior []float64
	// Binarize is the value above which a feature is present. It must not be negative.
	Binarize float64
	// NoBinarize takes the values as they are, from 0 to 1. Binarize must then be zero.
	NoBinarize bool
}

// BernoulliNBModel is the result of [BernoulliNB.Fit].
type BernoulliNBModel struct {
	counts
	settings BernoulliNB
}

// FeatureLogProb returns the logarithm of the probability that each feature is present, a row for each class.
func (m *BernoulliNBModel) FeatureLogProb() *mat.Dense {
	if m.NFeaturesIn() == 0 {
		return new(mat.Dense)
	}
	alpha := m.alpha()
	logProb, _ := m.perClass(func(k int, to, counted []float64) error {
		for col, count := range counted {
			to[col] = count + alpha
		}
		logShares(to, m.classCount[k]+2*alpha)
		return nil
	})
	return mat.NewDense(len(m.classes), m.cols, logProb)
}

func (s *BernoulliNB) shared() shared {
	return shared{&s.Alpha, nil, &s.ClampAlpha, &s.UniformPrior, &s.ClassPrior}
}

func (m *BernoulliNBModel) alpha() float64 { return m.settings.shared().smoothing(1)[0] }

func (m *BernoulliNBModel) describe() estimator.Spec {
	s := &m.settings
	spec := m.describeWith(s.shared(), m.FeatureLogProb, m.derive,
		param.Param{Name: "binarize", Field: &s.Binarize, Range: param.NotNegative},
		param.Param{Name: "no_binarize", Command: "binarize", Field: &s.NoBinarize, Also: []param.Spelling{{Value: true}}})
	spec.Resolve = func(context.Context, int) error {
		if s.NoBinarize && s.Binarize != 0 {
			return &data.SettingError{Field: "Binarize", Value: s.Binarize, Want: "zero when NoBinarize is set"}
		}
		return s.shared().check()
	}
	return spec
}

// fit learns to predict the labels y, which may be any integers, from the rows of x. It takes
// [data.WithWeights], [data.WithClassNames], [data.WithProgress] and [data.WithCommunicator].
//
//gen:export Fit
func (m *BernoulliNBModel) fit(ctx context.Context, p estimator.Problem, y []int) error {
	return m.fitAfter(ctx, p, y, new(BernoulliNBModel))
}

func (m *BernoulliNBModel) fitAfter(ctx context.Context, p estimator.Problem, y []int, previous *BernoulliNBModel) error {
	if s := previous.settings; previous.cols > 0 && (s.Binarize != m.settings.Binarize || s.NoBinarize != m.settings.NoBinarize) {
		return fmt.Errorf("%w: Binarize and NoBinarize must be those of the previous model, whose counts depend on them", data.ErrInvalidInput)
	}
	term := ops.TermPresence
	if m.settings.NoBinarize {
		term = ops.TermCount
	}
	if err := m.count(ctx, p, y, &previous.counts, term, m.settings.Binarize); err != nil {
		return err
	}
	return m.derive()
}

// derive scores a row as one that has no features, and then adds the log odds of each that it has.
func (m *BernoulliNBModel) derive() error {
	if err := m.prepare(m.settings.shared()); err != nil {
		return err
	}
	alpha, bias := m.alpha(), m.ClassLogPrior()
	logOdds, err := m.perClass(func(k int, to, counted []float64) error {
		const roundOff = 1e-10 // by which two sums of the same weights may differ
		rows := m.classCount[k]
		logTotal, last, logAbsent, odds, allAbsent := math.Log(rows+2*alpha), math.NaN(), 0.0, 0.0, 0.0
		for col, count := range counted {
			switch {
			case count == last:
			case count > rows*(1+roundOff):
				return fmt.Errorf("%w: column %d averages %g in %s; values that are not binarized must be from 0 to 1", data.ErrInvalidInput, col, count/rows, m.describeClass(k))
			case alpha == 0 && count >= rows*(1-roundOff):
				return needsAlpha("column %d is present in every row of %s", col, m.describeClass(k))
			default:
				last, logAbsent = count, math.Log(max(rows-count, 0)+alpha)
				odds = math.Log(count+alpha) - logAbsent
			}
			to[col], allAbsent = odds, allAbsent+(logAbsent-logTotal)
		}
		if bias[k] += allAbsent; !valid.Finite(allAbsent) {
			return valid.ErrOverflow
		}
		return nil
	})
	m.likelihood = ops.Likelihood{Term: ops.TermPresence, Threshold: m.settings.Binarize, Coef: m.byColumn(logOdds), Bias: bias}
	if m.settings.NoBinarize {
		m.likelihood.Term = ops.TermValue
	}
	return err
}
