package ensemble

import (
	"context"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble/internal/boost"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Loss is what a [HistGradientBoostingRegressor] minimises.
type Loss string

// The losses, and what each one predicts.
const (
	SquaredErrorLoss  Loss = "squared_error"  // the mean
	AbsoluteErrorLoss Loss = "absolute_error" // the median
	QuantileLoss      Loss = "quantile"       // the quantile that the settings give
	PoissonLoss       Loss = "poisson"        // the mean of targets that are not negative, such as counts
	GammaLoss         Loss = "gamma"          // the mean of targets above zero, whose spread grows with it
)

var treeLosses = map[Loss]ops.TreeLoss{
	SquaredErrorLoss: ops.SquaredLoss, AbsoluteErrorLoss: ops.AbsoluteLoss, QuantileLoss: ops.QuantileLoss, PoissonLoss: ops.PoissonLoss, GammaLoss: ops.GammaLoss,
}

// HistGradientBoostingRegressor is the settings of a regressor that adds up small trees, each fitted to the gradient of
// the loss of those before it. The zero value is scikit-learn's default. See docs/trees.md.
type HistGradientBoostingRegressor struct {
	_ [0]func()
	// Loss is what the fit minimises. Empty means SquaredErrorLoss.
	Loss Loss
	// Quantile is between 0 and 1. QuantileLoss needs it, and the others ignore it.
	Quantile float64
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
}

// HistGradientBoostingRegressorModel is the result of [HistGradientBoostingRegressor.Fit]. It never changes, holds no
// device memory, and is safe for concurrent use. Its methods return copies.
type HistGradientBoostingRegressorModel struct {
	regressor
	history
	settings HistGradientBoostingRegressor
}

func (m *HistGradientBoostingRegressorModel) describe() estimator.Spec {
	s := &m.settings
	spec := describeBoosting(s, &m.trees, &m.history, m.state(), m.restore)
	spec.Task = estimator.Regression
	spec.Params = append(param.List{
		{Name: "loss", Field: &s.Loss, Default: SquaredErrorLoss, Choices: param.Words(SquaredErrorLoss, AbsoluteErrorLoss, QuantileLoss, PoissonLoss, GammaLoss)},
		{Name: "quantile", Field: &s.Quantile, Range: param.Range{Max: 1, OpenMin: true, OpenMax: true}, Also: param.OrNull()},
	}, spec.Params...)
	spec.Resolve = func(context.Context, int) error {
		if s.Loss == QuantileLoss && s.Quantile == 0 {
			return &data.SettingError{Field: "Quantile", Value: s.Quantile, Want: "a number between 0 and 1 for the quantile loss"}
		}
		return settingsOf[boostingSettings](s).check()
	}
	return spec
}

// fit regresses y on the rows of x. It takes [data.WithWeights], [data.WithProgress] and [data.WithCommunicator].
//
//gen:export Fit
func (m *HistGradientBoostingRegressorModel) fit(ctx context.Context, p estimator.Problem, y []float64) error {
	s := settingsOf[boostingSettings](&m.settings)
	targets, err := boost.OfNumbers(ctx, p.Input, y, p.Weights, treeLosses[m.settings.Loss], m.settings.Quantile, s.holdout())
	if err != nil {
		return err
	}
	return s.fit(ctx, p, targets, &m.trees, &m.history)
}
