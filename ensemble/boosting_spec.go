package ensemble

import (
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// boostingSettings is the settings that the classifier and the regressor share.
type boostingSettings struct {
	LearningRate, L2Regularization, FeatureFraction          float64
	MaxIter, MaxLeafNodes, MaxDepth, MinSamplesLeaf, MaxBins int

	CategoricalFeatures, MonotonicCst []int
	CategoricalByName                 []string
	MonotonicByName                   map[string]int
	InteractionCst                    [][]int
	MaxInteractions                   int

	EarlyStopping           *bool
	ValidationFraction, Tol *float64
	NIterNoChange           int
	RandomState             uint64
}

// describeBoosting returns the part of the descriptor that the classifier and the regressor share.
func describeBoosting(settings any, t *trees, h *history, state []estimator.Attribute, restore func() error) estimator.Spec {
	return estimator.Spec{
		Supports: estimator.OfRowSums, Accepts: query.AnyTable,
		Params: boostingParams(settings), State: append(state, h.attributes()...),
		Restore: func() error {
			if err := restore(); err != nil {
				return err
			}
			return h.check(t, settingsOf[boostingSettings](settings).MaxIter)
		},
	}
}

func boostingParams(settings any) param.List {
	field := fieldsOf(settings)
	return append(param.List{
		{Name: "learning_rate", Field: field("LearningRate"), Default: 0.1, Range: param.Positive},
		{Name: "max_iter", Field: field("MaxIter"), Default: 100, Range: param.Positive},
		{Name: "max_leaf_nodes", Field: field("MaxLeafNodes"), Default: 31, Range: param.AtLeast(2), Also: []param.Spelling{{Value: -1, Note: "no limit"}}},
		{Name: "max_depth", Field: field("MaxDepth"), Range: param.Positive, Also: []param.Spelling{{Note: "no limit"}}},
		{Name: "min_samples_leaf", Field: field("MinSamplesLeaf"), Default: 20, Range: param.Positive},
		{Name: "l2_regularization", Field: field("L2Regularization"), Default: 0, Range: param.NotNegative},
		{Name: "max_features", Field: field("FeatureFraction"), Default: 1, Range: param.Range{Max: 1, OpenMin: true}},
		{Name: "monotonic_cst", Field: field("MonotonicCst"), Also: param.OrNull()},
		{Name: "monotonic_by_name", Command: "monotonic_cst", Field: field("MonotonicByName")},
		{Name: "interaction_cst", Field: field("InteractionCst"), Also: param.OrNull()},
		{
			Name: "max_interactions", Command: "interaction_cst", Field: field("MaxInteractions"), Range: param.Positive,
			Also: []param.Spelling{{JSON: "no_interactions", Value: 1}, {JSON: "pairwise", Value: 2}},
		},
		{Name: "early_stopping", Field: field("EarlyStopping"), Also: []param.Spelling{{JSON: "auto"}}},
		{Name: "validation_fraction", Field: field("ValidationFraction"), Default: 0.1, Range: param.NotNegative, Also: []param.Spelling{{Value: 0.0, Note: "the training rows"}}},
		{Name: "n_iter_no_change", Field: field("NIterNoChange"), Default: 10, Range: param.Positive},
		{Name: "tol", Field: field("Tol"), Range: param.NotNegative, Also: []param.Spelling{{Note: "1e-7, times the first loss if that is under 1"}}},
		param.RandomState(field("RandomState").(*uint64)),
		param.IgnoredChoice("scoring", "loss"), param.IgnoredWarmStart(),
	}, binningParams(field("MaxBins").(*int), field("CategoricalFeatures").(*[]int), field("CategoricalByName").(*[]string))...)
}

// check applies the rules that need no data.
func (s boostingSettings) check() error {
	switch size := *s.ValidationFraction; {
	case size > 1 && size != math.Trunc(size):
		return &data.SettingError{Field: "ValidationFraction", Value: size, Want: "a fraction below 1, or a whole number of rows"}
	case s.MonotonicCst != nil && len(s.MonotonicByName) > 0:
		return &data.SettingError{Field: "MonotonicByName", Value: s.MonotonicByName, Want: "empty when MonotonicCst is set"}
	default:
		return nil
	}
}
