package ensemble

import (
	"cmp"
	"context"

	"github.com/gpuaccel/gpuaccel/ensemble/internal/boost"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// HistGradientBoostingClassifier is the settings of a classifier that adds up small trees, each fitted to the gradient of
// the log loss of those before it. The zero value is scikit-learn's default. See docs/trees.md.
type HistGradientBoostingClassifier struct {
	_ [0]func()
	// LearningRate multiplies each tree's values. Zero means 0.1.
	LearningRate float64
	// MaxIter is the most iterations. Zero means 100.
	MaxIter int
	// MaxLeafNodes is the most leaves of a tree, at least 2. Zero means 31, and -1 is no limit.
	MaxLeafNodes int
	// MaxDepth is the most splits from the root to a leaf. Zero is no limit.
	MaxDepth int
	// MinSamplesLeaf is the fewest training rows in a leaf, whatever their weights. Zero means 20.
	MinSamplesLeaf int
	// L2Regularization penalises the squares of the leaves' values.
	L2Regularization float64
	// FeatureFraction is the fraction of the columns that is drawn for each node to split on. Zero means 1.
	FeatureFraction float64
	// MaxBins is the most bins for a column's values, from 2 to 255. Zero means 255.
	MaxBins int

	// CategoricalFeatures and CategoricalByName list columns of numbers, by position and by name, that are codes of
	// categories. Those that a table's schema calls categories need no listing.
	CategoricalFeatures []int
	CategoricalByName   []string
	// MonotonicCst has an entry for each column: 1 if predictions may only rise with it, -1 if they may only fall, and
	// otherwise 0. MonotonicByName may take its place, and list only some.
	MonotonicCst    []int
	MonotonicByName map[string]int
	// InteractionCst keeps the columns on each path through a tree within one of these groups, or among those in none.
	InteractionCst [][]int
	// MaxInteractions is the most distinct columns on a path: 2 is scikit-learn's "pairwise". Zero is no limit.
	MaxInteractions int

	// EarlyStopping ends the fit once the loss stops falling. Nil turns it on for more than 10,000 rows.
	EarlyStopping *bool
	// ValidationFraction is the share of the rows, or from 1 on their number, that early stopping holds out to measure
	// that loss. Nil means 0.1, and zero measures it on the training rows.
	ValidationFraction *float64
	// NIterNoChange is how many iterations may pass without the loss falling by more than Tol. Zero means 10.
	NIterNoChange int
	// Tol is in the units of the loss. Nil means 1e-7, times the first loss if that is under 1.
	Tol *float64
	// RandomState seeds the choice of the held-out rows and each node's columns.
	RandomState uint64

	// ClassWeight multiplies the weights of the rows that have a label. Labels left out keep theirs.
	ClassWeight map[int]float64
	// Balanced weighs each class in inverse proportion to its number of rows. ClassWeight must then be empty.
	Balanced bool
}

// HistGradientBoostingClassifierModel is the result of [HistGradientBoostingClassifier.Fit]. It never changes, holds no
// device memory, and is safe for concurrent use. Its methods return copies.
//
// Each iteration adds one tree for two classes, and otherwise one for each class.
type HistGradientBoostingClassifierModel struct {
	boostedClassifier
	history
	settings HistGradientBoostingClassifier
}

func (m *HistGradientBoostingClassifierModel) describe() estimator.Spec {
	s := &m.settings
	spec := describeBoosting(s, &m.trees, &m.history, m.state(), m.restore)
	spec.Task = estimator.Classification
	spec.Params = append(spec.Params,
		param.Param{Name: "class_weight", Field: &s.ClassWeight, Range: param.NotNegative, Also: param.OrNull()},
		param.Param{Name: "balanced", Command: "class_weight", Field: &s.Balanced, Also: []param.Spelling{{JSON: "balanced", Value: true}}},
		param.IgnoredChoice("loss", "log_loss"),
	)
	spec.Resolve = func(context.Context, int) error {
		return cmp.Or(classes.CheckWeights(s.ClassWeight, s.Balanced), settingsOf[boostingSettings](s).check())
	}
	return spec
}

// fit learns to predict the labels y, which may be any integers, from the rows of x. It takes
// [data.WithWeights], [data.WithClassNames], [data.WithProgress] and [data.WithCommunicator].
// A label whose rows have no weight is not a class.
//
//gen:export Fit
func (m *HistGradientBoostingClassifierModel) fit(ctx context.Context, p estimator.Problem, y []int) error {
	s, weights := settingsOf[boostingSettings](&m.settings), boost.ClassWeights{ByLabel: m.settings.ClassWeight, Balanced: m.settings.Balanced}
	targets, err := boost.OfClasses(ctx, p.Input, y, p.Weights, weights, s.holdout())
	if err != nil {
		return err
	}
	m.classes = targets.Labels
	if err := estimator.CheckClassNames(m.names, m.classes); err != nil {
		return err
	}
	return s.fit(ctx, p, targets, &m.trees, &m.history)
}
