package fallback

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// bounds is what the filter's scores prove, in the units of its frame.
//
// A score is |c|^2/2 - x.c for the rounded vectors, whose squared distance is thus |x|^2 + 2 score.
// Two things part that from the true distance d. Rounding moved each vector by at most a fraction of its
// length, and |c| <= |x| + d, so it changed the distance by at most that fraction of 2 |x| + d. And
// float32 leaves the square off by under 2^-21 (|x| + |c|)^2, or 2^-18 |x|^2 + 2^-20 d^2.
type bounds struct {
	moved float64 // the fraction, with room for every error that is in proportion to d
}

const (
	// Centres longer than this are left out of the panels, where they could overflow. None of them is
	// within maxReach of a row that is shorter than maxReach.
	maxCenterLength = 1e15
	maxReach        = 1e14

	// Past this many columns, float32 does not give a length to within a hundredth.
	maxFilteredCols = 1 << 18

	// tinyDistance covers underflow, in the filter and in the exact distance. There each column's square
	// can lose 2^-1075, which over maxFilteredCols and at a frame's largest scale, 2^480, is 2.5e-15.
	tinyDistance = 1e-14
)

func boundsFor(cols int) bounds {
	if cols > maxFilteredCols {
		return bounds{math.NaN()} // which proves nothing
	}
	return bounds{1.04*math.Sqrt(float64(cols))/2/simd.RoundedLength + 0x1p-19}
}

// lengthOf returns at least the length of a vector, both before and after rounding.
func lengthOf(r *simd.Rounded, i int) float64 {
	return float64(r.Steps[i]) * (1.01 * simd.RoundedLength)
}

// rowBounds is bounds for one row.
type rowBounds struct {
	moved    float64
	norm     float64
	shift    float64 // the part of a distance's error that is not in proportion to it
	roundoff float64 // likewise of its square
}

func (b bounds) row(r *simd.Rounded, i int) rowBounds {
	length := lengthOf(r, i)
	if length > maxReach {
		length = math.NaN()
	}
	return rowBounds{b.moved, float64(r.Norms[i]), 2*b.moved*length + tinyDistance, 0x1p-18 * length * length}
}

// farthest returns the most that a centre with this score can be from the row, or NaN.
func (b rowBounds) farthest(score float32) float64 {
	return (math.Sqrt(b.norm+2*float64(score)+b.roundoff) + b.shift) * (1 + 1.02*b.moved)
}

// nearest returns the least that a centre with this score or more can be from the row, or NaN.
func (b rowBounds) nearest(score float32) float64 {
	squared := b.norm + 2*float64(score) - b.roundoff
	if squared > maxReach*maxReach {
		squared = maxReach * maxReach
	}
	return (math.Sqrt(squared) - b.shift) * (1 - b.moved)
}

// limit returns a score that no centre exceeds if it is within a distance of the row.
func (b rowBounds) limit(distance float64) float32 {
	reach := distance*(1+b.moved) + b.shift
	if !(reach < maxReach) {
		return float32(math.Inf(1))
	}
	return float32((reach*reach - b.norm + b.roundoff) / 2)
}

func roundOne(to *simd.Rounded, i int, x, origin []float64, scale float64) {
	simd.Round(to, i, simd.Packed(x, len(x)), []int32{0}, origin, scale)
}

// placeCenter makes vector i of from the panels' centre j, under the Euclidean distance.
func placeCenter(f *simd.Filter, panels []uint32, cols, j int, from *simd.Rounded, i int) {
	if lengthOf(from, i) < maxCenterLength {
		f.Place(panels, j, from, i, from.Norms[i]/2)
	} else {
		f.Fix(panels, cols, j, math.MaxFloat32)
	}
}
