package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func normalValues(random *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

func TestNormalDensitiesHaveThePlainBits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, cols := range []int{4, 8, 36} {
		tile, mean, scale, factor := normalValues(random, cols*NormalRows), normalValues(random, cols), normalValues(random, cols), make(Triangle, TriangleSize(cols))
		lastRow := normalValues(random, cols)
		for i := range cols {
			for j, v := range lastRow[:i+1] {
				factor.Set(i, j, v+float64(cols-1-i))
			}
		}
		want, got := make([]float64, len(tile)), slices.Clone(tile)
		whitenGo(want, tile, mean, factor)
		Whiten(got, got, mean, factor)
		assert.Equal(t, want, got)
		var product float64
		for col, v := range lastRow {
			product += v * (tile[col*NormalRows] - mean[col])
		}
		assert.InDelta(t, product, got[(cols-1)*NormalRows], 1e-12)

		testScores(t, want, nil, nil, func(scores, floors []float64) {
			LogCorrelated(scores, floors, make([]float64, (cols+TriangleStrip)*NormalRows), tile, mean, factor, 3)
		})
		testScores(t, tile, mean, scale, func(scores, floors []float64) { LogNormal(scores, floors, tile, mean, scale, 3) })
	}
}

// testScores compares scores with logNormalGo's, with no floors, with floors over all of them, and over all but each one.
func testScores(t *testing.T, tile, mean, scale []float64, score func(scores, floors []float64)) {
	want, got := make([]float64, NormalRows), make([]float64, NormalRows)
	logNormalGo(want, tile, mean, scale, 3)
	score(got, slices.Repeat([]float64{math.Inf(-1)}, NormalRows))
	assert.Equal(t, want, got)
	for exact := -1; exact < NormalRows; exact++ {
		floors := slices.Repeat([]float64{3}, NormalRows)
		if exact >= 0 {
			floors[exact] = want[exact]
		}
		score(got, floors)
		for row, v := range got {
			assert.True(t, v == want[row] || want[row] < v && v < floors[row], "row %d", row)
		}
		if exact < 0 && useAVX2 && len(tile) > 32*NormalRows {
			assert.NotEqual(t, want, got, "the sums stop early")
		}
	}
}

func TestListedRowsHaveThePlainBits(t *testing.T) {
	testListedRows[float32](t)
	testListedRows[float64](t)
}

func testListedRows[T Float](t *testing.T) {
	random, list := rand.New(rand.NewPCG(3, 4)), slices.Repeat([]int32{6, 0, 2, 2, 5, 1}, NormalRows/6)
	for _, cols := range []int{1, 4, 7, 39} {
		x, center := Block[T]{Rows: 7, Cols: cols, Stride: cols + 1}, normalValues(random, cols)
		for _, v := range normalValues(random, x.Rows*x.Stride) {
			x.Values = append(x.Values, T(v))
		}
		var memory [5]Buffer
		gathered, tile, squares := memory[4].Block(len(list), cols), normalValues(random, NormalRows*padded(cols, TriangleStrip)), 0.0
		GatherRows(gathered, x, list)
		wantTile := make([]float64, len(tile))
		for i, row := range list {
			for col, v := range x.Row(int(row)) {
				assert.Equal(t, float64(v), gathered.Row(i)[col])
				wantTile[col*NormalRows+i], squares = float64(v), squares+float64(v)*float64(v)
			}
		}
		assert.InEpsilon(t, squares, ToTile(tile, x, list), 1e-12)
		assert.Equal(t, wantTile, tile)

		want, got, wantSums, gotSums := memory[0].Zeros(5, cols), memory[1].Zeros(5, cols), memory[2].Zeros(2, cols), memory[3].Zeros(2, cols)
		for range 2 {
			deviationsGo(want, wantSums, x, list, center, []float64{1, 2, 3, 0.5, 4})
			Deviations(got, gotSums, x, list[:5], center, []float64{1, 4, 9, 0.25, 16})
			addDeviationsGo(wantSums, gathered, list, center, []float64{0.1, 2, 3})
			AddDeviations(gotSums, gathered, list[:3], center, []float64{0.1, 2, 3})
		}
		assert.Equal(t, want, got)
		for i := range 2 {
			assert.Equal(t, wantSums.Row(i), gotSums.Row(i))
		}
	}
}

func TestSumAndCountNonzero(t *testing.T) {
	assert.InDelta(t, 63, Sum([]float64{1, 2, 4, 8, 16, 32}), 0)
	assert.Equal(t, 6, CountNonzero([]float64{1, 0, 5e-324, 2, 0, 3, math.Copysign(0, -1), 4, 0, 5}))
}

func TestColumnMaximaAndScaleAbove(t *testing.T) {
	const cols = 31
	random := rand.New(rand.NewPCG(5, 6))
	x, greatest, scaled := Packed(normalValues(random, 3*cols), cols), make([]float64, cols), make([]float64, cols)
	ColumnMaxima(greatest, x)
	ScaleAbove(scaled, x.Row(0), greatest, x.Row(1))
	for col := range cols {
		want := []float64{max(x.Row(0)[col], x.Row(1)[col], x.Row(2)[col]), 0}
		if want[0] == x.Row(0)[col] {
			want[1] = want[0] * x.Row(1)[col]
		}
		assert.Equal(t, want, []float64{greatest[col], scaled[col]})
	}
}
