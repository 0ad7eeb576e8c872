package neighbors_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// An estimator that has no case here runs with its zero settings.
var suiteCases = []conformance.Case{
	{Settings: neighbors.NearestNeighbors{}},
	// These rows are too few for an index. TestFaultsInAnApproximateSearch has enough.
	{Settings: neighbors.NearestNeighbors{Recall: 0.9, Compress: true}, Variant: "at a recall", Slow: true},
	{Settings: neighbors.LocalOutlierFactor{NNeighbors: 5, Contamination: 0.2, Novelty: true}},
	{Settings: neighbors.KNeighborsRegressor{Weights: "distance", Metric: data.Cosine}},
	{Settings: neighbors.KNeighborsRegressor{}, Variant: "several targets", Fit: "FitMulti", Slow: true},
	{Settings: neighbors.KernelDensity{}},
	{Settings: neighbors.KernelDensity{Kernel: neighbors.ExponentialKernel, Metric: data.Manhattan}, Variant: "exponential", Slow: true},
}

func TestConformance(t *testing.T) { conformance.Run(t, models, suiteCases) }

func TestFaultsInEveryEstimator(t *testing.T) { conformance.Faults(t, models, suiteCases) }
