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
		for i := range p.rowsIn(s.panel) {
			to := m.Row(s.panel*panelRows + i)[s.other*panelRows:][:p.rowsIn(s.other)]
			if s.otherStride == 1 {
				copy(to, s.tile[i*panelRows:])
				continue
			}
			for j := range to {
				to[j] = s.tile[(j*panelRows+i)&(len(s.tile)-1)]
			}
		}
	})
}
