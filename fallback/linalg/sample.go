package linalg

import (
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func (m *matrixOps[T]) Sample(own []int) (sample ops.Matrix, release func(), err error) {
	rows, err := m.host.Take(m.ctx, own)
	if err == nil {
		sample, err = Open(m.ctx, matrix.OnHost(rows))
	}
	return sample, func() {}, err
}
