package ensemble_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
)

// An estimator that has no case here runs with its zero settings.
var suiteCases = []conformance.Case{
	// MinSamplesLeaf counts rows, so only at 1 are weights the same as repeats. Gradients are float32.
	{Settings: ensemble.HistGradientBoostingClassifier{MaxIter: 2, MaxLeafNodes: 4, MinSamplesLeaf: 1}, CountsRows: true, Tolerance: 1e-6},
	{Settings: ensemble.HistGradientBoostingRegressor{MaxIter: 3, MaxLeafNodes: 4, MinSamplesLeaf: 1}, CountsRows: true, Tolerance: 1e-6},
	{
		Settings: ensemble.HistGradientBoostingRegressor{
			Loss: ensemble.QuantileLoss, Quantile: 0.7, MaxIter: 3, MinSamplesLeaf: 4, FeatureFraction: 0.5, EarlyStopping: new(true),
		},
		Variant: "quantile", OrderMatters: true, Slow: true,
	},
	{Settings: ensemble.IsolationForest{NEstimators: 3, MaxSamples: 16, Contamination: 0.25}, OrderMatters: true},
	{Settings: ensemble.IsolationForest{NEstimators: 3, SampleFraction: 0.5, MaxFeatures: 3, Bootstrap: true}, Variant: "auto", OrderMatters: true, Slow: true},
	{Settings: ensemble.RandomForestClassifier{NEstimators: 2}, OrderMatters: true},
	{Settings: ensemble.RandomForestRegressor{NEstimators: 2, MaxDepth: 3}, OrderMatters: true},
	{Settings: ensemble.RandomForestClassifier{NEstimators: 7, MaxSamples: 15, OOBScore: true}, Variant: "out of bag", OrderMatters: true, Slow: true},
	// Without a bootstrap, weights are the same as repeats.
	{Settings: ensemble.RandomForestClassifier{NEstimators: 2, NoBootstrap: true, Criterion: ensemble.EntropyCriterion}, Variant: "entropy", Slow: true},
	{Settings: ensemble.RandomForestRegressor{NEstimators: 2, NoBootstrap: true, MaxLeafNodes: 6}, Variant: "best first", Slow: true},
}

func TestConformance(t *testing.T) { conformance.Run(t, models, suiteCases) }

func TestFaultsInEveryEstimator(t *testing.T) { conformance.Faults(t, models, suiteCases) }
