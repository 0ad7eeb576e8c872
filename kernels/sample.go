package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Sample gathers the rows on the device if all are there, and otherwise streams a copy as they are streamed.
func (m matrixOps) Sample(own []int) (ops.Matrix, func(), error) {
	var src *source
	if m.values != 0 {
		b := m.gatherOnDevice(own)
		src = &source{Shape: b.Shape, s: m.s, values: b.values, blockRows: b.Rows}
	} else {
		rows, err := m.host.Take(m.s.Context(), own)
		if err != nil {
			return nil, func() {}, err
		}
		if src = newSource(m.s, matrix.OnHost(rows), m.blockRows); !src.whole() {
			src.passes = 2 // past keeping blocks: spare memory is for those of all the rows
		}
	}
	return matrixOps{src}, func() { m.s.Free(append(src.relays[:], src.values)...) }, m.s.Err()
}
