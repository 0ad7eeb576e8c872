package manifold

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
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
	UMAP // without the two fields that have a row for each row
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

func (r resolved) seed(use uint64) uint64 { return ops.Mix(r.RandomState, use) }

// smoothing is for k neighbours, beside which a fitted row counts itself.
func (r resolved) smoothing(k int, localConnectivity float64) ops.Smoothing {
	return ops.Smoothing{
		K: k, Counted: r.NNeighbors, Squared: r.metric == ops.Euclidean,
		Target: math.Log2(float64(r.NNeighbors)), LocalConnectivity: localConnectivity,
	}
}

func (r resolved) forces() ops.Forces {
	return ops.Forces{
		Dims: r.NComponents, Epochs: *r.NEpochs, Negatives: *r.NegativeSampleRate, LearningRate: r.LearningRate,
		Seed: r.seed(seedLayout), Curves: ops.NewCurves(r.A, r.B, *r.RepulsionStrength),
	}
}
