package pairwise

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
)

// Matrix is the distances between all the rows of a matrix, times Scale, in float64 on the device.
type Matrix struct {
	Values cuda.Ptr
	Stride int
	Scale  float64 // a power of two
}

// Distances returns the Matrix under any metric but the inner product, for the duration of the session.
func Distances(s *gpu.Session, t *matrix.Storage, metric ops.Metric, report func(done, total int)) (Matrix, error) {
	p, err := pack(input.Whole(s, t), metric, nil)
	if err != nil {
		return Matrix{}, err
	}
	m := Matrix{Stride: p.count * ops.PanelRows, Scale: p.scale}
	m.Values = s.Alloc(8 * m.Stride * m.Stride)
	storeTiles := launchStoreTilesSquared
	if p.term == termAbsolute {
		storeTiles = launchStoreTilesAbsolute
	}
	p.eachBand(report, func(band bandParam, grid cuda.Grid) {
		storeTiles(s, grid, storeTilesArgs{Panels: p.panels, Band: band, Distances: m.Values, Stride: m.Stride})
	})
	return m, s.Err()
}
