package svm

import (
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// centreOf returns a point among host rows, or nil for sparse ones, which are never shifted.
func centreOf(rows *matrix.Storage) []float64 {
	if rows.Shape().Sparse {
		return nil
	}
	h := rows.OnHost()
	return robust.NewCentering(h.Gather(robust.CenteringSample(h.Rows)), h.Cols, h.Float32).Origin
}

// addRows adds each host row, less an origin from centreOf, times its factor.
func addRows(sums []float64, rows *matrix.Storage, origin, factors []float64) {
	if rows.Shape().Sparse {
		c := rows.OnHostCSR()
		for row := range c.Rows {
			for at := c.Offsets[row]; at < c.Offsets[row+1]; at++ {
				sums[c.Indices[at]] += float64(factors[row] * c.Value(at))
			}
		}
	} else if h := rows.OnHost(); h.Float32 {
		simd.AddRows(sums, simd.Block[float32]{Values: h.Float32s, Rows: h.Rows, Cols: h.Cols, Stride: h.Stride}, origin, factors)
	} else {
		simd.AddRows(sums, simd.Block[float64]{Values: h.Float64s, Rows: h.Rows, Cols: h.Cols, Stride: h.Stride}, origin, factors)
	}
}
