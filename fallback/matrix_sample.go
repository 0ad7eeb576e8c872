package fallback

import (
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

func (m *matrix[T]) Sample(own []int) (sample seam.Matrix, release func(), err error) {
	rows, err := m.host.Take(m.ctx, own)
	if err == nil {
		sample, err = OpenMatrix(m.ctx, table.OnHost(rows))
	}
	return sample, func() {}, err
}
