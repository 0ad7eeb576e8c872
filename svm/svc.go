package svm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// SVC is the settings of a support vector classifier with a kernel. The zero value is scikit-learn's default. It fits a machine for
// each pair of classes, and they vote. The time of a fit grows with the square of the rows, or faster.
type SVC struct {
	_ [0]func()
	// C is the cost of a row's hinge loss, and so the inverse strength of the penalty. Zero means 1.
	C float64
	// Kernel is the similarity of two rows. Empty means [data.RBFKernel].
	Kernel data.Kernel
	// Degree is that of [data.PolynomialKernel]. Zero means 3.
	Degree int
	// Gamma scales the products or squared distances of rows. Zero leaves it to GammaRule.
	Gamma float64
	// GammaRule finds Gamma from the training rows. Empty means [data.GammaScale].
	GammaRule data.GammaRule
	// Coef0 is the constant in the polynomial and sigmoid kernels.
	Coef0 float64
	// ClassWeight multiplies C for the rows that have a label. Labels left out keep theirs.
	ClassWeight map[int]float64
	// Balanced gives every class the same total weight. ClassWeight must then be empty.
	Balanced bool
	// Probability enables PredictProba. Each machine is then calibrated by cross-validation, which takes five more fits.
	Probability bool
	// RandomState chooses the folds of that cross-validation.
	RandomState uint64
	// DecisionFunctionShape is what DecisionFunction gives for more than two classes. Empty means [OneVsRest].
	DecisionFunctionShape DecisionShape
	// BreakTies gives a tied vote to the class with the greatest decision value, and not to the first. It needs [OneVsRest].
	BreakTies bool
	// Tol is how far the optimality conditions may be violated, in decision values. Zero means 1e-3.
	Tol float64
	// MaxIter is the most steps of each machine. Zero means ten million, or 100 for each of its rows if that is more.
	MaxIter int
	// NoShrinking keeps every row in play until the end, which is usually slower.
	NoShrinking bool
	// CacheSize is the most MiB of kernel values that a fit on the CPU keeps. It changes only the time. Zero means 200.
	CacheSize float64
}

// DecisionShape is the columns of [SVCModel.DecisionFunction].
type DecisionShape string

// The shapes, under scikit-learn's names.
const (
	// OneVsRest is a column for each class: its votes, plus less than a third for the sum of its machines' decision values.
	OneVsRest DecisionShape = "ovr"
	// OneVsOne is a column for each pair of classes, which is positive for the first of the two.
	OneVsOne DecisionShape = "ovo"
)

// SVCModel is the result of [SVC.Fit].
type SVCModel struct {
	machines
	settings     SVC
	classes      []int
	classWeight  []float64
	probA, probB []float64 // of each machine, or nil
	couplingTol  []float64 // in a model from scikit-learn, the one residual at which LIBSVM stops solving for the probabilities
}

// Classes returns the labels, in increasing order.
func (m *SVCModel) Classes() []int { return slices.Clone(query.OrZero(m).classes) }

// ClassNames returns the text of each label, from label 0, if the model was fitted with [data.WithClassNames].
func (m *SVCModel) ClassNames() []string { return slices.Clone(estimator.NamesOf(m).Classes) }

// ClassWeight returns what multiplied C for each of Classes.
func (m *SVCModel) ClassWeight() []float64 { return slices.Clone(query.OrZero(m).classWeight) }

// ProbA returns the slope of each machine's sigmoid, if Probability was set. Given a decision value d that is positive for the first
// of its classes, that class has the probability 1 / (1 + exp(ProbA d + ProbB)).
func (m *SVCModel) ProbA() []float64 { return slices.Clone(query.OrZero(m).probA) }

// ProbB returns the constant of each machine's sigmoid; see ProbA.
func (m *SVCModel) ProbB() []float64 { return slices.Clone(query.OrZero(m).probB) }

func (s *SVC) shared() machineSettings {
	return machineSettings{
		KernelSettings: estimator.KernelSettings{Kernel: &s.Kernel, Gamma: &s.Gamma, GammaRule: &s.GammaRule, Degree: &s.Degree, Coef0: &s.Coef0},
		c:              &s.C, tol: &s.Tol, cacheSize: &s.CacheSize, maxIter: &s.MaxIter, noShrinking: &s.NoShrinking,
	}
}

func (m *SVCModel) describe() estimator.Spec {
	s, vectors := &m.settings, modelfile.NewRows(m.vectors)
	return estimator.Spec{
		Task: estimator.Classification, Supports: estimator.Weights, Accepts: query.Sparse, OneVsOne: s.DecisionFunctionShape == OneVsOne,
		Params: s.shared().params(
			param.Param{Name: "class_weight", Field: &s.ClassWeight, Range: param.NotNegative, Also: param.OrNull()},
			param.Param{Name: "balanced", Command: "class_weight", Field: &s.Balanced, Also: []param.Spelling{{JSON: "balanced", Value: true}}},
			param.Param{Name: "probability", Field: &s.Probability}.OrUnset("deprecated"), param.RandomState(&s.RandomState),
			param.Param{Name: "decision_function_shape", Field: &s.DecisionFunctionShape, Default: OneVsRest, Choices: param.Words(OneVsRest, OneVsOne)},
			param.Param{Name: "break_ties", Field: &s.BreakTies},
		),
		State: m.state(vectors, estimator.Stored(modelfile.BindInts("classes", &m.classes)), estimator.Derived("classes", m.Classes),
			estimator.Vector("class_weight", &m.classWeight), estimator.Vector("probA", &m.probA), estimator.Vector("probB", &m.probB),
			estimator.Vector("coupling_tol", &m.couplingTol).Hidden()),
		Resolve: func(context.Context, int) error {
			if s.BreakTies && s.DecisionFunctionShape == OneVsOne {
				return &data.SettingError{Field: "BreakTies", Value: true, Want: `false when DecisionFunctionShape is "ovo"`}
			}
			return classes.CheckWeights(s.ClassWeight, s.Balanced)
		},
		Restore: func() error {
			k, sigmoids := len(m.classes), 0
			if k < 2 || !classes.AreIncreasing(m.classes) {
				return fmt.Errorf("%w: there must be at least 2 classes, in increasing order", data.ErrInvalidInput)
			}
			if s.Probability {
				sigmoids = pairsOf(k)
			}
			return cmp.Or(estimator.CheckVector("class_weight", m.classWeight, k, 0), estimator.CheckVector("probA", m.probA, sigmoids, estimator.Unbounded),
				estimator.CheckVector("probB", m.probB, sigmoids, estimator.Unbounded), estimator.CheckOptional("coupling_tol", m.couplingTol, 1, 0),
				m.restore(vectors, s.shared().KernelSettings, k))
		},
	}
}
