package simd

import (
	"math"
	"slices"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// Pad is the number of float64 in the widest SIMD vector. A Product's rows and columns are padded to it.
const Pad = 8

func padded(n, multiple int) int { return (n + multiple - 1) &^ (multiple - 1) }

// Buffer is memory for blocks that a Product can use.
type Buffer struct{ memory []float64 }

// Block reuses the buffer for a block with padding. Its values are whatever was there.
func (b *Buffer) Block(rows, cols int) Block[float64] {
	// An odd number of cache lines spreads a column over all the sets of the cache.
	stride := padded(cols, Pad) | Pad
	size := padded(rows, Pad) * stride
	if len(b.memory) < size+Pad {
		b.memory = hugepage.Make[float64](size + Pad)
	}
	toLine := int(-uintptr(unsafe.Pointer(&b.memory[0])) % 64 / 8)
	return Block[float64]{b.memory[toLine:][:size], rows, cols, stride}
}

// Zeros is Block with every value zero.
func (b *Buffer) Zeros(rows, cols int) Block[float64] {
	block := b.Block(rows, cols)
	clear(block.Values)
	return block
}

// Product is a float64 GEMM of A and B, where row i of A has Left[i*Stride+Steps[k]] in column k.
// Each result is one chain of fused multiply-adds from zero, so every kernel gives the same bits.
type Product struct {
	Left   []float64
	Stride int
	Steps  []int
	Right  Block[float64] // B, with a row for each step
	Lower  bool           // results above the diagonal may be skipped
	Ahead  []byte         // memory that the caller reads next, to be prefetched meanwhile

	leftStrip, rightStrip int // from one strip of A's rows and of B's columns to the next, if they are Strips
}

// Steps fills a slice, which it reuses, with count multiples of stride.
func Steps(reuse []int, count, stride int) []int {
	steps := slices.Grow(reuse[:0], count)[:count]
	for k := range steps {
		steps[k] = k * stride
	}
	return steps
}

// A productTile is the GEMM micro-kernel: it adds to a tile of c, and prefetches some cache lines from ahead.
// Strides are in bytes. With no steps, a and b are Strips.
type productTile func(c *float64, cStride int, a *float64, aStride int, steps *int, depth int, b *float64, bStride, bStrip int, ahead *byte, lines int)

// productKernel has tiles of lanes rows, and one to three vectors of lanes columns.
type productKernel struct {
	name  string
	lanes int
	tiles [3]productTile
}

var productKernels = vectorProducts()

var plainProduct = &productKernel{name: "go", lanes: 4}

func fastestProduct() *productKernel {
	if len(productKernels) == 0 {
		return plainProduct
	}
	return productKernels[0]
}

// AddTo adds the product to c. It may read and write up to the next multiple of Pad in c's rows and
// columns, and likewise read A and B.
func (p Product) AddTo(c Block[float64]) {
	if c.Rows > 0 && c.Cols > 0 && len(p.Steps) > 0 {
		fastestProduct().add(p, c)
	}
}

func (k *productKernel) add(p Product, c Block[float64]) {
	var steps *int
	if p.leftStrip == 0 {
		p.leftStrip, p.rightStrip, steps = k.lanes*p.Stride, k.lanes, &p.Steps[0]
	}
	if k == plainProduct {
		p.addGo(c)
		return
	}
	// Rows and columns are counted in vectors.
	rows, cols, depth, b := padded(c.Rows, k.lanes)/k.lanes, padded(c.Cols, k.lanes)/k.lanes, len(p.Steps), p.Right
	_, _ = c.Values[(rows*k.lanes-1)*c.Stride+cols*k.lanes-1], b.Values[(depth-1)*b.Stride+(cols-1)*p.rightStrip+k.lanes-1]
	_ = p.Left[(rows-1)*p.leftStrip+(k.lanes-1)*p.Stride+slices.Max(p.Steps)]
	tiles := rows * ((cols + 2) / 3)
	if p.Lower {
		tiles = (tiles + 1) / 2
	}
	ahead, share := p.Ahead, len(p.Ahead)/64/tiles+1
	for col, width := 0, 0; col < cols; col += width {
		if width = min(cols-col, 3); cols-col == 4 {
			width = 2 // a lone vector has too few accumulators to hide the latency of FMA
		}
		right, row, needed := &b.Values[col*p.rightStrip], 0, width
		if p.Lower {
			row, needed = col, 1
		}
		for ; row < rows; row, needed = row+1, min(needed+1, width) {
			lines := min(share, len(ahead)/64)
			k.tiles[needed-1](&c.Values[(row*c.Stride+col)*k.lanes], 8*c.Stride, &p.Left[row*p.leftStrip], 8*p.Stride, steps, depth,
				right, 8*b.Stride, 8*p.rightStrip, unsafe.SliceData(ahead), lines)
			ahead = ahead[64*lines:]
		}
	}
}

func (p Product) addGo(c Block[float64]) {
	for row := 0; row < c.Rows; row += 2 {
		upper := p.Left[row/4*p.leftStrip+row%4*p.Stride:]
		lower := upper[p.Stride:]
		for col := 0; col < c.Cols && (!p.Lower || col <= row+1); col += 4 {
			var u0, u1, u2, u3, l0, l1, l2, l3 float64
			for k, step := range p.Steps {
				u, l, b := upper[step], lower[step], p.Right.Values[k*p.Right.Stride+col/4*p.rightStrip:][:4]
				u0, u1, u2, u3 = math.FMA(u, b[0], u0), math.FMA(u, b[1], u1), math.FMA(u, b[2], u2), math.FMA(u, b[3], u3)
				l0, l1, l2, l3 = math.FMA(l, b[0], l0), math.FMA(l, b[1], l1), math.FMA(l, b[2], l2), math.FMA(l, b[3], l3)
			}
			for i, sum := range [...]float64{u0, u1, u2, u3, l0, l1, l2, l3} {
				c.Values[(row+i/4)*c.Stride+col+i%4] += sum
			}
		}
	}
}
