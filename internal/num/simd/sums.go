package simd

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/exact"
)

// AddExactly adds to each pair its element of weight x row, rounded to float64, or if errors is set, what that
// rounding lost. It writes what each pair had no room for to rests, and reports whether any of that is not zero.
func AddExactly[T Float](pairs []exact.Pair, rests []float64, row []T, weight float64, errors bool) (left bool) {
	pairs, rests = pairs[:len(row)], rests[:len(row)]
	x := Block[T]{row, 1, len(row), len(row)}
	done := x.vectorCols()
	if done > 0 {
		left = addExactlyAVX2(&pairs[0].Hi, &rests[0], x.address(), x.single(), done/4, weight, errors) != 0
	}
	for col := done; col < len(row); col++ {
		term := float64(weight * float64(row[col]))
		if errors {
			term = math.FMA(weight, float64(row[col]), -term)
		}
		rests[col] = pairs[col].Add(term)
		left = left || rests[col] != 0
	}
	return left
}
