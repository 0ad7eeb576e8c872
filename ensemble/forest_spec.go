package ensemble

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble/internal/forest"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// FeatureRule is a function of the number of columns, which says how many of them a forest's node draws.
type FeatureRule string

// The rules. They round down, to no less than 1.
const (
	SqrtFeatures FeatureRule = "sqrt"
	Log2Features FeatureRule = "log2"
)

// describeForest returns the part of the descriptor that the classifier and the regressor share. Their default for max_features is
// either a rule or a fraction.
func describeForest(settings, rule, fraction any) estimator.Spec {
	field := fieldsOf(settings)
	anySet := func(names ...string) func() bool {
		return func() bool {
			return slices.ContainsFunc(names, func(name string) bool { return !param.Param{Field: field(name)}.IsUnset() })
		}
	}
	share, noLimit := param.Range{Max: 1, OpenMin: true}, []param.Spelling{{Note: "no limit"}}
	count := param.Range{Max: forest.MaxWeight, OpenMin: true}
	params := param.List{
		{Name: "n_estimators", Field: field("NEstimators"), Default: 100, Range: param.Range{Max: maxForestTrees, OpenMin: true}},
		{Name: "max_depth", Field: field("MaxDepth"), Range: param.Positive, Also: noLimit},
		{Name: "min_samples_split", Field: field("MinSamplesSplit"), Default: 2, Unless: anySet("MinSplitFraction"), Range: param.AtLeast(2)},
		{Name: "min_split_fraction", Command: "min_samples_split", Field: field("MinSplitFraction"), Range: share, Also: param.OrWhole(), OmitDefault: true},
		{Name: "min_samples_leaf", Field: field("MinSamplesLeaf"), Default: 1, Unless: anySet("MinLeafFraction"), Range: param.Positive},
		{Name: "min_leaf_fraction", Command: "min_samples_leaf", Field: field("MinLeafFraction"), Range: param.Range{Max: 1, OpenMin: true, OpenMax: true}, OmitDefault: true},
		{Name: "min_weight_fraction_leaf", Field: field("MinWeightFractionLeaf"), Default: 0, Range: param.Between(0, 0.5)},
		{Name: "max_features", Field: field("MaxFeatures"), Range: param.Positive, OmitDefault: true},
		{
			Name: "feature_fraction", Command: "max_features", Field: field("FeatureFraction"), Default: fraction, Unless: anySet("MaxFeatures", "FeatureRule"),
			Range: share, Also: append(param.OrWhole(), param.Spelling{Value: 1.0, Note: "all"}),
		},
		{
			Name: "feature_rule", Command: "max_features", Field: field("FeatureRule"), Default: rule, Unless: anySet("MaxFeatures", "FeatureFraction"),
			Choices: param.Words(SqrtFeatures, Log2Features),
		},
		{Name: "max_leaf_nodes", Field: field("MaxLeafNodes"), Range: param.AtLeast(2), Also: noLimit},
		{Name: "min_impurity_decrease", Field: field("MinImpurityDecrease"), Default: 0, Range: param.NotNegative},
		{Name: "bootstrap", Field: field("NoBootstrap"), Inverted: true},
		{Name: "oob_score", Field: field("OOBScore")},
		{Name: "ccp_alpha", Field: field("CCPAlpha"), Default: 0, Range: param.NotNegative},
		{Name: "max_samples", Field: field("MaxSamples"), Range: count, Also: param.OrNull(), OmitDefault: true},
		{Name: "sample_fraction", Command: "max_samples", Field: field("SampleFraction"), Range: param.Positive, Also: param.OrWhole(), OmitDefault: true},
	}
	params = append(params, binningParams(field("MaxBins").(*int), field("CategoricalFeatures").(*[]int), field("CategoricalByName").(*[]string))...)
	params = append(params, param.RandomState(field("RandomState").(*uint64)), param.IgnoredJobs(),
		param.IgnoredWarmStart(), param.OnlyDefault("monotonic_cst", nil))
	return estimator.Spec{Supports: estimator.OfRowSums, Accepts: query.AnyTable, Params: params}
}

// maxForestTrees turns a mistyped count into an error, before it can exhaust the memory.
const maxForestTrees = 1 << 20

// checkForest applies the rules between settings.
func checkForest(settings any) error {
	s := settingsOf[forest.Settings](settings)
	for _, rule := range []struct {
		broken bool
		data.SettingError
	}{
		{s.MinSplitFraction != 0 && s.MinSamplesSplit != 0, data.SettingError{Field: "MinSamplesSplit", Value: s.MinSamplesSplit, Want: "zero when MinSplitFraction is set"}},
		{s.MinLeafFraction != 0 && s.MinSamplesLeaf != 0, data.SettingError{Field: "MinSamplesLeaf", Value: s.MinSamplesLeaf, Want: "zero when MinLeafFraction is set"}},
		{s.FeatureFraction != 0 && s.MaxFeatures != 0, data.SettingError{Field: "MaxFeatures", Value: s.MaxFeatures, Want: "zero when FeatureFraction is set"}},
		{s.FeatureRule != "" && (s.MaxFeatures != 0 || s.FeatureFraction != 0), data.SettingError{Field: "FeatureRule", Value: s.FeatureRule, Want: "empty when MaxFeatures or FeatureFraction is set"}},
		{s.SampleFraction != 0 && s.MaxSamples != 0, data.SettingError{Field: "MaxSamples", Value: s.MaxSamples, Want: "zero when SampleFraction is set"}},
		{s.NoBootstrap && s.MaxSamples != 0, data.SettingError{Field: "MaxSamples", Value: s.MaxSamples, Want: "left out without a bootstrap"}},
		{s.NoBootstrap && s.SampleFraction != 0, data.SettingError{Field: "SampleFraction", Value: s.SampleFraction, Want: "left out without a bootstrap"}},
		{s.NoBootstrap && s.OOBScore, data.SettingError{Field: "OOBScore", Value: true, Want: "false without a bootstrap, since no row is then out of bag"}},
	} {
		if rule.broken {
			return &rule.SettingError
		}
	}
	return nil
}
