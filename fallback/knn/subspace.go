package knn

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// subspace lets a kd-tree serve rows of many columns that vary in few directions, by filter and refine. The tree holds each
// row's projection: its coordinates in an orthonormal basis, and then its distance from the span of that basis. Projections are no
// farther apart than their rows, so the tree finds every row within a bound, and the few others are dropped by their exact keys.
type subspace struct {
	*distance.Keys
	origin []float64
	basis  simd.Block[float64] // a direction in each row
}

const (
	maxDirections = 9       // past which a kd-tree seldom prunes
	leastFlatRows = 1 << 12 // below which a scan is as quick
)

// findSubspace returns nil unless a sample of the rows lies so near a subspace that a query would refine fewer than
// mostFalseHits rows in vain. Its basis is that of Gram-Schmidt with pivoting.
func findSubspace(keys *distance.Keys, mostFalseHits float64) *subspace {
	h := &keys.Host
	if keys.Metric != ops.Euclidean && keys.Metric != ops.Cosine {
		return nil
	}
	s := &subspace{Keys: keys, origin: robust.SearchCentering(h.Gather(robust.CenteringSample(h.Rows)), h.Cols, keys.Metric).Origin}
	residuals := slices.Collect(slices.Chunk(h.Gather(robust.StratifiedSample(h.Rows, min(sampleRows(h.Cols), 256, h.Rows))), h.Cols))
	squares, lengths, points := make([]float64, len(residuals)), make([]float64, len(residuals)), make([][]float64, len(residuals))
	for i, row := range residuals {
		ops.PrepareRow(row, row, keys.Metric)
		floats.Sub(row, s.origin)
		squares[i], points[i] = floats.Dot(row, row), make([]float64, 0, maxDirections)
		lengths[i] = math.Sqrt(squares[i])
	}
	var basis []float64
	for rank, fewest := 1, mostFalseHits; rank <= maxDirections && fewest > 0; rank++ {
		direction := orthonormalTo(basis, residuals[floats.MaxIdx(squares)])
		if direction == nil {
			break
		}
		basis = append(basis, direction...)
		for i, row := range residuals {
			along := simd.Dot(row, nil, direction)
			floats.AddScaled(row, -along, direction)
			points[i], squares[i] = append(points[i], along), floats.Dot(row, row)
		}
		if hits := s.falseHits(points, squares, lengths, fewest); hits < fewest {
			fewest, s.basis = hits, simd.Packed(basis, h.Cols)
		}
	}
	if s.basis.Rows == 0 {
		return nil
	}
	return s
}

// falseHits estimates how many rows the tree cannot rule out for a query, and stops counting at most. Those are the pairs whose
// coordinates are about as near as their residuals are long, or as round-off allows. Copies of a row count, since the tree
// cannot prune among their ties either.
func (s *subspace) falseHits(points [][]float64, squaredResiduals, lengths []float64, most float64) (hits float64) {
	const stride = 8 // between the points that stand for queries
	perPair := float64(s.Host.Rows) / float64(parallel.CeilDiv(len(points), stride)*len(points))
	for i := 0; i < len(points) && hits < most; i += stride {
		slack := s.slack(lengths[i])
		for j := range points {
			if j != i && simd.SquaredDistance(points[i], points[j]) <= 4*(squaredResiduals[i]+squaredResiduals[j])+slack*slack {
				hits += perPair
			}
		}
	}
	return hits
}

// orthonormalTo returns the unit vector along the part of v that is outside a basis, or nil if round-off leaves none.
func orthonormalTo(basis, v []float64) []float64 {
	const tolerance = 0x1p-48 // which slack relies on
	v = slices.Clone(v)
	for other := range slices.Chunk(basis, len(v)) {
		floats.AddScaled(v, -floats.Dot(v, other), other)
	}
	floats.Scale(simd.InverseNorm(v), v)
	worst := math.Abs(simd.Dot(v, nil, v) - 1)
	for other := range slices.Chunk(basis, len(v)) {
		worst = max(worst, math.Abs(simd.Dot(v, nil, other)))
	}
	if !(worst <= tolerance) {
		return nil
	}
	return v
}

// slack bounds the error in the projection of a vector at this length from the origin. The last coordinate is the
// root of a difference of squares, and so keeps only half the digits.
func (s *subspace) slack(length float64) float64 {
	const underflow = 1e-150
	return 2*math.Sqrt(float64(len(s.origin)+1024)*0x1p-53)*length + underflow
}

// project writes a prepared vector's projection.
func (s *subspace) project(to, vector []float64) {
	outside := simd.SquaredDistance(vector, s.origin)
	for i := range s.basis.Rows {
		to[i] = simd.Dot(vector, s.origin, s.basis.Row(i))
		outside -= to[i] * to[i]
	}
	to[s.basis.Rows] = math.Sqrt(max(outside, 0))
}

// tree returns the kd-tree of the rows' projections, or nil if it would not save work.
func (s *subspace) tree(ctx context.Context) (*kdtree.Tree, error) {
	h, width := &s.Host, s.basis.Rows+1
	points := matrix.NewHost(matrix.Shape{Rows: h.Rows, Cols: width})
	err := workers.New(ctx).Each(h.Rows, width*h.Cols, func(start, end int) {
		vector := make([]float64, h.Cols)
		for row := start; row < end; row++ {
			ops.Prepare(vector, h, row, s.Metric)
			s.project(points.Float64s[row*width:], vector)
		}
	})
	if err != nil {
		return nil, err
	}
	return kdtree.Build(ctx, points, ops.Euclidean)
}

// widen returns a limit on the tree's keys that leaves out no row whose own key is within limit, for a query at this
// length from the origin.
func (s *subspace) widen(limit, length float64) float64 {
	if limit < 0 {
		return limit
	}
	if s.Metric == ops.Cosine {
		limit *= 2
	}
	reach := math.Sqrt(limit)
	reach += s.slack(2 * (length + reach)) // such a row is within length + reach of the origin
	return reach * reach
}
