package simd

import "math"

// The routines here turn the scores of a mixture's components into weighted moments.

// ColumnMaxima writes the greatest value in each column of x, which has a row. Where there is NaN the result means nothing.
func ColumnMaxima(greatest []float64, x Block[float64]) {
	done := x.vectorCols()
	if greatest = greatest[:x.Cols]; done > 0 {
		columnMaximaAVX2(&greatest[0], x.address(), x.Rows, done, x.strideBytes())
	}
	for col := done; col < x.Cols; col++ {
		most := x.Values[col]
		for i := 1; i < x.Rows; i++ {
			most = max(most, x.Values[i*x.Stride+col])
		}
		greatest[col] = most
	}
}

// ScaleAbove sets each of out to its x times its factor, or to zero if x is under its least.
func ScaleAbove(out, x, least, factors []float64) {
	n := len(out)
	x, least, factors = x[:n], least[:n], factors[:n]
	done := vectorLen(n)
	if done > 0 {
		scaleAboveAVX2(&out[0], &x[0], &least[0], &factors[0], done)
	}
	for i := done; i < n; i++ {
		if out[i] = 0; x[i] >= least[i] {
			out[i] = x[i] * factors[i]
		}
	}
}

// Sum adds the values in a fixed order. That of gonum's floats.Sum depends on their address, and so do its bits.
func Sum(values []float64) float64 {
	var a, b, c, d float64
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+values[0], b+values[1], c+values[2], d+values[3]
	}
	for _, v := range values {
		a += v
	}
	return (a + b) + (c + d)
}

// CountNonzero returns how many values are not zero.
func CountNonzero(values []float64) (count int) {
	done := vectorLen(len(values))
	if done > 0 {
		count = countNonzeroAVX2(&values[0], done)
	}
	for _, v := range values[done:] {
		if v != 0 {
			count++
		}
	}
	return count
}

// The routines below take a list of at least one row of x, which they trust to be in range. Their float64 blocks are from a Buffer.

// GatherRows copies the listed rows to out.
func GatherRows[T Float](out Block[float64], x Block[T], list []int32) {
	if _ = out.Row(len(list) - 1)[x.Cols-1]; useAVX2 {
		gatherRowsAVX2(&out.Values[0], out.strideBytes(), x.address(), x.isFloat32(), len(list), x.Cols, x.strideBytes(), &list[0])
		return
	}
	for i, row := range list {
		for col, v := range x.Row(int(row)) {
			out.Values[i*out.Stride+col] = float64(v)
		}
	}
}

// Deviations adds the weighted sum of x - center to the first row of moments, and writes each deviation times the square root of
// its weight to out. The weights are replaced by their roots.
func Deviations[T Float](out, moments Block[float64], x Block[T], list []int32, center, weights []float64) {
	center, weights = center[:x.Cols], weights[:len(list)]
	done := vectorLen(len(weights))
	if done > 0 {
		sqrtAVX2(&weights[0], done/4)
	}
	for i := done; i < len(weights); i++ {
		weights[i] = math.Sqrt(weights[i])
	}
	if !useAVX2 {
		deviationsGo(out, moments, x, list, center, weights)
		return
	}
	_ = out.Row(len(list) - 1)[x.Cols-1]
	deviationsAVX2(&out.Values[0], out.strideBytes(), &moments.Row(0)[0],
		x.address(), x.isFloat32(), len(list), x.Cols, x.strideBytes(), &list[0], &center[0], &weights[0])
}

func deviationsGo[T Float](out, moments Block[float64], x Block[T], list []int32, center, roots []float64) {
	sums := moments.Row(0)
	for i, root := range roots {
		to := out.Row(i)
		for col, v := range x.Row(int(list[i])) {
			to[col] = (float64(v) - center[col]) * root
			sums[col] = math.FMA(to[col], root, sums[col])
		}
	}
}

// AddDeviations adds the weighted sums of x - center, and of its squares, to the first two rows of moments.
func AddDeviations(moments, x Block[float64], list []int32, center, weights []float64) {
	center, weights = center[:x.Cols], weights[:len(list)]
	if !useAVX2 {
		addDeviationsGo(moments, x, list, center, weights)
		return
	}
	addDeviationsAVX2(&moments.Row(0)[0], &moments.Row(1)[0], &x.Values[0], len(list), x.Cols, x.strideBytes(), &list[0], &center[0], &weights[0])
}

func addDeviationsGo(moments, x Block[float64], list []int32, center, weights []float64) {
	sums, squares := moments.Row(0), moments.Row(1)
	for i, weight := range weights {
		for col, v := range x.Row(int(list[i])) {
			deviation := v - center[col]
			weighted := float64(deviation * weight)
			sums[col], squares[col] = sums[col]+weighted, math.FMA(weighted, deviation, squares[col])
		}
	}
}
