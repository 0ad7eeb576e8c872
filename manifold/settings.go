package manifold

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Limits that keep positions finite, memory sane and cancellation prompt.
const (
	maxComponents   = 4096
	maxNegatives    = 10_000
	maxLearningRate = 1e12
	maxPosition     = 1e30
)

// resolved is checked settings with no default left open. It shares nothing with the caller.
type resolved struct {
	UMAP // without InitEmbedding and PrecomputedKNN
	perRow
	metric ops.Metric
}

// perRow is the settings that have a row for each training row, in the form that the fit takes.
type perRow struct {
	start []float32      // InitEmbedding
	given *ops.Neighbors // PrecomputedKNN, with distances for keys
}

func (m *UMAPModel) resolved() resolved {
	return resolved{m.settings, m.perRow, estimator.Metric(m.settings.Metric)}
}

func defaultEpochs(rows int) int {
	if rows <= 10_000 {
		return 500
	}
	return 200
}

// The uses of the seed, each with a stream of its own.
const (
	seedSearch = iota
	seedSubspace
	seedCells
	seedScatter
	seedJitter
	seedLayout
	seedTransform
)

func (r resolved) seed(use uint64) uint64 { return rng.SplitMix64(r.RandomState, use) }

func (r resolved) smoothing(localConnectivity float64) ops.Smoothing {
	return ops.Smoothing{
		Counted: r.NNeighbors, Squared: r.metric == ops.Euclidean,
		Target: math.Log2(float64(r.NNeighbors)), LocalConnectivity: localConnectivity,
	}
}

// forces describes the layout of a graph in which each row chose k neighbours.
func (r resolved) forces(k int) ops.Forces {
	return ops.Forces{
		Dims: r.NComponents, Epochs: *r.NEpochs, Negatives: *r.NegativeSampleRate, MaxEdges: 4 * max(k, 16),
		LearningRate: r.LearningRate, Seed: r.seed(seedLayout), Curves: newCurves(r.A, r.B, *r.RepulsionStrength),
	}
}
