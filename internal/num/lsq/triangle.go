package lsq

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// triangle is the R of some independent columns. What lies below its diagonal is ignored.
type triangle struct {
	columns [][]float64
	order   []int // where each column came from
}

// solve returns the inverse times the start of v.
func (t triangle) solve(v []float64) []float64 {
	v = slices.Clone(v[:len(t.columns)])
	for p, column := range slices.Backward(t.columns) {
		v[p] /= column[p]
		floats.AddScaled(v[:p], -v[p], column[:p])
	}
	return v
}

// solveTransposed is solve for the transpose, of a vector in the columns' original order.
func (t triangle) solveTransposed(v []float64) []float64 {
	v = Pick(v, t.order)
	for p, column := range t.columns {
		v[p] = (v[p] - floats.Dot(v[:p], column[:p])) / column[p]
	}
	return v
}

// dropZeros takes out the columns whose coefficients are zero. It restores the triangle by
// Givens rotations of rows p and p + 1, and passes each to rotated.
func (t *triangle) dropZeros(coef []float64, rotated func(p int, cos, sin float64)) {
	for j := len(t.columns) - 1; j >= 0; j-- {
		if coef[t.order[j]] != 0 {
			continue
		}
		t.columns, t.order = slices.Delete(t.columns, j, j+1), slices.Delete(t.order, j, j+1)
		for p := j; p < len(t.columns); p++ {
			length := math.Hypot(t.columns[p][p], t.columns[p][p+1])
			cos, sin := t.columns[p][p]/length, t.columns[p][p+1]/length
			for _, column := range t.columns[p:] {
				column[p], column[p+1] = cos*column[p]+sin*column[p+1], cos*column[p+1]-sin*column[p]
			}
			rotated(p, cos, sin)
		}
	}
}
