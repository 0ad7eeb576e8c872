package ensemble

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Criterion is the impurity that the splits of a [RandomForestClassifier] lower.
type Criterion string

// The criteria. scikit-learn's "log_loss" is another name for the second.
const (
	GiniCriterion    Criterion = "gini"
	EntropyCriterion Criterion = "entropy"
)

// RandomForestClassifier is the settings of a classifier that averages the probabilities of deep trees, each grown from a
// random sample of the rows. The zero value is scikit-learn's default. See docs/trees.md.
type RandomForestClassifier struct {
	_ [0]func()
	// NEstimators is the number of trees. Zero means 100.
	NEstimators int
	// Criterion is what splits lower. Empty means GiniCriterion.
	Criterion Criterion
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
	// place. With none of them, it is SqrtFeatures.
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

	// ClassWeight multiplies the weights of the rows that have a label. Labels left out keep theirs.
	ClassWeight map[int]float64
	// Balanced gives every class the same total weight. ClassWeight must then be empty.
	Balanced bool
}

// RandomForestClassifierModel is the result of [RandomForestClassifier.Fit]. It never changes, holds no device memory, and
// is safe for concurrent use. Its methods return copies.
type RandomForestClassifierModel struct {
	classifier
	outOfBag
	settings RandomForestClassifier
}

// OOBDecisionFunction returns each training row's probabilities, a column for each of Classes, from the trees that did not
// draw it. They are NaN if all did. Without the setting OOBScore it is empty.
func (m *RandomForestClassifierModel) OOBDecisionFunction() *mat.Dense {
	if m == nil || m.predictions == nil {
		return new(mat.Dense)
	}
	return estimator.DenseCopy(m.predictions, len(m.predictions)/len(m.classes))
}

func (m *RandomForestClassifierModel) describe() estimator.Spec {
	s := &m.settings
	spec := describeForest(s, SqrtFeatures, nil)
	spec.Task = estimator.Classification
	spec.Params = append(slices.Insert(spec.Params, 1,
		param.Param{Name: "criterion", Field: &s.Criterion, Default: GiniCriterion, Choices: param.Words(GiniCriterion, EntropyCriterion, "log_loss")}),
		param.Param{Name: "class_weight", Field: &s.ClassWeight, Range: param.NotNegative, Also: param.OrNull()},
		param.Param{Name: "balanced", Command: "class_weight", Field: &s.Balanced, Also: []param.Spelling{
			{JSON: "balanced", Value: true}, {JSON: "balanced_subsample", Value: true, Note: "the same"},
		}},
	)
	spec.State = append(m.state(), m.outOfBagState("oob_decision_function")...)
	spec.Resolve = func(context.Context, int) error {
		return cmp.Or(classes.CheckWeights(s.ClassWeight, s.Balanced), checkForest(s))
	}
	spec.Restore = func() error {
		if err := m.restore(); err != nil {
			return err
		}
		return cmp.Or(checkAveraged(&m.trees, s.NEstimators), m.checkOutOfBag(s.OOBScore, len(m.classes)))
	}
	return spec
}

// fit learns to predict the labels y, which may be any integers, from the rows of x. It takes
// [data.WithWeights], [data.WithClassNames], [data.WithProgress] and [data.WithCommunicator].
// A label whose rows have no weight is not a class.
//
//gen:export Fit
func (m *RandomForestClassifierModel) fit(ctx context.Context, p estimator.Problem, y []int) error {
	s := &m.settings
	if err := valid.Targets(y, p.Input.OwnRows()); err != nil {
		return err
	}
	f, err := newForestFit(&p, s)
	if err == nil {
		m.classes, err = f.SetLabels(ctx, y, s.ClassWeight, s.Balanced)
	}
	if err = cmp.Or(err, estimator.CheckClassNames(m.names, m.classes)); err != nil {
		return err
	}
	if f.Criterion = ops.Entropy; s.Criterion == GiniCriterion {
		f.Criterion = ops.Gini
	}
	return growForest(ctx, p, f, &m.trees, &m.outOfBag)
}
