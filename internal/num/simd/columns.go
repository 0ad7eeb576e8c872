package simd

import (
	"math"
)

// These routines treat columns independently, so the Go twin finishes those that do not fill a vector.

// Shift writes x - origin to out.
func Shift[T Float](out Block[float64], x Block[T], origin []float64) {
	done := x.vectorCols()
	if done > 0 {
		_ = out.Row(x.Rows - 1)[x.Cols-1]
		shiftAVX2(&out.Values[0], out.strideBytes(), x.address(), x.isFloat32(), x.Rows, done, x.strideBytes(), &origin[:done][0])
	}
	shiftGo(out, x, origin, done)
}

func shiftGo[T Float](out Block[float64], x Block[T], origin []float64, from int) {
	for col := from; col < x.Cols; col++ {
		for i, o := 0, origin[col]; i < x.Rows; i++ {
			out.Values[i*out.Stride+col] = float64(x.Values[i*x.Stride+col]) - o
		}
	}
}

// AddRows adds each row of x - origin, times its factor, to sums. A nil origin is zero.
// It prefetches the rows that follow these.
func AddRows[T Float](sums []float64, x Block[T], origin, factors []float64) {
	sums, factors = sums[:x.Cols], factors[:x.Rows]
	done := x.vectorCols()
	if done > 0 {
		first, step := originCursor(origin, done)
		addRowsAVX2(&sums[0], x.address(), x.isFloat32(), x.Rows, done, x.strideBytes(), first, step, &factors[0])
	}
	addRowsGo(sums, x, origin, factors, done)
}

func addRowsGo[T Float](sums []float64, x Block[T], origin, factors []float64, from int) {
	for col := from; col < x.Cols; col++ {
		sum, o := sums[col], 0.0
		if origin != nil {
			o = origin[col]
		}
		for i, factor := range factors {
			sum = math.FMA(float64(x.Values[i*x.Stride+col])-o, factor, sum)
		}
		sums[col] = sum
	}
}

// AddScaled is AddRows for one row that is already in the cache.
func AddScaled(sums []float64, factor float64, x []float64) {
	x, done := x[:len(sums)], vectorLen(len(sums))
	if done > 0 {
		addScaledAVX2(&sums[0], &x[0], done, factor)
	}
	for col := done; col < len(x); col++ {
		sums[col] = math.FMA(x[col], factor, sums[col])
	}
}

// AddMoments updates four rows: weighted sums of x - origin and of its squares, and the least and
// greatest x whose weight is not zero. It prefetches the rows that follow these.
func AddMoments[T Float](moments Block[float64], x Block[T], origin, weights []float64) {
	moments.Cols, weights = x.Cols, weights[:x.Rows]
	done := x.vectorCols()
	if done > 0 {
		addMomentsAVX2(&moments.Row(0)[0], &moments.Row(1)[0], &moments.Row(2)[0], &moments.Row(3)[0],
			x.address(), x.isFloat32(), x.Rows, done, x.strideBytes(), &origin[:done][0], &weights[0])
	}
	addMomentsGo(moments, x, origin, weights, done)
}

func addMomentsGo[T Float](moments Block[float64], x Block[T], origin, weights []float64, from int) {
	sums, squares, least, greatest := moments.Row(0), moments.Row(1), moments.Row(2), moments.Row(3)
	for col := from; col < x.Cols; col++ {
		sum, square, low, high := sums[col], squares[col], least[col], greatest[col]
		for i, weight := range weights {
			v := float64(x.Values[i*x.Stride+col])
			if weight != 0 && v < low {
				low = v
			}
			if weight != 0 && v > high {
				high = v
			}
			v -= origin[col]
			weighted := float64(weight * v)
			sum, square = sum+weighted, math.FMA(weighted, v, square)
		}
		sums[col], squares[col], least[col], greatest[col] = sum, square, low, high
	}
}

// Rescale writes fma(x - origin, scale, offset), clamped to [low, high], to out. It reports whether
// every difference and every result is finite.
func Rescale[T Float](out, x Block[T], origin, scale, offset []float64, low, high float64) (finite bool) {
	done, faults := x.vectorCols(), 0
	if out.Rows, out.Cols = x.Rows, x.Cols; done > 0 {
		faults = rescaleAVX2(out.address(), out.strideBytes(), x.address(), x.isFloat32(), x.Rows, done, x.strideBytes(),
			&origin[:done][0], &scale[:done][0], &offset[:done][0], low, high)
	}
	return rescaleGo(out, x, origin, scale, offset, low, high, done) && faults == 0
}

func rescaleGo[T Float](out, x Block[T], origin, scale, offset []float64, low, high float64, from int) (finite bool) {
	finite = true
	for col := from; col < x.Cols; col++ {
		for i := range x.Rows {
			v := float64(x.Values[i*x.Stride+col]) - origin[col]
			y := math.FMA(v, scale[col], offset[col])
			if y < low {
				y = low
			} else if y > high {
				y = high
			}
			out.Values[i*out.Stride+col] = T(y)
			finite = finite && math.Abs(v) <= math.MaxFloat64 && math.Abs(float64(T(y))) <= math.MaxFloat64
		}
	}
	return finite
}
