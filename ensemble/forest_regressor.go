package ensemble

import (
	"cmp"
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// RandomForestRegressor is the settings of a regressor that averages deep trees, each grown from a random sample of the rows
// to lower the squared error. The zero value is scikit-learn's default. See docs/trees.md.
type RandomForestRegressor struct {
	_ [0]func()
	// NEstimators is the number of trees. Zero means 100.
	NEstimators int
	// MaxDepth is the most splits from the root to a leaf, and MaxLeafNodes the most leaves of a tree. Zero is no limit.
	MaxDepth, MaxLeafNodes int
	// MinSamplesSplit is the fewest distinct rows of a node that is split, and MinSamplesLeaf of a leaf. Zero means 2 and 1.
	MinSamplesSplit, MinSamplesLeaf int
	// MinSplitFraction and MinLeafFraction may take their places, as fractions of the rows.
	MinSplitFraction, MinLeafFraction float64
	// MinWeightFractionLeaf is the least share of a tree's weight in a leaf, up to 0.5.
	MinWeightFractionLeaf float64
	// MinImpurityDecrease is the least that a split must lower the impurity, times its node's share of the weight.
	MinImpurityDecrease float64
	// CCPAlpha prunes every subtree that does not lower the tree's impurity by more than this for each leaf that it adds.
	CCPAlpha float64

	// MaxFeatures is how many columns are drawn for each node to split on. FeatureFraction or FeatureRule may take its
	// place. With none of them, it is all the columns.
	MaxFeatures     int
	FeatureFraction float64
	FeatureRule     FeatureRule
	// NoBootstrap grows every tree from all the rows, in place of a sample that is drawn with replacement.
	NoBootstrap bool
	// MaxSamples is the size of that sample. SampleFraction, of the total weight, may take its place. With neither, it is
	// the number of rows.
	MaxSamples     int
	SampleFraction float64
	// OOBScore predicts and scores each training row with the trees that did not draw it.
	OOBScore bool
	// RandomState seeds the samples and each node's columns. Zero is a seed like any other.
	RandomState uint64

	// MaxBins is the most bins for a column's values, from 2 to 255. Zero means 255.
	MaxBins int
	// CategoricalFeatures and CategoricalByName list columns of numbers, by position and by name, that are codes of
	// categories. Those that a table's schema calls categories need no listing.
	CategoricalFeatures []int
	CategoricalByName   []string
}

// RandomForestRegressorModel is the result of [RandomForestRegressor.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type RandomForestRegressorModel struct {
	regressor
	outOfBag
	settings RandomForestRegressor
}

// OOBPrediction returns each training row's prediction from the trees that did not draw it, or NaN if all did. Without
// the setting OOBScore it is nil.
func (m *RandomForestRegressorModel) OOBPrediction() []float64 {
	return slices.Clone(query.OrZero(m).predictions)
}

func (m *RandomForestRegressorModel) describe() estimator.Spec {
	s := &m.settings
	spec := describeForest(s, nil, 1.0)
	spec.Task = estimator.Regression
	spec.Params = append(spec.Params, param.IgnoredChoice("criterion", "squared_error"))
	spec.State = append(m.state(), m.outOfBagState("oob_prediction")...)
	spec.Resolve = func(context.Context, int) error { return checkForest(s) }
	spec.Restore = func() error {
		if err := m.restore(); err != nil {
			return err
		}
		return cmp.Or(checkAveraged(&m.trees, s.NEstimators), m.checkOutOfBag(s.OOBScore, 1))
	}
	return spec
}

// fit regresses y on the rows of x. It takes [data.WithWeights], [data.WithProgress] and [data.WithCommunicator].
//
//gen:export Fit
func (m *RandomForestRegressorModel) fit(ctx context.Context, p estimator.Problem, y []float64) error {
	if err := valid.Targets(y, p.Input.OwnRows()); err != nil {
		return err
	}
	f, err := newForestFit(&p, &m.settings)
	if err == nil {
		err = f.SetTargets(y)
	}
	if err != nil {
		return err
	}
	return growForest(ctx, p, f, &m.trees, &m.outOfBag)
}
