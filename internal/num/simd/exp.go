package simd

import "math"

// Exp replaces each value, which is not positive, by its exponential to within a few rounding units.
// A result too small for a normal number may be zero.
func Exp(values []float64) {
	done := vectorLen(len(values))
	if done > 0 {
		expAVX2(&values[0], done/4)
	}
	for i := done; i < len(values); i++ {
		values[i] = math.Exp(values[i])
	}
}

// Log1p replaces each value, which is from 0 to 1e300, by log(1 + x), to within a few rounding units.
func Log1p(values []float64) {
	done := vectorLen(len(values))
	if done > 0 {
		log1pAVX2(&values[0], done/4)
	}
	for i := done; i < len(values); i++ {
		values[i] = math.Log1p(values[i])
	}
}
