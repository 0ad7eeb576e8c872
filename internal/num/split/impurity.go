package split

import (
	"math"
	"sync"
)

// These are the criteria of a forest, from the integer sums of a candidate's sides; left and right are their weights. A score orders
// one node's candidates, and takes a single division. A decrease is in impurity times weight. Sums over the classes are integers,
// so they may be added in any order, or updated as rows change sides.

// SquaredErrorScore takes the sides' sums of weighted targets. It squares the difference of their means, as Friedman (2001)
// does in equation 35, since the squares of the means would cancel in a node that lies far from the offset.
func SquaredErrorScore(leftSum, rightSum, left, right int64) float64 {
	l, r := float64(left), float64(right)
	d := float64(float64(leftSum)*r) - float64(float64(rightSum)*l)
	return d * d / (l * r)
}

// SquaredErrorDecrease takes the node's weight.
func SquaredErrorDecrease(score float64, weight int64) float64 { return score / float64(weight) }

// GiniScore takes each side's sum of the squares of its classes' weights. Two classes have [SquaredErrorScore] instead, with the
// weights of the second for sums, and twice its decrease.
func GiniScore(leftSquares, rightSquares, left, right int64) float64 {
	l, r := float64(left), float64(right)
	return (float64(float64(leftSquares)*r) + float64(float64(rightSquares)*l)) / (l * r)
}

// GiniDecrease takes the node's sum of squares and its weight.
func GiniDecrease(score float64, squares, weight int64) float64 {
	return max(0, score-float64(squares)/float64(weight))
}

// EntropyScore takes each side's sum of the [XLogX] of its classes' weights, less that of its own weight.
func EntropyScore(left, right int64) float64 { return float64(left + right) }

// EntropyDecrease takes the node's sum of terms and its weight.
func EntropyDecrease(score float64, terms, weight int64) float64 {
	return max(0, score-float64(terms-XLogX(weight))) * (1. / entropyScale)
}

const entropyScale = 1 << 26

// XLogX returns x log2(x) in units of 2^-26, for x from 0 to 2^31. It sums the series of artanh itself, since libraries' logarithms
// differ in their last bits.
func XLogX(x int64) int64 {
	if x < 2 {
		return 0
	}
	const rootHalf = 0x3fe6a09e667f3bcd // the bits of the square root of 1/2
	bits := math.Float64bits(float64(x))
	k := (bits - rootHalf) >> 52
	m := math.Float64frombits(bits - k<<52)
	s := (m - 1) / (m + 1)
	z := s * s
	p := 1. / 17
	for _, c := range [...]float64{1. / 15, 1. / 13, 1. / 11, 1. / 9, 1. / 7, 1. / 5, 1. / 3, 1} {
		p = float64(p*z) + c
	}
	return int64((float64(k) + float64(p*s*(2*math.Log2E))) * float64(x) * entropyScale)
}

// XLogXTable returns [XLogX] of each number under 2^15. The caller must not change it.
var XLogXTable = sync.OnceValue(func() []int64 {
	table := make([]int64, 1<<15)
	for x := range table {
		table[x] = XLogX(int64(x))
	}
	return table
})
