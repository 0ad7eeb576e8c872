package linalg

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
)

var _ ops.Keeper = matrixOps{}

// hasRoom reports whether the device can hold a matrix of this size with a sum and a factor made from it, the kernels'
// scratch, and this many bytes more.
func (m matrixOps) hasRoom(size, bytes int) bool {
	const matrices, sliceRows = 3, 512 // the scratch is a matrix for each slice of the rows, up to a limit
	stride := parallel.RoundUp(size, panel)
	each := 8 * stride * stride
	return m.s.HasRoom(matrices*each + min(input.MaxScratchBytes, each*parallel.CeilDiv(max(m.Rows, m.Cols), sliceRows)) + bytes)
}

// checkFinite returns a matrix of products, unless its diagonal, which bounds the rest, is not finite.
func (m matrixOps) checkFinite(kept *symmetric) (linalg.Symmetric, error) {
	diagonal, err := kept.Diagonal(hostmemory.Indices(kept.size))
	if err == nil && !valid.Finite(diagonal...) {
		err = m.NonFiniteError()
	}
	if err != nil {
		return nil, err
	}
	return kept, nil
}

func (m matrixOps) KeepGram(r ops.GramRequest) ([]float64, linalg.Symmetric, error) {
	size := m.Cols + r.Targets.Cols
	if !m.hasRoom(size, m.BlockRows*8*(r.Targets.Cols+1)) {
		return nil, nil, m.s.Err()
	}
	kept, sums := newSymmetric(m.s, size), make([]float64, size)
	if err := m.gramOnDevice(r, func(totals cuda.Ptr) {
		// The matrix is its own transpose, so this only pads it.
		transpose(m.s, input.Block{Shape: matrix.Shape{Rows: size, Cols: size}, Values: totals}, 0, 0, size, kept.paddedParam)
		_ = gpu.Get(m.s, sums, totals.Add(8*size*size))
	}); err != nil {
		return nil, nil, err
	}
	products, err := m.checkFinite(kept)
	return sums, products, err
}

// KeepRowProducts forms the Gram matrix of the transpose, a strip of columns at a time. It needs all the rows on the
// device at once.
func (m matrixOps) KeepRowProducts(origin []float64) (linalg.Symmetric, error) {
	const leastCols = 4096 // or adding each strip's products to the totals would take as long as forming them
	strip := input.Block{Shape: matrix.Shape{Rows: min(m.Cols, max(leastCols, input.MaxScratchBytes/(8*m.Rows))), Cols: m.Rows}}
	if m.Values == 0 || !m.hasRoom(m.Rows, strip.Bytes()) {
		return nil, m.s.Err()
	}
	m.Upload()
	kept, sum := newSymmetric(m.s, m.Rows), planGramSum(m.s, strip.Shape)
	shift, zeros := m.putOrigin(origin, m.Cols), m.putOrigin(nil, m.Rows)
	strip.Values = m.s.Alloc(strip.Bytes())
	defer m.s.Free(shift, zeros, strip.Values, sum.scratch().Alloc(m.s))
	for first := 0; first < m.Cols; first += strip.Rows {
		part := strip.Slice(0, min(strip.Rows, m.Cols-first))
		transpose(m.s, m.All(), shift, first, part.Rows, paddedParam{Values: part.Values, Stride: m.Rows})
		sum.addTo(totalsParam{Values: kept.Values, Stride: kept.Stride, Symmetric: 1}, shifted(part, zeros), shiftedParam{}, input.Unweighted)
	}
	return m.checkFinite(kept)
}
