package forest

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func TestTreesFollowTheSpecification(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(name string, values ...int) int { return rapid.SampledFrom(values).Draw(t, name) }
		p := &ops.ForestProblem{
			Rows: pick("rows", 1, 2, 9, 70, 300, 1300), Classes: pick("classes", 0, 2, 3, 11), Seed: rapid.Uint64().Draw(t, "seed"), Unit: 1,
			MaxDepth: pick("depth", 1, 4, 99), MinSplitRows: pick("split", 2, 7), MinRows: pick("leaf", 1, 1, 3),
			MinWeight: int64(pick("weight", 1, 1, 4)), MinDecrease: float64(pick("decrease", 0, 0, 1)), Smoothing: 3,
		}
		if p.Classes > 0 {
			p.Criterion = ops.Criterion(pick("criterion", int(ops.Gini), int(ops.Entropy)))
		}
		if p.Rows > 300 {
			p.MaxDepth = min(p.MaxDepth, 3)
		}
		random := rand.New(rand.NewPCG(p.Seed, 0))
		missing := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0, 0.2, 1}), 1, 5).Draw(t, "missing")
		for range missing {
			edges := make([]float64, pick("edges", 0, 1, 6, 40, ops.MissingBin-1))
			for i := range edges {
				edges[i] = float64(i)
			}
			p.Features, p.SubsetRows = append(p.Features, ops.Binned{Edges: edges}), append(p.SubsetRows, pick("subsets", 0, ops.MinSubsetRows))
		}
		p.MaxFeatures = rapid.IntRange(1, len(missing)).Draw(t, "features")
		for range p.Rows {
			for f, share := range missing {
				if p.Bins = append(p.Bins, uint8(random.IntN(len(p.Features[f].Edges)+1))); random.Float64() < share {
					p.Bins[len(p.Bins)-1] = ops.MissingBin
				}
			}
			p.Labels, p.Targets = append(p.Labels, random.Int32N(int32(max(p.Classes, 1)))), append(p.Targets, (random.Int64N(9)-4)<<30)
			p.Weights = append(p.Weights, random.Int32N(3)<<random.IntN(14))
		}
		if p.Weights[0], p.Draws = 1, p.Rows*pick("bootstrap", 0, 1); p.Draws > 0 {
			p.Weights = nil
		}

		trees, err := (&forest{ctx: context.Background()}).Grow(p, 3, 3, func(int) {})
		require.NoError(t, err)
		require.Equal(t, growNaively(p, 5), trees[2])
	})
}
