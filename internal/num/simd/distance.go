// Package simd holds the CPU's inner loops: assembly where the processor has the instructions, and
// a plain Go twin of each.
package simd

import (
	"math"
)

//go:generate go run -C ../../../tools ./asmgen -out ../internal/num/simd/simd_amd64.s -stubs ../internal/num/simd/stubs_amd64.go -pkg simd

// SquaredDistance is the one definition of distance that every back end reproduces to the bit:
// in float64, sixteen running sums take every sixteenth column by fused multiply-add, and are then
// added pairwise. The slices have equal length.
func SquaredDistance[T Float](x []T, center []float64) float64 {
	center = center[:len(x)]
	square := func(i int) float64 {
		difference := float64(x[i]) - center[i]
		return float64(difference * difference)
	}
	switch len(x) { // points in a plane or in space, for which SIMD would be all masking and reduction
	case 2:
		return square(0) + square(1)
	case 3:
		return square(0) + square(1) + square(2)
	}
	if useAVX2 && len(x) > 0 {
		switch first := any(&x[0]).(type) {
		case *float32:
			return squaredDistance32AVX2(first, &center[0], len(x))
		case *float64:
			return squaredDistance64AVX2(first, &center[0], len(x))
		}
	}
	return squaredDistanceGo(x, center)
}

func squaredDistanceGo[T Float](x []T, center []float64) float64 {
	var s lanes
	for i, v := range x {
		difference := float64(v) - center[i]
		s[i%16] = math.FMA(difference, difference, s[i%16])
	}
	return s.total()
}

// Nearest returns the index of the centre nearest to x, the lowest of those that tie.
func Nearest[T Float](x []T, centers []float64) int {
	best, least := 0, math.Inf(1)
	for j := range len(centers) / len(x) {
		if d := SquaredDistance(x, centers[j*len(x):]); d < least {
			best, least = j, d
		}
	}
	return best
}
