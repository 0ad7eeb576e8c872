package simd

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/exact"
)

// AddExactly adds to each double-double its element of weight x row, rounded to float64; or, if errors is set,
// the error of that rounding. It writes what did not fit to residuals, and reports whether any is not zero.
func AddExactly[T Float](pairs []exact.Pair, residuals []float64, row []T, weight float64, errors bool) (left bool) {
	pairs, residuals = pairs[:len(row)], residuals[:len(row)]
	x := Block[T]{row, 1, len(row), len(row)}
	done := x.vectorCols()
	if done > 0 {
		left = addExactlyAVX2(&pairs[0].Hi, &residuals[0], x.address(), x.isFloat32(), done/4, weight, errors) != 0
	}
	for col := done; col < len(row); col++ {
		term := float64(weight * float64(row[col]))
		if errors {
			term = math.FMA(weight, float64(row[col]), -term)
		}
		residuals[col] = pairs[col].Add(term)
		left = left || residuals[col] != 0
	}
	return left
}
