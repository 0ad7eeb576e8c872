package ops

import "math"

// Smoothing turns the keys of a row's neighbours into memberships. kernels/cuda/umap_weights.cuh is its twin.
type Smoothing struct {
	K                 int     // neighbours
	Counted           int     // K, and one more where the row counts as its own neighbour
	Squared           bool    // keys are squares of distances
	Target            float64 // what the memberships add up to
	LocalConnectivity float64
}

// Weigh writes the memberships exp(-(distance - rho) / sigma), at most one. gaps is scratch, and may be keys.
func (s Smoothing) Weigh(weights []float32, keys, gaps []float64) (rho, sigma float64) {
	const mostSharpness, tolerance, mostSteps = 1000, 1e-7, 64
	sum, zeros := 0.0, 0
	for j, distance := range keys {
		if s.Squared {
			distance = math.Sqrt(distance)
		}
		if gaps[j], sum = distance, sum+distance; distance == 0 {
			zeros++
		}
	}
	rho = s.nearestDistance(gaps[zeros:])
	// Measuring in the row's mean distance makes the search the same at any scale.
	unit := max(sum/float64(s.Counted), 0x1p-1000)
	for j, distance := range gaps {
		gaps[j] = max(distance-rho, 0) / unit
	}
	// The sum is convex in 1 / sigma, so Newton's steps rise to the root and never pass it.
	sharpness := 0.0
	for range mostSteps {
		excess, slope := -s.Target, 0.0
		for _, gap := range gaps {
			w := decay(float64(gap * sharpness))
			excess, slope = excess+w, math.FMA(gap, w, slope)
		}
		if slope == 0 || gaps[min(int(math.Ceil(s.Target)), len(gaps))-1] == 0 {
			sharpness = mostSharpness // full members alone reach the target
		} else if excess > tolerance {
			sharpness = min(sharpness+excess/slope, mostSharpness)
		}
		if excess <= tolerance || sharpness == mostSharpness {
			break
		}
	}
	for j, gap := range gaps {
		weights[j] = float32(decay(float64(gap * sharpness)))
	}
	return rho, unit / sharpness
}

// nearestDistance interpolates among the distances that are not zero.
func (s Smoothing) nearestDistance(positive []float64) float64 {
	if len(positive) == 0 {
		return 0
	}
	if s.LocalConnectivity >= float64(len(positive)) {
		return positive[len(positive)-1]
	}
	whole, below := int(s.LocalConnectivity), 0.0
	if whole > 0 {
		below = positive[whole-1]
	}
	return math.FMA(s.LocalConnectivity-float64(whole), positive[whole]-below, below)
}

// decay is exp(-x) within 1e-8, from operations that round alike everywhere.
func decay(x float64) float64 {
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

// Join returns the weight of an edge whose ends give it a and b.
func Join(a, b float32, mixRatio float64) float32 {
	both := float64(float64(a) * float64(b))
	return float32(math.FMA(mixRatio, (float64(a)+float64(b)-both)-both, both))
}
