package simd

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/table"
)

// Like SquaredDistance, these are definitions that every back end reproduces to the bit.

// Dot is the product of x - origin and coef, in sixteen running sums. A nil origin is zero.
func Dot[T table.Float](x []T, origin, coef []float64) float64 {
	var s lanes
	for i, v := range x {
		shifted := float64(v)
		if origin != nil {
			shifted -= origin[i]
		}
		s[i%16] = math.FMA(shifted, coef[i], s[i%16])
	}
	return s.total()
}

// FewOutputs is the most that Affine evaluates by Dot.
const FewOutputs = 3

// Affine writes coef (x - origin) + bias to out. A nil origin is zero.
//
// Beyond FewOutputs each product is one chain of fused multiply-adds from zero, as matrix kernels form
// it. The chain takes each sixteen columns in the order 0, 4, 8, 12, 1, 5, and so on, which lets a
// tensor core's threads load four neighbours each.
func Affine[T table.Float](out []float64, x []T, origin, coef, bias []float64) {
	for j := range bias {
		row := coef[j*len(x):][:len(x)]
		if len(bias) <= FewOutputs {
			out[j] = Dot(x, origin, row) + bias[j]
			continue
		}
		sum := 0.0
		for step := range (len(x) + 15) / 16 * 16 {
			if i := step&^15 | step&3<<2 | step>>2&3; i < len(x) {
				shifted := float64(x[i])
				if origin != nil {
					shifted -= origin[i]
				}
				sum = math.FMA(shifted, row[i], sum)
			}
		}
		out[j] = sum + bias[j]
	}
}
