package covariance_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/covariance"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
)

// An estimator that has no case here runs with its zero settings.
var suiteCases = []conformance.Case{
	{Settings: covariance.LedoitWolf{}},
	{Settings: covariance.LedoitWolf{NoPrecision: true, AssumeCentered: true}, Variant: "no precision", Slow: true},
}

func TestConformance(t *testing.T) { conformance.Run(t, models, suiteCases) }

func TestFaultsInEveryEstimator(t *testing.T) { conformance.Faults(t, models, suiteCases) }
