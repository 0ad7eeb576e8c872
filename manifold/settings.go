package manifold

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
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
	UMAP   // without the two fields that have a row for each row
	metric ops.Metric
	start  []float32      // InitEmbedding
	given  *ops.Neighbors // PrecomputedKNN, with distances for keys
}

// resolve checks the plain fields, for this many rows, and fills in their defaults.
func (u UMAP) resolve(rows int) (r resolved, err error) {
	if u.InitEmbedding == nil {
		u.Init = cmp.Or(u.Init, Spectral)
	} else if u.Init != "" {
		return r, &data.SettingError{Field: "Init", Value: fmt.Sprintf("%q", u.Init), Want: "empty when InitEmbedding is given"}
	}
	u.InitEmbedding, u.PrecomputedKNN = nil, nil
	u.NNeighbors, u.NComponents = cmp.Or(u.NNeighbors, 15), cmp.Or(u.NComponents, 2)
	u.LearningRate, u.Spread = cmp.Or(u.LearningRate, 1), cmp.Or(u.Spread, 1)
	u.NEpochs, u.NegativeSampleRate = setting.Or(u.NEpochs, defaultEpochs(rows)), setting.Or(u.NegativeSampleRate, 5)
	u.MinDist, u.SetOpMixRatio, u.TargetWeight = setting.Or(u.MinDist, 0.1), setting.Or(u.SetOpMixRatio, 1), setting.Or(u.TargetWeight, 0.5)
	u.LocalConnectivity, u.RepulsionStrength = setting.Or(u.LocalConnectivity, 1), setting.Or(u.RepulsionStrength, 1)
	r.metric, err = ops.MetricOf(u.Metric, data.Euclidean, data.Cosine, data.Manhattan)
	err = cmp.Or(err, setting.OneOf("Init", u.Init, Spectral, PCA, Random),
		setting.Within("NNeighbors", u.NNeighbors, 2, math.MaxInt32), setting.Within("NComponents", u.NComponents, 1, maxComponents),
		setting.Within("NEpochs", *u.NEpochs, 0, math.MaxInt32), setting.Within("NegativeSampleRate", *u.NegativeSampleRate, 0, maxNegatives),
		setting.Within("LearningRate", u.LearningRate, 0, maxLearningRate),
		setting.Within("Spread", u.Spread, 1e-12, 1e12), setting.Within("MinDist", *u.MinDist, 0, u.Spread),
		setting.Fraction("SetOpMixRatio", u.SetOpMixRatio), setting.Fraction("TargetWeight", u.TargetWeight),
		setting.NotNegative("LocalConnectivity", u.LocalConnectivity), setting.NotNegative("RepulsionStrength", u.RepulsionStrength),
		setting.NotNegative("A", &u.A), setting.NotNegative("B", &u.B))
	u.NNeighbors = min(u.NNeighbors, rows)
	switch {
	case err != nil:
		return r, err
	case rows < 2:
		return r, fmt.Errorf("%w: X has %d row, and a neighbour graph needs at least 2", data.ErrInvalidInput, rows)
	case u.NNeighbors > math.MaxInt32/rows:
		return r, setting.Within("NNeighbors", u.NNeighbors, 2, math.MaxInt32/rows)
	case u.A == 0 && u.B == 0:
		u.A, u.B = fitCurve(*u.MinDist, u.Spread)
	case u.A == 0:
		return r, &data.SettingError{Field: "A", Value: u.A, Want: "positive when B is given"}
	case u.B == 0:
		return r, &data.SettingError{Field: "B", Value: u.B, Want: "positive when A is given"}
	}
	u.Metric = r.metric.Name()
	r.UMAP = u
	return r, nil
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
