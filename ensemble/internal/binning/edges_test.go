package binning

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func edgesOf(values, weights []float64, maxBins int, tails bool) []float64 {
	return new(sorter).distribution(values, weights).edges(maxBins, tails)
}

func TestEdgesAreScikitLearns(t *testing.T) {
	nan, next := math.NaN(), math.Nextafter
	for name, c := range map[string]struct{ values, weights, want []float64 }{
		"no values":            {[]float64{nan, math.Inf(1)}, nil, nil},
		"one value":            {[]float64{0, math.Copysign(0, -1), nan}, nil, nil},
		"midpoints":            {[]float64{5, -1, 2, 2, nan, 3}, nil, []float64{0.5, 2.5, 4}},
		"adjacent numbers":     {[]float64{next(next(1, 2), 2), next(1, 2)}, nil, []float64{next(1, 2)}},
		"quantiles between":    {[]float64{8, 7, 6, 5, 4, 3, 2, 1}, nil, []float64{2.5, 4.5, 6.5}},
		"quantiles on a value": {[]float64{1, 2, 3, 4, 5, 6, 7}, nil, []float64{2, 4, 6}},
		"repeats are dropped":  {[]float64{0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4}, nil, []float64{0, 2}},
		"weights":              {[]float64{1, 2, 3, 4, 5}, []float64{1, 0.25, 0.25, 0.25, 0.25}, []float64{1, 1.5, 3.5}},
	} {
		assert.Equal(t, c.want, edgesOf(c.values, c.weights, 4, false), name)
	}
}

func TestValuesAreSortedAtEveryScale(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, scale := range [][2]float64{{0, 1}, {1.7e9, 1e3}, {-1e15, 100}, {0, 1e100}, {0, 1e-300}} {
		values := make([]float64, 3000)
		for i := range values {
			values[i] = scale[0] + scale[1]*random.NormFloat64()
		}
		d := new(sorter).distribution(values, nil)
		assert.Equal(t, slices.Compact(slices.Sorted(slices.Values(values))), d.values, scale)
		assert.InDelta(t, len(values), d.upTo[len(d.upTo)-1], 0)
	}
}

func TestTailsGetNarrowBinsAndNoneIsWasted(t *testing.T) {
	random, values := rand.New(rand.NewPCG(3, 4)), make([]float64, 50_000)
	for i := range len(values) / 2 { // the others are zero
		values[i] = math.Round(10 * math.Exp(2*random.NormFloat64()))
	}
	for _, maxBins := range []int{2, 3, 16, 255} {
		edges := edgesOf(values, nil, maxBins, true)
		counts := make([]int, len(edges)+1)
		for _, v := range values {
			counts[sort.SearchFloat64s(edges, v)]++
		}
		require.LessOrEqual(t, len(counts), maxBins)
		assert.GreaterOrEqual(t, len(counts), maxBins-maxBins/50)
		assert.Positive(t, slices.Min(counts))
		if maxBins == 255 {
			assert.Less(t, counts[len(counts)-1], 5, "a quantile would have 196 rows")
		}
	}
}
