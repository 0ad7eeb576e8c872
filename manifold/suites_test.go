package manifold_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
	"github.com/gpuaccel/gpuaccel/manifold"
)

// An estimator that has no case here runs with its zero settings.
var suiteCases = []conformance.Case{
	{Settings: manifold.UMAP{NEpochs: new(10)}, OrderMatters: true, Slow: true},
	{Settings: manifold.TSNE{Perplexity: 2, MaxIter: 2}, OrderMatters: true, Slow: true},
	{
		Settings: manifold.SpectralEmbedding{Affinity: data.RBFAffinity, Gamma: 0.02, EigenTol: new(0.9)}, OrderMatters: true, Slow: true,
		Wide: manifold.SpectralEmbedding{NNeighbors: 5, EigenTol: new(0.1)}, // a GPU gives the kernel's rows their zeros
	},
}

func TestConformance(t *testing.T) {
	manifold.ExaggerateFor(t, 1)
	conformance.Run(t, models, suiteCases)
}

func TestFaultsInEveryEstimator(t *testing.T) {
	manifold.ExaggerateFor(t, 1)
	conformance.Faults(t, models, suiteCases)
}
