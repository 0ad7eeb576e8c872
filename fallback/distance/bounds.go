// Package distance is the prefilter that makes exact distance searches fast on the CPU.
//
// Vectors are centred, scaled and quantised to 16-bit integers, and a GEMM micro-kernel (simd.Filter)
// scores every pair. A bound on the score's error rules most pairs out, and the rest are re-ranked by
// their exact float64 distance, so the answer is that of an exact search. [CenterFilter] finds each
// row's nearest centre for k-means, and [Panels] filters the rows of a k-NN index.
package distance

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// bounds turns a score into bounds on the true distance, in centred and scaled units (robust.Centering).
//
// A score is |c|^2/2 - x.c for the quantised vectors, whose squared distance is thus |x|^2 + 2 score.
// That differs from the true distance d for two reasons. Quantisation moves each vector by at most a
// fraction of its length, and |c| <= |x| + d, so it changes the distance by at most that fraction of
// 2 |x| + d. And float32 leaves the square off by under 2^-21 (|x| + |c|)^2, or 2^-18 |x|^2 + 2^-20 d^2.
type bounds struct {
	relative float64 // that fraction, with room for every other error that is proportional to d
}

const (
	// Centres longer than this are left out of the panels, where they could overflow. None of them is
	// within maxDistance of a row that is shorter than maxDistance.
	maxCenterLength = 1e15
	maxDistance     = 1e14

	// Past this many columns, float32 does not give a length to within a hundredth.
	maxFilteredCols = 1 << 18

	// Tiny is an absolute error that covers underflow, in the filter and in the exact distance. There each
	// column's square can lose 2^-1075, which over maxFilteredCols and at the largest scale, 2^480, is 2.5e-15.
	Tiny = 1e-14
)

func boundsFor(cols int) bounds {
	if cols > maxFilteredCols {
		return bounds{math.NaN()} // so that no pair is ruled out
	}
	return bounds{1.04*math.Sqrt(float64(cols))/2/simd.QuantizedLength + 0x1p-19}
}

// lengthOf returns at least the length of a vector, both before and after quantisation.
func lengthOf(r *simd.Quantized, i int) float64 {
	return float64(r.Steps[i]) * (1.01 * simd.QuantizedLength)
}

// rowBounds is bounds for one row.
type rowBounds struct {
	relative float64
	norm     float64 // |x|^2 of the quantised row
	absolute float64 // the part of a distance's error that is not proportional to it
	roundoff float64 // the same for the squared distance
}

func (b bounds) row(r *simd.Quantized, i int) rowBounds {
	length := lengthOf(r, i)
	if length > maxDistance {
		length = math.NaN()
	}
	return rowBounds{b.relative, float64(r.Norms[i]), 2*b.relative*length + Tiny, 0x1p-18 * length * length}
}

// upper bounds from above the distance to a centre with this score. It may be NaN.
func (b rowBounds) upper(score float32) float64 {
	return (math.Sqrt(b.norm+2*float64(score)+b.roundoff) + b.absolute) * (1 + 1.02*b.relative)
}

// lower bounds from below the distance to any centre with this score or more. It may be NaN.
func (b rowBounds) lower(score float32) float64 {
	squared := b.norm + 2*float64(score) - b.roundoff
	if squared > maxDistance*maxDistance {
		squared = maxDistance * maxDistance
	}
	return (math.Sqrt(squared) - b.absolute) * (1 - b.relative)
}

// limit returns a score that no centre exceeds if it is within a distance of the row.
func (b rowBounds) limit(distance float64) float32 {
	widened := distance*(1+b.relative) + b.absolute
	if !(widened < maxDistance) {
		return float32(math.Inf(1))
	}
	return float32((widened*widened - b.norm + b.roundoff) / 2)
}

// limitInBall is limit for centres that are within a radius of the origin, and a row whose own distance from the origin is
// known in float64. Only the score's error is then left, which is in proportion to the radius. So a row far outside
// the ball can still tell the centres in it apart, as it cannot under limit.
func (b bounds) limitInBall(distance, length, radius float64) float32 {
	if !(distance+length+radius < maxDistance) {
		return float32(math.Inf(1))
	}
	squares := distance*distance + length*length
	score := (distance-length)*(distance+length)/2 + 0x1p-36*squares + Tiny*Tiny
	score += 1.1 * b.relative * (radius + Tiny) * (2*length + radius + 3*Tiny)
	return float32(score + 0x1p-23*math.Abs(score))
}

// quantize writes (x - origin) * scale as vector i of to.
func quantize(to *simd.Quantized, i int, x, origin []float64, scale float64) {
	simd.Quantize(to, i, simd.Packed(x, len(x)), []int32{0}, origin, scale)
}

// placeCenter makes vector i of from the panels' centre j, under the Euclidean distance.
func placeCenter(f *simd.Filter, panels []uint32, cols, j int, from *simd.Quantized, i int) {
	if lengthOf(from, i) < maxCenterLength {
		f.Place(panels, j, from, i, from.Norms[i]/2)
	} else {
		f.Fix(panels, cols, j, math.MaxFloat32)
	}
}
