package linalg

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

const panel = 64 // as in symmetric.cu

// from returns the part of a matrix from a row and a column on.
func (p paddedParam) from(row, col int) paddedParam {
	return paddedParam{Values: p.Values.Add(8 * (row*p.Stride + col)), Stride: p.Stride}
}

// putPadded uploads a matrix with this many columns, and pads it to a multiple of panel of those, and to height rows.
func putPadded(s *gpu.Session, values []float64, cols, height int) paddedParam {
	stride := parallel.RoundUp(cols, panel)
	padded := hostmemory.Make[float64](height * stride)
	for row := range len(values) / cols {
		copy(padded[row*stride:], values[row*cols:][:cols])
	}
	return paddedParam{Values: gpu.Put(s, padded), Stride: stride}
}

// addProduct launches the kernel for a result of rows x cols, both multiples of panel.
func addProduct(s *gpu.Session, rows, cols int, args addProductArgs) {
	if rows > 0 && cols > 0 {
		launchAddProduct(s, cuda.Grid{Blocks: cols / panel, BlocksY: rows / panel, Threads: 4 * launch.WarpThreads}, args)
	}
}

// symmetric is linalg.Symmetric on the device. It has both triangles, and Stride rows with its padding.
type symmetric struct {
	s    *gpu.Session
	size int
	paddedParam
}

func newSymmetric(s *gpu.Session, size int) *symmetric {
	stride := parallel.RoundUp(size, panel)
	return &symmetric{s, size, paddedParam{Values: s.Zeroed(8 * stride * stride), Stride: stride}}
}

// NewSymmetric returns a matrix on the device, of which fill writes both triangles, given its address and the stride of its rows.
func NewSymmetric(s *gpu.Session, size int, fill func(values cuda.Ptr, stride int)) linalg.Symmetric {
	m := newSymmetric(s, size)
	fill(m.Values, m.Stride)
	return m
}

func (m *symmetric) Release() { m.s.Free(m.Values) }

// gather copies the chosen rows of the matrix's memory, seen as rows of cols values.
func (m *symmetric) gather(chosen []int, cols int) ([]float64, error) {
	return input.OfBlock(m.s, input.Block{Shape: matrix.Shape{Rows: m.Stride * m.Stride / cols, Cols: cols}, Values: m.Values}).Gather(chosen)
}

func (m *symmetric) Diagonal(chosen []int) ([]float64, error) {
	places := make([]int, len(chosen))
	for i, row := range chosen {
		places[i] = row * (m.Stride + 1)
	}
	return m.gather(places, 1)
}

func (m *symmetric) Rows(chosen []int) ([]float64, error) {
	values, err := m.gather(chosen, m.Stride)
	if err != nil {
		return nil, err
	}
	for i := range chosen {
		copy(values[i*m.size:], values[i*m.Stride:][:m.size])
	}
	return values[:len(chosen)*m.size], nil
}

func (m *symmetric) Multiply(vectors []float64) ([]float64, error) {
	products := append([]float64(nil), vectors...)
	return products, m.onColumns(products, func(x paddedParam, _ int) (result paddedParam) {
		result = paddedParam{Values: m.s.Alloc(8 * m.Stride * x.Stride), Stride: x.Stride}
		addProduct(m.s, m.Stride, x.Stride, addProductArgs{A: m.paddedParam, B: x, Depth: m.Stride, Sign: 1, Out: result})
		m.s.Free(x.Values)
		return result
	})
}

// onColumns replaces vectors by what apply makes of them, in batches of count. It gives them as the columns of a
// matrix, and frees the one that it gets back.
func (m *symmetric) onColumns(vectors []float64, apply func(x paddedParam, count int) paddedParam) error {
	const batch = 16 * panel
	for ; len(vectors) > 0 && m.s.Err() == nil; vectors = vectors[min(len(vectors), batch*m.size):] {
		count := min(len(vectors)/m.size, batch)
		x := paddedParam{Stride: parallel.RoundUp(count, panel)}
		x.Values = m.s.Zeroed(8 * m.Stride * x.Stride)
		packed := gpu.Put(m.s, vectors[:count*m.size])
		transpose(m.s, input.Block{Shape: matrix.Shape{Rows: count, Cols: m.size}, Values: packed}, 0, 0, m.size, x)
		x = apply(x, count)
		transpose(m.s, input.Block{Shape: matrix.Shape{Rows: m.size, Cols: x.Stride}, Values: x.Values}, 0, 0, count, paddedParam{Values: packed, Stride: m.size})
		_ = gpu.Get(m.s, vectors[:count*m.size], packed)
		m.s.Free(packed, x.Values)
	}
	return m.s.Err()
}

// transpose writes count columns of a block from first on, less an origin unless that is zero, as the rows of out.
func transpose(s *gpu.Session, b input.Block, origin cuda.Ptr, first, count int, out paddedParam) {
	const side = 32
	grid := cuda.Grid{Blocks: parallel.CeilDiv(count, side) * parallel.CeilDiv(b.Rows, side), Threads: launch.BlockThreads}
	launchTransposeColumns(s, grid, transposeColumnsArgs{X: shifted(b, origin), First: first, Count: count, Out: out})
}

func (m *symmetric) Plus(left, right []float64) (linalg.Symmetric, error) {
	depth := parallel.RoundUp(len(left)/m.size, 4)
	a, b, sum := putPadded(m.s, left, m.size, depth), putPadded(m.s, right, m.size, depth), newSymmetric(m.s, m.size)
	defer m.s.Free(a.Values, b.Values)
	addProduct(m.s, m.Stride, m.Stride, addProductArgs{A: a, B: b, Depth: depth, Sign: 1, Base: m.paddedParam, Out: sum.paddedParam})
	return sum, m.s.Err()
}
