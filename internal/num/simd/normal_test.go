package simd

import (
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

		for _, mean := range [][]float64{mean, nil} {
			logNormalGo(want[:NormalRows], tile, mean, scale, 3)
			LogNormal(got[:NormalRows], tile, mean, scale, 3)
			assert.Equal(t, want, got)
		}
	}
}

func TestDeviationsHaveThePlainBits(t *testing.T) {
	random, list := rand.New(rand.NewPCG(3, 4)), []int32{6, 0, 2, 2, 5}
	for _, cols := range []int{1, 4, 7, 39} {
		x, center := Packed(normalValues(random, 7*cols), cols), normalValues(random, cols)
		var memory [4]Buffer
		want, got, wantSums, gotSums := memory[0].Zeros(5, cols), memory[1].Zeros(5, cols), memory[2].Zeros(2, cols), memory[3].Zeros(2, cols)
		for range 2 {
			deviationsGo(want, wantSums, x, list, center, []float64{1, 2, 3, 0.5, 4})
			Deviations(got, gotSums, x, list, center, []float64{1, 4, 9, 0.25, 16})
		}
		assert.Equal(t, want, got)
		assert.Equal(t, wantSums, gotSums)
	}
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
