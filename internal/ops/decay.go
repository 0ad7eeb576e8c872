package ops

import "math"

// Decay is exp(-x) within 1e-8, by range reduction and a Taylor polynomial that round alike on every processor.
func Decay(x float64) float64 {
	if x > 80 {
		return 0
	}
	halvings := int(math.FMA(x, math.Log2E, 0.5))
	r, p := math.FMA(float64(halvings), math.Ln2, -x), 1.0/5040
	for _, c := range [...]float64{1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1, 1} {
		p = math.FMA(p, r, c)
	}
	return float64(p * math.Float64frombits(uint64(1023-halvings)<<52))
}
