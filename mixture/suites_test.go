package mixture_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
	"github.com/gpuaccel/gpuaccel/mixture"
)

func suiteCase(variant string, settings mixture.GaussianMixture, slow bool) conformance.Case {
	// These must suit rows of any width.
	unfinished := mixture.GaussianMixture{NComponents: 2, CovarianceType: settings.CovarianceType, InitParams: settings.InitParams, MaxIter: new(1)}
	return conformance.Case{Settings: settings, Variant: variant, Unfinished: unfinished, OrderMatters: settings.MeansInit == nil, Slow: slow}
}

// fromCenters has a start that the rows do not affect, whatever InitParams is.
func fromCenters(form mixture.CovarianceType) mixture.GaussianMixture {
	return mixture.GaussianMixture{
		CovarianceType: form, InitParams: mixture.Random,
		WeightsInit: []float64{0.5, 0.25, 0.25}, MeansInit: conformance.Centers(), PrecisionsInit: identities(form, 3, conformance.Cols),
	}
}

var suiteCases = []conformance.Case{
	suiteCase("", fromCenters(mixture.Full), false),
	suiteCase("tied", fromCenters(mixture.Tied), true),
	suiteCase("from k-means", mixture.GaussianMixture{NComponents: 3, CovarianceType: mixture.Diag}, true),
	suiteCase("at random", mixture.GaussianMixture{NComponents: 2, CovarianceType: mixture.Spherical, InitParams: mixture.Random, NInit: 2}, true),
}

func TestConformance(t *testing.T) { conformance.Run(t, models, suiteCases) }

func TestFaultsInEveryEstimator(t *testing.T) { conformance.Faults(t, models, suiteCases) }
