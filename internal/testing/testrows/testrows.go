// Package testrows draws matrices for property tests.
package testrows

import (
	"math"
	"math/rand/v2"

	"pgregory.net/rapid"
)

// Hostile draws rows of the kinds that defeat a low-precision distance prefilter: exact ties, near ties, huge
// outliers, and any offset and scale. Every value is finite in float32.
func Hostile(t *rapid.T, maxRows int) [][]float64 {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "values"), 0))
	n, cols := 1+random.IntN(maxRows), rapid.SampledFrom([]int{1, 2, 3, 4, 7, 16, 20, 33, 70, 128, 131}).Draw(t, "cols")
	scale := rapid.SampledFrom([]float64{1, 1e-3, 255, 1e-30, 1e-41, 1e15}).Draw(t, "scale")
	offset := rapid.SampledFrom([]float64{0, 3, 1e4}).Draw(t, "offset")
	kind := rapid.SampledFrom([]string{"normal", "grid", "near ties", "outliers", "far groups", "sparse", "any size"}).Draw(t, "kind")
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = make([]float64, cols)
		size, group := math.Pow(10, float64(random.IntN(19))), float64(random.IntN(3))
		outlier := random.IntN(20) == 0
		for col := range rows[i] {
			v := random.NormFloat64()
			switch {
			case kind == "grid":
				v = math.Round(v)
			case kind == "near ties":
				v = math.Round(v) + 1e-6*random.NormFloat64()
			case kind == "outliers" && outlier, kind == "any size":
				v *= size
			case kind == "far groups":
				v += 3000 * group
			case kind == "sparse" && random.IntN(10) > 0:
				v = 0
			}
			rows[i][col] = (v + offset) * scale
		}
	}
	return rows
}

// Centers draws between 1 and maxCenters centres for the rows, row-major in one slice. Some are copies of
// rows, some are reflections of one row through another, which is then as far from both, and a few are far away.
func Centers(t *rapid.T, rows [][]float64, maxCenters int) []float64 {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "centers"), 0))
	far := rapid.SampledFrom([]float64{1, 1e5, 1e40}).Draw(t, "far")
	var centers []float64
	for range 1 + random.IntN(maxCenters) {
		a, b, kind := rows[random.IntN(len(rows))], rows[random.IntN(min(len(rows), 3))], random.IntN(10)
		for col, v := range b {
			switch {
			case kind == 0:
				v = far * a[col]
			case kind < 5:
				v = 2*a[col] - v
			case kind < 9:
				v = a[col]
			}
			centers = append(centers, v)
		}
	}
	return centers
}
