package simd

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/table"
)

// Like SquaredDistance, these are definitions that every back end reproduces to the bit.

// lanes is sixteen running sums, each of every sixteenth column.
type lanes [16]float64

func (s *lanes) total() float64 {
	quarter := func(i int) float64 { return (s[i] + s[i+1]) + (s[i+2] + s[i+3]) }
	return (quarter(0) + quarter(4)) + (quarter(8) + quarter(12))
}

// ScaledSquaredDistance is SquaredDistance from x times scale, with each product rounded.
func ScaledSquaredDistance[T table.Float](x []T, scale float64, other []float64) float64 {
	var s lanes
	for i, v := range x {
		difference := float64(float64(v)*scale) - other[i]
		s[i%16] = math.FMA(difference, difference, s[i%16])
	}
	return s.total()
}

// AbsoluteDistance is the Manhattan distance.
func AbsoluteDistance[T table.Float](x []T, other []float64) float64 {
	var s lanes
	for i, v := range x {
		s[i%16] += math.Abs(float64(v) - other[i])
	}
	return s.total()
}

// InverseNorm returns one over the Euclidean length of x. It is zero for a row of zeros, or one
// shorter than about 1e-290.
func InverseNorm[T table.Float](x []T) float64 {
	const least, magnified = 0x1p-900, 0x1p512
	for _, scale := range [...]float64{1, magnified} {
		var s lanes
		for i, v := range x {
			scaled := float64(float64(v) * scale)
			s[i%16] = math.FMA(scaled, scaled, s[i%16])
		}
		if squared := s.total(); !(squared < least) {
			return scale / math.Sqrt(squared)
		}
	}
	return 0
}
