package forest

import (
	"math"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Settings is those of either estimator, checked and with their defaults. Of a count, its fraction and its rule, at most one is set.
type Settings struct {
	NEstimators, MaxDepth, MaxLeafNodes, MaxBins int
	CategoricalFeatures                          []int
	CategoricalByName                            []string

	MinSamplesSplit, MinSamplesLeaf, MaxFeatures, MaxSamples           int
	MinSplitFraction, MinLeafFraction, FeatureFraction, SampleFraction float64
	FeatureRule                                                        string

	MinWeightFractionLeaf, MinImpurityDecrease, CCPAlpha float64
	NoBootstrap, OOBScore                                bool
	RandomState                                          uint64
}

// featuresToSearch returns how many of the columns a node searches, rounded as in scikit-learn.
func (s *Settings) featuresToSearch(cols int) int {
	count := max(s.MaxFeatures, int(s.FeatureFraction*float64(cols)))
	switch s.FeatureRule {
	case "sqrt":
		count = int(math.Sqrt(float64(cols)))
	case "log2":
		count = bits.Len(uint(cols)) - 1
	}
	return min(max(count, 1), cols)
}

// depthLimit is never more than the leaves or the rows allow, which saves growing what would be pruned.
func (s *Settings) depthLimit(rows int) int {
	depth := rows
	if s.MaxDepth > 0 {
		depth = min(depth, s.MaxDepth)
	}
	if s.MaxLeafNodes > 0 {
		depth = min(depth, s.MaxLeafNodes-1)
	}
	return depth
}

// limit sets the rules that stop a tree, whose rows have this total weight.
func (s *Settings) limit(p *ops.ForestProblem, weight int64) {
	rowsOf := func(count int, fraction float64, least int) int {
		// No node has more rows than there are, and the bound keeps the back ends' arithmetic in range.
		return max(min(max(count, int(math.Ceil(fraction*float64(p.Rows)))), p.Rows+1), least)
	}
	p.MinSplitRows, p.MinRows = rowsOf(s.MinSamplesSplit, s.MinSplitFraction, 2), rowsOf(s.MinSamplesLeaf, s.MinLeafFraction, 1)
	p.MinWeight = max(int64(math.Ceil(s.MinWeightFractionLeaf*float64(weight))), 1)
	p.MaxDepth, p.MaxLeaves = s.depthLimit(p.Rows), s.MaxLeafNodes
	// A gain that equals the minimum must pass, though it has been rounded to float32.
	p.MinDecrease = s.MinImpurityDecrease / p.Unit / p.Unit * float64(weight) * (1 - 0x1p-23)
	p.LeafCost = s.CCPAlpha / p.Unit / p.Unit * float64(weight)
}
