package testrows

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Trait is something that real tables have and normal rows lack.
type Trait struct {
	Name   string
	Cells  bool // whether it calls for several cells of a robust.Survey, under the Euclidean distance
	change func(random *rand.Rand, row []float64, earlier [][]float64)
}

func copyEarlier(random *rand.Rand, row []float64, earlier [][]float64) {
	if len(earlier) > 0 && random.IntN(3) == 0 {
		copy(row, earlier[random.IntN(min(len(earlier), 4))])
	}
}

// Traits are those that a search deals with by cells, or by collapsing copies.
var Traits = []Trait{
	{"a code in large units", true, func(r *rand.Rand, row []float64, _ [][]float64) { row[0] = 1e4 * float64(r.IntN(4)) }},
	{"a column in large units", true, func(_ *rand.Rand, row []float64, _ [][]float64) { row[0] *= 1e4 }},
	{"copies", false, copyEarlier},
	{"binary", false, func(_ *rand.Rand, row []float64, _ [][]float64) {
		for col, v := range row {
			row[col] = max(0, math.Copysign(1, v-1.6))
		}
	}},
	{"far groups, copies, zeros and outliers", true, func(r *rand.Rand, row []float64, earlier [][]float64) {
		row[r.IntN(3)] += 3000
		switch copyEarlier(r, row, earlier); r.IntN(100) {
		case 0:
			clear(row)
		case 1:
			row[r.IntN(len(row))] *= 1e9
		}
	}},
}

// Rows draws standard normal rows of at least three columns, and gives them the trait.
func (t Trait) Rows(n, cols int) [][]float64 {
	random := rand.New(rand.NewPCG(uint64(n), uint64(cols)))
	rows := slices.Collect(slices.Chunk(make([]float64, n*cols), cols))
	for i, row := range rows {
		for col := range row {
			row[col] = random.NormFloat64()
		}
		t.change(random, row, rows[:i])
	}
	return rows
}
