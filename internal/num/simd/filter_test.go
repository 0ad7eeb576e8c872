package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// drawRounded returns vectors of nearly full length. Their steps are powers of two, so that a score is
// rounded alike with and without fused multiply-adds.
func drawRounded(random *rand.Rand, count, cols int) *Quantized {
	r, x := NewQuantized(count, cols), make([]float64, cols)
	for i := range count {
		for col := range x {
			x[col] = random.NormFloat64()
		}
		Quantize(r, i, Packed(x, cols), []int32{0}, make([]float64, cols), 1)
		r.Steps[i] = float32(math.Ldexp(1, -random.IntN(3)-12))
	}
	return r
}

func scoreOf(rows *Quantized, row int, centers *Quantized, j int, bias float32) float32 {
	dot := 0
	for pair := range pairsIn(rows.cols) {
		x, c := rows.pairs[row*rows.stride+pair], centers.pairs[j*centers.stride+pair]
		dot += int(x[0])*int(c[0]) + int(x[1])*int(c[1])
	}
	return bias - float32(dot)*centers.Steps[j]*rows.Steps[row]
}

func top2Of(scores []float32, first, stride int) Top2 {
	sorted := slices.Sorted(slices.Values(scores))
	return Top2{sorted[0], sorted[1], int32(first + stride*slices.Index(scores, sorted[0]))}
}

func checkFilter(t *testing.T, f *Filter, cols int) {
	const panels, firstRow, firstCenter, limit, fixed = 3, 2, 64, -2, 5
	random, count := rand.New(rand.NewPCG(2, 2)), panels*f.PanelCenters()
	rows, centers, biases := drawRounded(random, firstRow+f.TileRows, cols), drawRounded(random, count, cols), make([]float32, count)
	tile := Tile{Rows: rows, First: firstRow, Panels: make([]uint32, panels*f.PanelSize(cols))}
	for j := range biases {
		biases[j] = random.Float32()
		f.Place(tile.Panels, j, centers, j, biases[j])
	}
	f.Fix(tile.Panels, cols, fixed, limit)
	state := slices.Repeat([]float32{float32(math.Inf(1))}, f.TileRows*f.StateSize())
	flags, out := make([]uint16, count/16*f.TileRows), make([]Top2, f.TileRows)
	f.Track(tile, firstCenter, state)
	f.Within(tile, slices.Repeat([]float32{limit}, f.TileRows), flags, f.TileRows)
	f.ReduceTop2(state, out)

	for row, top2 := range out {
		scores, byLane := make([]float32, count), make([][]float32, f.Lanes)
		for j := range scores {
			if scores[j] = scoreOf(rows, firstRow+row, centers, j, biases[j]); j == fixed {
				scores[j] = limit
			}
			byLane[j%f.Lanes] = append(byLane[j%f.Lanes], scores[j])
			flagged := flags[j/16*f.TileRows+row]>>(j%16)&1 == 1
			require.Equal(t, scores[j] <= limit, flagged, "%d columns: row %d and centre %d score %v", cols, row, j, scores[j])
		}
		assert.Equal(t, top2Of(scores, firstCenter, 1), top2, "%d columns, row %d", cols, row)
		for lane, own := range byLane {
			got := f.Lane(state[row*f.StateSize():], lane)
			assert.Equal(t, top2Of(own, firstCenter+lane, f.Lanes), got, "%d columns, row %d, lane %d", cols, row, lane)
		}
	}
}

func TestFiltersMatchTheirDefinition(t *testing.T) {
	for _, f := range Filters() {
		t.Run(f.Name, func(t *testing.T) {
			for _, cols := range []int{1, 2, 7, 8, 11, 37} {
				checkFilter(t, f, cols)
			}
		})
	}
}
