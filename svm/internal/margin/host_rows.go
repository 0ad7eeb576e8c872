package margin

import (
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/num/sq"
)

// hostRows is dense or sparse rows, each of which is a span of values.
type hostRows[T matrix.Float] struct {
	values       []T
	cols, stride int   // of dense rows
	offsets      []int // of sparse ones; otherwise nil
	indices      []int32
}

func viewOf[T matrix.Float](x *matrix.Storage) hostRows[T] {
	if x.Shape().Sparse {
		c := x.OnHostCSR()
		return hostRows[T]{values: matrix.ValuesOf[T](c), offsets: c.Offsets, indices: c.Indices}
	}
	h := x.OnHost()
	values, ok := any(h.Float32s).([]T)
	if !ok {
		values = any(h.Float64s).([]T)
	}
	return hostRows[T]{values: values, cols: h.Cols, stride: h.Stride}
}

func (h *hostRows[T]) span(row int) (start, end int) {
	if h.offsets == nil {
		return row * h.stride, row*h.stride + h.cols
	}
	return h.offsets[row], h.offsets[row+1]
}

// prefetch asks for the start of a row. Rows come in a random order, which the hardware cannot foresee.
func (h *hostRows[T]) prefetch(start, end int) {
	if start == end {
		return
	}
	if sq.Prefetch(h.values[start:end]); h.offsets != nil {
		sq.Prefetch(h.indices[start:end])
	}
}

func (h *hostRows[T]) dot(start, end int, x []float64) float64 {
	values := h.values[start:end]
	if h.offsets == nil {
		return simd.Dot(values, nil, x[:h.cols])
	}
	var a, b, c, d float64
	indices := h.indices[start:end]
	for ; len(indices) >= 4 && len(values) >= 4; indices, values = indices[4:], values[4:] {
		a, b = a+float64(values[0])*x[indices[0]], b+float64(values[1])*x[indices[1]]
		c, d = c+float64(values[2])*x[indices[2]], d+float64(values[3])*x[indices[3]]
	}
	for p, col := range indices {
		a += float64(values[p]) * x[col]
	}
	return (a + b) + (c + d)
}

func (h *hostRows[T]) addTo(x []float64, factor float64, start, end int) {
	values := h.values[start:end]
	if h.offsets == nil {
		simd.AddRows(x[:h.cols], simd.Packed(values, h.cols), nil, []float64{factor})
		return
	}
	indices := h.indices[start:end]
	for ; len(indices) >= 4 && len(values) >= 4; indices, values = indices[4:], values[4:] {
		x[indices[0]] += factor * float64(values[0])
		x[indices[1]] += factor * float64(values[1])
		x[indices[2]] += factor * float64(values[2])
		x[indices[3]] += factor * float64(values[3])
	}
	for p, col := range indices {
		x[col] += factor * float64(values[p])
	}
}
