package seam

import (
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/exact"
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// MaxMagnitude is the greatest value whose squares can be summed over any matrix in float64.
const MaxMagnitude = 1e144

// minMagnitude is where the squares of differences begin to underflow.
const minMagnitude = 1e-138

// Usable reports whether v is finite and not too large.
func Usable(v float64) bool { return -MaxMagnitude <= v && v <= MaxMagnitude }

// Squarable reports whether v is large enough for the squares of differences of that size.
func Squarable(v float64) bool { return math.Abs(v) >= minMagnitude }

// CheckValues returns an error for the first number that is not usable.
func CheckValues(input string, h table.Host) error {
	if h.Single {
		return checkValues(input, h, h.Float32s)
	}
	return checkValues(input, h, h.Float64s)
}

func checkValues[T table.Float](input string, h table.Host, values []T) error {
	for row := 0; row < h.Rows && h.Cols > 0; row++ {
		for col, v := range values[row*h.Stride:][:h.Cols] {
			if !Usable(float64(v)) {
				return &data.ValueError{Input: input, Row: row, Col: col, Value: float64(v)}
			}
		}
	}
	return nil
}

// Magnitudes is the least and greatest absolute value in a matrix, zeros aside.
// Both are zero if there is nothing else.
type Magnitudes struct{ Least, Greatest float64 }

// CheckFit refuses data whose distances would all round to zero.
func (m Magnitudes) CheckFit() error {
	if m.Greatest > 0 && m.Greatest < minMagnitude {
		return fmt.Errorf("%w: the largest magnitude in X is %g, which is too small to square in float64; rescale the data",
			data.ErrInvalidInput, m.Greatest)
	}
	return nil
}

// SumWindow returns the window that holds exact sums of weight x value, and of the weights alone.
func (m Magnitudes) SumWindow(shape table.Shape, weights *Weights) exact.Window {
	low, high := 0, 1
	if m.Greatest > 0 {
		fractionBits := 52
		if shape.Single {
			fractionBits = 23
		}
		low, high = min(low, math.Ilogb(m.Least)-fractionBits), max(high, math.Ilogb(m.Greatest)+1)
	}
	if weights != nil {
		low, high = low+weights.lowestBit, high+1
	}
	return exact.WindowFor(low, high)
}

// ErrNilContext is a call that was given no context.
var ErrNilContext = fmt.Errorf("%w: %w", data.ErrInvalidInput, gpu.ErrNilContext)
