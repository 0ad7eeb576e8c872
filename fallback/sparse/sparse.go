// Package sparse is the CPU's products of sparse rows X with dense matrices (SpMM): X b and X' f. The arithmetic has the precision
// of the dense matrices, whatever X has, in the order of [simd.AddSparseProduct]. The number of cores changes no bit.
package sparse

import (
	"context"
	"math/bits"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const cacheLine = 64

// NewBlock returns a dense matrix of zeros, laid out so that a row touches as few cache lines as it can.
func NewBlock[F matrix.Float](rows, cols int) simd.Block[F] {
	size := int(unsafe.Sizeof(F(0)))
	lanes := cacheLine / size
	stride := min(parallel.RoundUp(cols, lanes), 1<<bits.Len(uint(cols-1)))
	memory := hugepage.Make[F](rows*stride + lanes)
	toLine := int(-uintptr(unsafe.Pointer(&memory[0]))%cacheLine) / size
	return simd.Block[F]{Values: memory[toLine:][:rows*stride], Rows: rows, Cols: cols, Stride: stride}
}

// taskOperations is enough multiplications to be worth a goroutine, and few enough that their results stay in the cache.
const taskOperations = 1 << 19

// EachRows visits ranges of rows on all cores, where a stored value costs about this many operations. The ranges do not depend
// on the number of cores. A worker's number is below parallel.Workers.
func EachRows(ctx context.Context, x matrix.CSR, operations int, visit func(worker, start, end int)) error {
	bounds := x.Ranges(max(taskOperations/(operations+16), 256))
	return parallel.Blocks(ctx, parallel.Workers(), len(bounds)-1, 1, func(worker, i, _ int) { visit(worker, bounds[i], bounds[i+1]) })
}

// Multiply overwrites out with x b, on all cores. b has a row for each column of x.
func Multiply[F matrix.Float](ctx context.Context, out simd.Block[F], x matrix.CSR, b simd.Block[F]) error {
	return EachRows(ctx, x, b.Cols, func(_, start, end int) { MultiplyRows(out.Slice(start, end), x.Slice(start, end-start), b) })
}

// AddProduct adds x b to out, on all cores.
func AddProduct[F matrix.Float](ctx context.Context, out simd.Block[F], x matrix.CSR, b simd.Block[F]) error {
	return EachRows(ctx, x, b.Cols, func(_, start, end int) { AddProductOfRows(out.Slice(start, end), x.Slice(start, end-start), b) })
}

// MultiplyRows is Multiply on the calling goroutine, with no allocation.
func MultiplyRows[F matrix.Float](out simd.Block[F], x matrix.CSR, b simd.Block[F]) {
	clearRows(out.Slice(0, x.Rows))
	AddProductOfRows(out, x, b)
}

// AddProductOfRows is AddProduct on the calling goroutine, with no allocation.
func AddProductOfRows[F matrix.Float](out simd.Block[F], x matrix.CSR, b simd.Block[F]) {
	_ = b.Row(x.Cols - 1) // the assembly checks no index
	if out = out.Slice(0, x.Rows); x.Float32 {
		simd.AddSparseProduct(out, simd.Sparse[float32]{Offsets: x.Offsets, Indices: x.Indices, Values: x.Float32s}, b)
	} else {
		simd.AddSparseProduct(out, simd.Sparse[float64]{Offsets: x.Offsets, Indices: x.Indices, Values: x.Float64s}, b)
	}
}

func clearRows[F matrix.Float](b simd.Block[F]) {
	if b.Cols == b.Stride {
		clear(b.Values[:b.Rows*b.Cols])
		return
	}
	for i := range b.Rows {
		clear(b.Row(i))
	}
}

// Clear overwrites a dense matrix with zeros, on all cores.
func Clear[F matrix.Float](ctx context.Context, b simd.Block[F]) error {
	return parallel.Blocks(ctx, parallel.Workers(), b.Rows, 1+(1<<16)/b.Cols, func(_, start, end int) { clearRows(b.Slice(start, end)) })
}
