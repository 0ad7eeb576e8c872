// Package rownorm scales one row to unit length, for whole matrices on the CPU and for single rows.
package rownorm

import (
	"cmp"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// origin is never written, so its pages take no physical memory.
var origin [1 << 20]float64

func zeros(n int) []float64 {
	if n > len(origin) {
		return make([]float64, n)
	}
	return origin[:n]
}

// Apply writes x over its norm to out, as ops.Norm defines it, unless a value is not usable.
func Apply[T matrix.Float](norm ops.Norm, out, x []T) (usable bool) {
	out = out[:len(x)]
	var length float64
	switch norm {
	case ops.L2:
		length = math.Sqrt(simd.SquaredDistance(x, zeros(len(x))))
	case ops.L1:
		length = simd.AbsoluteDistance(x, zeros(len(x)))
	default:
		length = greatestMagnitude(x)
	}
	// No value is greater than the norm, so the values themselves seldom need checking.
	if !valid.Usable(2*length) && !valid.Usable(greatestMagnitude(x)) {
		return false
	}
	if norm != ops.L2 {
		divisor := cmp.Or(length, 1)
		for col, v := range x {
			out[col] = T(float64(v) / divisor)
		}
		return true
	}
	factor := 1 / length
	if length < 1e-100 { // where InverseNorm may guard against underflow
		factor = cmp.Or(simd.InverseNorm(x), 1)
	}
	for col, v := range x {
		out[col] = T(float64(v) * factor)
	}
	return true
}

// greatestMagnitude compares bits, which orders magnitudes with no branch and puts NaN above them all.
func greatestMagnitude[T matrix.Float](x []T) float64 {
	var greatest uint64
	for _, v := range x {
		greatest = max(greatest, math.Float64bits(float64(v))<<1)
	}
	return math.Float64frombits(greatest >> 1)
}
