package decomposition_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
)

// An estimator that has no case here runs with its zero settings.
var suiteCases = []conformance.Case{
	{Settings: decomposition.PCA{NComponents: 2, Whiten: true}},
	{Settings: decomposition.IncrementalPCA{NComponents: 2, Whiten: true}},
}

func TestConformance(t *testing.T) { conformance.Run(t, models, suiteCases) }

func TestFaultsInEveryEstimator(t *testing.T) { conformance.Faults(t, models, suiteCases) }
