package umap

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Memberships writes a row's memberships exp(-(distance - rho) / sigma), at most one. It is umap-learn's
// smooth_knn_dist, by Newton's method in place of bisection, and kernels/umap/weights.cuh is its twin. offsets is scratch.
func Memberships(s ops.Smoothing, weights []float32, keys, offsets []float64) (rho, sigma float64) {
	const maxInvSigma, tolerance, maxSteps = 1000, 1e-7, 64
	sum, zeros := 0.0, 0
	for j, distance := range keys {
		if s.Squared {
			distance = math.Sqrt(distance)
		}
		if offsets[j], sum = distance, sum+distance; distance == 0 {
			zeros++
		}
	}
	rho = nearestDistance(s, offsets[zeros:])
	// Measuring in the row's mean distance makes the search the same at any scale.
	unit := max(sum/float64(s.Counted), 0x1p-1000)
	for j, distance := range offsets {
		offsets[j] = max(distance-rho, 0) / unit
	}
	// The sum is convex in 1 / sigma, so Newton's steps rise to the root and never pass it.
	invSigma := 0.0
	for range maxSteps {
		excess, derivative := -s.Target, 0.0
		for _, offset := range offsets {
			w := ops.Decay(float64(offset * invSigma))
			excess, derivative = excess+w, math.FMA(offset, w, derivative)
		}
		if derivative == 0 || offsets[min(int(math.Ceil(s.Target)), len(offsets))-1] == 0 {
			invSigma = maxInvSigma // memberships of one already reach the target
		} else if excess > tolerance {
			invSigma = min(invSigma+excess/derivative, maxInvSigma)
		}
		if excess <= tolerance || invSigma == maxInvSigma {
			break
		}
	}
	for j, offset := range offsets {
		weights[j] = float32(ops.Decay(float64(offset * invSigma)))
	}
	return rho, unit / invSigma
}

// nearestDistance returns rho: the distance to neighbour number LocalConnectivity, interpolated among those
// that are not zero.
func nearestDistance(s ops.Smoothing, positive []float64) float64 {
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
