package split

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func withBins(count int) ops.Binned { return ops.Binned{Edges: make([]float64, count-1)} }

func add(h []int64, bin int, weight, sum int64) {
	h[ops.RowsPlane*bins+bin]++
	h[ops.WeightPlane*bins+bin] += weight
	h[ops.SumPlane*bins+bin] += sum
}

func binsOf(set ops.BinSet, among ...uint8) (in []uint8) {
	for _, bin := range among {
		if set.Has(bin) {
			in = append(in, bin)
		}
	}
	return in
}

func TestBestSplitsOfFourRows(t *testing.T) {
	const missing = ops.MissingBin
	rule, number, category := ops.SplitRule{MinRows: 1, MinWeight: 1}, withBins(3), withBins(3)
	category.Categorical = true
	rising := number
	rising.Monotone = 1
	for name, c := range map[string]struct {
		feature ops.Binned
		sums    [4]int64 // of a row in each of the three bins, and of a missing one
		score   float64
		left    []uint8
	}{
		"missing goes right":     {number, [4]int64{-2, -2, 3, 3}, 26, []uint8{0, 1}},
		"missing goes left":      {number, [4]int64{-2, 3, 3, -2}, 26, []uint8{0, missing}},
		"missing is alone":       {number, [4]int64{1, 1, 1, 5}, 28, []uint8{0, 1, 2}},
		"categories are sorted":  {category, [4]int64{3, -2, 3, -2}, 26, []uint8{0, 2}},
		"only a rise is allowed": {rising, [4]int64{9, 0, 0, 4}, 43, []uint8{0, 1, 2}},
	} {
		var h Histogram
		for i, bin := range []int{0, 1, 2, missing} {
			add(h[:], bin, 1, c.sums[i])
		}
		score, left := new(Scanner).Best(&h, &c.feature, &rule, ops.Unbounded)
		assert.InDelta(t, c.score, score, 1e-12, name)
		assert.Equal(t, c.left, binsOf(left, 0, 1, 2, missing), name)
	}
}

// randomNode returns features of every kind and their histograms. Some are copies or mirror images, so that scores tie.
func randomNode(random *rand.Rand) (features []ops.Binned, histograms []int64) {
	count, rows, offset := 1+random.IntN(40), random.IntN(1<<random.IntN(10)), random.Int64N(2)<<23
	weights, sums, own := make([]int64, rows), make([]int64, rows), make([]int, rows)
	for i := range rows {
		weights[i], sums[i] = 1+random.Int64N(1<<random.IntN(25)), offset+random.Int64N(1<<random.IntN(23))-2
	}
	histograms = make([]int64, count*FeatureSize)
	for f, used := 0, 1; f < count; f++ {
		kind := random.IntN(8)
		if kind > 1 {
			used = min(1+random.IntN(2<<random.IntN(9)), ops.MissingBin)
		}
		feature := withBins(used)
		feature.Categorical, feature.Monotone = kind == 2, map[int]int{3: 1, 4: -1}[kind]
		for i := range rows {
			switch {
			case kind == 1 && own[i] != ops.MissingBin:
				own[i] = used - 1 - own[i]
			case kind == 5 && i%3 == 0:
				own[i] = ops.MissingBin
			case kind > 1:
				own[i] = random.IntN(used)
			}
			add(histograms[f*FeatureSize:], own[i], weights[i], sums[i])
		}
		features = append(features, feature)
	}
	return features, histograms
}

func TestTheFilterNeverLosesTheWinner(t *testing.T) {
	random, found := rand.New(rand.NewPCG(1, 2)), 0
	for range 1500 {
		features, histograms := randomNode(random)
		search := ops.Search{Bounds: ops.Unbounded, Features: []uint64{random.Uint64() | random.Uint64()}}
		if random.IntN(5) == 0 {
			search.Bounds = ops.Bounds{Lower: 0.5, Upper: 2}
		}
		r := &ops.Round{
			Rule:   ops.SplitRule{MinRows: 1 + random.Int64N(8), MinWeight: 1 << random.IntN(24), L2: []float64{0, 0, 1e6, 1e300}[random.IntN(4)], MinSupport: 2},
			Builds: []ops.Build{{Parent: ops.NoSlot}}, Searches: []ops.Search{search},
		}
		want, best := ops.Split{Feature: ops.NoFeature}, math.Inf(-1)
		for f := range features {
			score, left := new(Scanner).Best((*Histogram)(histograms[f*FeatureSize:]), &features[f], &r.Rule, search.Bounds)
			if search.Features[0]>>f&1 != 0 && score > best {
				best, want = score, ops.Split{Score: score, Feature: f, Left: left}
			}
		}
		for bin := range bins {
			if want.Total = plus(want.Total, totalsAt((*Histogram)(histograms), uint8(bin))); want.Left.Has(uint8(bin)) {
				want.Part = plus(want.Part, totalsAt((*Histogram)(histograms[want.Feature*FeatureSize:]), uint8(bin)))
			}
		}
		got, err := NewSearcher(features).Splits(t.Context(), r, histograms)
		require.NoError(t, err)
		require.Equal(t, []ops.Split{want}, got)
		found += min(want.Feature+1, 1)
	}
	assert.Greater(t, found, 500)
}
