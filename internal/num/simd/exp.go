package simd

import "math"

// Exp replaces each value, which is not positive, by its exponential to within a few rounding units.
// A result too small for a normal number may be zero. Every processor gives the same bits, as does kernels/kernelsum/exp.cuh.
func Exp(values []float64) { Decay(values, 0, -1) }

// Decay replaces each value v by the [Exp] of (from - v) rate.
func Decay(values []float64, from, rate float64) {
	done := 0
	if useAVX512 && len(values) >= 8 {
		decayAVX512(&values[0], len(values)/8, from, rate)
		done = len(values) &^ 7
	}
	if n := vectorLen(len(values) - done); n > 0 {
		decayAVX2(&values[done], n/4, from, rate)
		done += n
	}
	for i := done; i < len(values); i++ {
		values[i] = expGo(float64((from - values[i]) * rate))
	}
}

// expGo writes x as n ln 2 + r (Cody and Waite's reduction), and multiplies the Taylor series of r by 2^n.
func expGo(x float64) float64 {
	const ln2High, rounder = 0x1.62e42fefa39efp-1, 0x1.8p52
	if x < -709 { // where n is -1023, for which the bits below make zero
		return 0
	}
	shifted := math.FMA(x, math.Log2E, rounder) // has n in its low bits
	n := shifted - rounder
	r := math.FMA(-n, math.Ln2-ln2High, math.FMA(-n, ln2High, x))
	sum := expSeries[0]
	for _, c := range expSeries[1:] {
		sum = math.FMA(sum, r, c)
	}
	return float64(sum * math.Float64frombits((math.Float64bits(shifted)+1023)<<52))
}

var expSeries = [...]float64{1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6, 0.5, 1, 1}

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
