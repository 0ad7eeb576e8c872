package ops

import "math"

// exp is e^x to about one unit in the last place, by Cody and Waite's range reduction and a Taylor polynomial. Libraries round it
// differently, but this and its twin in kernels/inference/link.cu give the same bits everywhere.
func exp(x float64) float64 {
	const ln2High = 0x1.62e42fefa39efp-1
	x = min(max(x, -750), 710) // beyond which the result is zero or infinite
	k := math.RoundToEven(x * math.Log2E)
	r := math.FMA(k, -0x1.abc9e3b39803fp-56, math.FMA(k, -ln2High, x))
	p := 0.0
	for _, c := range &taylor {
		p = math.FMA(p, r, c)
	}
	// Two factors reach the powers that are not normal numbers.
	half := int(k) >> 1
	return float64(p * math.Float64frombits(uint64(1023+half)<<52) * math.Float64frombits(uint64(1023+int(k)-half)<<52))
}

var taylor = [...]float64{1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6, 0.5, 1, 1}

// sigmoids returns the logistic function of -z and of z. Only the greater is found by subtraction, so a small one keeps its digits.
func sigmoids(z float64) (negative, positive float64) {
	odds := exp(-math.Abs(z))
	lesser := odds / (1 + odds)
	if z < 0 {
		return 1 - lesser, lesser
	}
	return lesser, 1 - lesser
}

func softplus(z float64) float64 { return max(z, 0) + math.Log1p(exp(-math.Abs(z))) }

func softmax(z []float64) {
	peak, sum := math.Inf(-1), 0.0
	for _, v := range z {
		peak = max(peak, v)
	}
	for k := range z {
		z[k] = exp(z[k] - peak)
		sum += z[k]
	}
	for k := range z {
		z[k] /= sum
	}
}
