package pairwise

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// Matrix is the distances between all the rows of a matrix, times Scale.
type Matrix struct {
	simd.Block[float64]
	Scale float64 // a power of two
}

// Distances returns the Matrix under any metric but the inner product.
func Distances(ctx context.Context, t *matrix.Storage, metric ops.Metric, report func(done, total int)) (Matrix, error) {
	p, err := pack(ctx, t, metric, nil)
	if err != nil {
		return Matrix{}, err
	}
	n := p.host.Rows
	stride := n | simd.Pad // so that a column is spread over the sets of the cache
	m := Matrix{simd.Block[float64]{Values: hugepage.Unzeroed[float64](n * stride), Rows: n, Cols: n, Stride: stride}, p.scale}
	adjust := func(*simd.PairTile) {}
	if metric == ops.Euclidean {
		adjust = (*simd.PairTile).Sqrt
	}
	return m, p.eachTile(0, report, adjust, func(s *side) {
		top, left := s.panel*panelRows, s.other*panelRows
		to, from := m.Slice(top, top+p.rowsIn(s.panel)).Columns(left, left+p.rowsIn(s.other)), simd.Packed(s.tile[:], panelRows)
		if s.otherStride != 1 {
			simd.Transpose(to, from.Slice(0, to.Cols).Columns(0, to.Rows))
			return
		}
		for i := range to.Rows {
			copy(to.Row(i), from.Row(i))
		}
	})
}
