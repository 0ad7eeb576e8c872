package histogram

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func evenEdges(count int, first, step float64) (edges []float64) {
	for i := range count {
		edges = append(edges, first+float64(i)*step)
	}
	return edges
}

func bothLayouts(rows, features int) Layout {
	return Layout{make([]uint8, rows*(features+1)), features + 1, make([]uint8, features*(rows+3)), rows + 3}
}

func TestBinsAreThoseOfTheDefinition(t *testing.T) {
	nan, lookup := math.NaN(), ops.TreeInput{Col: 1, Lookup: []float64{2, math.NaN(), 0, 1}}
	features := []ops.Binned{
		{Edges: evenEdges(ops.MissingBin-1, -12.7, 0.1)}, // which float32 rounds to either side
		{Edges: []float64{-1e100, math.Copysign(0, -1), 1e-300, 1, 1e100}},
		{TreeInput: ops.TreeInput{Col: 2}},
		{TreeInput: ops.TreeInput{Col: 2, ZeroIsMissing: true}, Edges: []float64{0}},
		{TreeInput: lookup, Edges: []float64{0.5, 1.5}, Categorical: true},
		{TreeInput: lookup, Edges: []float64{0.5, 1.5}, Folds: [][]float64{{0, 1, 2, nan}, {nan, 2, 1, 0}}},
	}
	special := slices.Concat(features[0].Edges, slices.Repeat([]float64{0, math.Copysign(0, -1), 1, 2, 3, 4, -1, nan, -nan, 1e30, -1e30, 1e-45}, 20))
	const rows, cols, stride, firstRow = 1303, 3, 4, 77
	random, wide, narrow := rand.New(rand.NewPCG(1, 2)), make([]float64, rows*stride), make([]float32, rows*stride)
	for i := range wide {
		wide[i] = special[random.IntN(len(special))]
		narrow[i] = float32(wide[i])
	}
	for _, x := range []matrix.Host{matrix.HostOf(rows, cols, stride, wide), matrix.HostOf(rows, cols, stride, narrow)} {
		got, want := bothLayouts(rows, len(features)), bothLayouts(rows, len(features))
		require.NoError(t, Bin(t.Context(), x, features, firstRow, got))
		for row := range rows {
			for f := range features {
				bin := features[f].Bin(x.At(row, features[f].Col), firstRow+row)
				want.ByRow[row*want.RowStride+f], want.ByFeature[f*want.FeatureStride+row] = bin, bin
			}
		}
		assert.Equal(t, want, got)
	}
}

func TestTheFirstUnusableValueIsNamed(t *testing.T) {
	const rows = 5000
	values := make([]float64, 3*rows)
	values[3*10+2] = math.Inf(1) // no feature reads that column
	values[3*2000+1], values[3*2001], values[3*4900] = -1e200, math.Inf(1), math.Inf(-1)
	err := Bin(t.Context(), matrix.HostOf(rows, 3, 3, values), []ops.Binned{{}, {TreeInput: ops.TreeInput{Col: 1}}}, 9, bothLayouts(rows, 2))
	assert.Equal(t, &data.ValueError{Input: "X", Row: 2000, Col: 1, Value: -1e200}, err)
}

func BenchmarkBin(b *testing.B) {
	const rows, cols = 200_000, 28
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float32, rows*cols)
	for i := range values {
		values[i] = random.Float32()
	}
	features, out := make([]ops.Binned, cols), bothLayouts(rows, cols)
	for col := range features {
		features[col] = ops.Binned{TreeInput: ops.TreeInput{Col: col}, Edges: evenEdges(254, 0, 1./255)}
	}
	for b.Loop() {
		require.NoError(b, Bin(b.Context(), matrix.HostOf(rows, cols, cols, values), features, 0, out))
	}
}
