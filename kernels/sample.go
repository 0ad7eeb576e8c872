package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// Sample gathers the rows on the device if all are there, and otherwise streams a copy as they are streamed.
func (m matrix) Sample(own []int) (seam.Matrix, func(), error) {
	var src *source
	if m.values != 0 {
		b := m.gatherOnDevice(own)
		src = &source{Shape: b.Shape, s: m.s, values: b.values, blockRows: b.Rows}
	} else {
		rows, err := m.host.Take(m.s.Context(), own)
		if err != nil {
			return nil, func() {}, err
		}
		src = newSource(m.s, table.OnHost(rows), m.blockRows)
	}
	reclaim := m.s.Reclaim
	return matrix{src}, func() {
		m.s.Reclaim = reclaim
		m.s.Free(append(append(src.kept, src.values), src.relays[:]...)...)
	}, m.s.Err()
}
