package seam

import (
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/exact"
)

// Weights is checked sample weights. Nil weighs every row 1.
//
// Back ends see each weight times Scale, a power of two that brings the greatest near 1.
// That changes no mean, and keeps products in range.
type Weights struct {
	Values   []float64
	Scale    float64
	Positive int // how many are above zero

	lowestBit int // of any scaled weight
}

// NewWeights checks the weights of a matrix with this many rows.
func NewWeights(values []float64, rows int) (*Weights, error) {
	if values == nil {
		return nil, nil
	}
	if len(values) != rows {
		return nil, &data.ShapeError{What: "number of weights", Got: len(values), Want: rows}
	}
	w := &Weights{Values: values, lowestBit: math.MaxInt32}
	var greatest float64
	for row, v := range values {
		if !(v >= 0 && v <= math.MaxFloat64) {
			return nil, &data.ValueError{Input: "weights", Row: row, Col: -1, Value: v}
		}
		if v > 0 {
			w.Positive++
			w.lowestBit = min(w.lowestBit, exact.LowestBit(v))
			greatest = max(greatest, v)
		}
	}
	if w.Positive == 0 {
		return nil, fmt.Errorf("%w: the weights are all zero", data.ErrInvalidInput)
	}
	exponent := min(-math.Ilogb(greatest), 1023)
	w.Scale, w.lowestBit = math.Ldexp(1, exponent), w.lowestBit+exponent
	return w, nil
}

// At returns a row's scaled weight, which is under 2.
func (w *Weights) At(row int) float64 {
	if w == nil {
		return 1
	}
	return float64(w.Values[row] * w.Scale)
}

// Unscale turns a sum over scaled weights into one over the caller's.
func (w *Weights) Unscale(sum float64) float64 {
	if w == nil {
		return sum
	}
	return sum / w.Scale
}

// Presence returns weights of 1 for the rows that have any, and 0 for the rest.
func (w *Weights) Presence() *Weights {
	present := &Weights{Values: make([]float64, len(w.Values)), Scale: 1, Positive: w.Positive}
	for row, v := range w.Values {
		if v > 0 {
			present.Values[row] = 1
		}
	}
	return present
}
