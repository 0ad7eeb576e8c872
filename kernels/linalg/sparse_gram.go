package linalg

import (
	"cmp"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/num/sparsegram"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/sparse"
)

func (m *sparseMatrix) Gram(r ops.GramRequest) (grams []ops.Gram, err error) {
	s := m.s
	if r.Basis != nil {
		return sparsegram.InBasis(m, m.Shape, r, m.PanelRows, func(x matrix.Host, r ops.GramRequest) ([]ops.Gram, error) {
			src := input.Whole(s, matrix.OnHost(x))
			defer s.Free(src.Values)
			return Over(src).Gram(r)
		})
	}
	shift, rest, err := m.centring(r.Origin, r.Weights)
	if err != nil {
		return nil, err
	}
	weights, y, origin := m.NewWeights(r.Weights), m.NewTargets(r.Targets), m.putIfAny(r.TargetOrigin)
	if origin == 0 {
		origin = s.Zeroed(8 * sparsegram.Sides(r))
	}
	sums := m.newRawSums(sparsegram.Sides(r))
	defer s.Free(shift, weights.Memory(), y.Memory(), origin, sums.partials)
	folds, finite := sparsegram.Folds(r, m.Rows), true
	passErr := m.Pass(func(p *sparse.Panel) {
		for len(folds) > 0 && err == nil {
			sums.add(gramRowsParam{
				X: p.Param(), Columns: p.Transposed().Param(), Shift: shift, First: max(folds[0].Start-p.First, 0), End: min(folds[0].End-p.First, p.Rows),
				Weights: weights.Param(p.Block), Targets: y.Of(p.Block), TargetOrigin: origin, Sides: sums.sides,
			})
			if folds[0].End > p.First+p.Rows {
				return
			}
			g, isFinite, centreErr := sparsegram.Centre(s.Context(), r, folds[0], sums.take(), rest)
			grams, folds, finite, err = append(grams, g), folds[1:], finite && isFinite, cmp.Or(s.Err(), centreErr)
		}
	})
	if err = cmp.Or(passErr, err); err == nil && !finite {
		err = m.NonFiniteError()
	}
	return grams, err
}

// rawSums is those that sparsegram.Centre takes, for each slice of a column's values. Slices let several warps share a long column.
type rawSums struct {
	s                   *gpu.Session
	cols, sides, slices int
	partials            cuda.Ptr
}

func (m *sparseMatrix) newRawSums(sides int) rawSums {
	const mostValues, sliceRows = 1 << 24, 256
	r := rawSums{s: m.s, cols: m.Cols, sides: sides}
	room := 2 * m.Stored / m.Rows * m.PanelRows // about what a panel takes
	if m.IsWhole() {
		room = 2 * m.Stored
	}
	r.slices = max(1, min(min(room, mostValues)/r.size(), m.PanelRows/sliceRows))
	r.partials = m.s.Zeroed(8 * r.size() * r.slices)
	return r
}

func (r rawSums) size() int { return r.cols * (r.sides + r.cols) }

func (r rawSums) add(rows gramRowsParam) {
	const warps, longestTile = 4, 1024
	tile, grid := min(r.cols, longestTile), launch.Warps(r.cols*r.slices, warps)
	grid.BlocksY, grid.SharedBytes = parallel.CeilDiv(r.cols, tile), 8*warps*tile
	// Each value of a row reads that row up to its own column. A warp takes a quarter of a microsecond over each, however short.
	const visitBytes, mostVisits = 512, 20_000
	length := float64(rows.X.Stored) / float64(rows.X.Rows)
	step := min(launch.Most(r.s, launch.Cost{Bytes: 1 + length*(visitBytes+12*length)*float64(grid.BlocksY)}, launch.WarpThreads), mostVisits*r.slices)
	for end := rows.End; rows.First < end; rows.First += step {
		rows.End = min(rows.First+step, end)
		launchSparseColumnProducts(r.s, grid, sparseColumnProductsArgs{G: rows, Slices: r.slices, Tile: tile, Partials: r.partials})
	}
}

// take returns the sums, and starts them afresh. The session keeps any error.
func (r rawSums) take() simd.Block[float64] {
	if r.slices > 1 {
		accumulator{s: r.s, size: r.size(), partials: r.partials.Add(8 * r.size()), totals: r.partials}.add(r.slices - 1)
	}
	totals := make([]float64, r.size())
	_ = gpu.Get(r.s, totals, r.partials)
	r.s.Fill(r.partials, 0, 8*r.size()*r.slices)
	return simd.Packed(totals, r.sides+r.cols)
}

// RowProducts transposes on the host, since it is for few rows.
func (m *sparseMatrix) RowProducts(origin []float64) ([]float64, error) {
	x, err := m.Source.Sample(hostmemory.Indices(m.Rows))
	if err != nil {
		return nil, err
	}
	return sparsegram.RowProducts(x, origin, func(x matrix.CSR, r ops.GramRequest) ([]ops.Gram, error) {
		src := m.Alike(x)
		defer src.Close()
		if err := m.s.Err(); err != nil {
			return nil, err
		}
		return (&sparseMatrix{Source: src, s: m.s}).Gram(r)
	})
}
