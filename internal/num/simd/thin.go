package simd

import (
	"math"
	"unsafe"
)

//go:generate go run -C ../../../tools ./asmgen -group thin -out ../internal/num/simd/thin_amd64.s -stubs ../internal/num/simd/thin_stubs_amd64.go -pkg simd

// Thin is the products of up to ThinRows rows, less an origin, with Pad vectors. Unlike a Product it converts and shifts
// the rows in registers, since so few vectors would not repay a copy. Kernels agree only to round-off.
type Thin[T Float] struct {
	X      Block[T]
	Origin []float64
	Ahead  []byte // memory that the caller reads next, to be prefetched meanwhile
}

// ThinRows is the most rows of a Thin.
const ThinRows = 24

// ThinFactors has a number for each row of a Thin and each vector.
type ThinFactors [ThinRows][Pad]float64

// A thinRoutine takes as many vectors as its kernel has lanes.
type thinRoutine func(small *float64, x *byte, isFloat32 bool, rows, cols, stride int, origin, vectors *float64, vectorStride int, ahead *byte, aheadStep int)

type thinKernel struct {
	lanes      int
	dots, rows thinRoutine
}

// thinKernels are those that this processor can run, the fastest first. The last is plain Go, and has no routines.
var thinKernels = append(vectorThins(), thinKernel{})

// ThinSums is the scratch memory of Dots: a register of partial sums for each row and vector.
type ThinSums [ThinRows * Pad * Pad]float64

// Dots writes the dot product of each row and each vector. The vectors are from a Buffer.
func (t Thin[T]) Dots(out *ThinFactors, vectors Block[float64], scratch *ThinSums) {
	t.dots(thinKernels[0], out, vectors, scratch)
}

// AddRows adds to each vector the rows times their factors. The vectors are from a Buffer.
func (t Thin[T]) AddRows(vectors Block[float64], factors *ThinFactors) {
	t.addRows(thinKernels[0], vectors, factors)
}

// vectorCols returns how many columns a kernel takes, and checks that the memory is there.
func (t Thin[T]) vectorCols(k thinKernel, vectors Block[float64]) int {
	_, _, _ = t.X.Bytes(), t.Origin[:t.X.Cols], vectors.Values[(Pad-1)*vectors.Stride:][:t.X.Cols]
	if k.lanes == 0 {
		return 0
	}
	return t.X.Cols &^ (2*k.lanes - 1)
}

// prefetch returns where prefetching has reached, after some of all the steps of a kernel.
func (t Thin[T]) prefetch(done, all int) (ahead *byte, step int) {
	if len(t.Ahead) == 0 {
		return t.X.address(), 0
	}
	step = len(t.Ahead) / all
	return unsafe.SliceData(t.Ahead[done*step:]), step
}

func (t Thin[T]) dots(k thinKernel, out *ThinFactors, vectors Block[float64], scratch *ThinSums) {
	const tileRows, stripCols = 3, 384 // a strip of the vectors stays in the L1 cache
	x, cols := t.X, t.vectorCols(k, vectors)
	*out = ThinFactors{}
	for first := 0; first < Pad && cols > 0; first += k.lanes {
		tiles, each := (x.Rows+tileRows-1)/tileRows, k.lanes*k.lanes
		clear(scratch[:tiles*tileRows*each])
		ahead, step := t.prefetch(0, tiles*cols/k.lanes*Pad/k.lanes)
		for col, done := 0, first/k.lanes*tiles*cols/k.lanes; col < cols; col += stripCols {
			width := min(stripCols, cols-col)
			for row := 0; row < x.Rows; row, done = row+tileRows, done+width/k.lanes {
				k.dots(&scratch[row*each], (*byte)(unsafe.Pointer(&x.Values[row*x.Stride+col])), x.isFloat32(), x.Rows-row, width, x.strideBytes(),
					&t.Origin[col], &vectors.Values[first*vectors.Stride+col], vectors.strideBytes(), (*byte)(unsafe.Add(unsafe.Pointer(ahead), done*step)), step)
			}
		}
		for i, sums := 0, scratch[:]; i < x.Rows; i++ {
			for j := first; j < first+k.lanes; j++ {
				var sum float64
				for range k.lanes / 4 {
					sum, sums = sum+((sums[0]+sums[1])+(sums[2]+sums[3])), sums[4:]
				}
				out[i][j] = sum
			}
		}
	}
	for i := 0; i < x.Rows && cols < x.Cols; i++ {
		for col := cols; col < x.Cols; col++ {
			v := shifted(x.Row(i), t.Origin, col)
			for j := range Pad {
				out[i][j] = math.FMA(v, vectors.Values[j*vectors.Stride+col], out[i][j])
			}
		}
	}
}

func (t Thin[T]) addRows(k thinKernel, vectors Block[float64], factors *ThinFactors) {
	x, cols := t.X, t.vectorCols(k, vectors)
	_ = factors[x.Rows-1]
	for first := 0; first < Pad && cols > 0; first += k.lanes {
		steps := x.Rows * cols / (2 * k.lanes)
		ahead, step := t.prefetch(first/k.lanes*steps, Pad/k.lanes*steps)
		k.rows(&factors[0][first], x.address(), x.isFloat32(), x.Rows, cols, x.strideBytes(),
			&t.Origin[0], &vectors.Values[first*vectors.Stride], vectors.strideBytes(), ahead, step)
	}
	for i := 0; i < x.Rows && cols < x.Cols; i++ {
		for col := cols; col < x.Cols; col++ {
			v := shifted(x.Row(i), t.Origin, col)
			for j, factor := range &factors[i] {
				sum := &vectors.Values[j*vectors.Stride+col]
				*sum = math.FMA(v, factor, *sum)
			}
		}
	}
}
