package fallback

import (
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// panels is an index's rows in the place of the filter's centres; see [bounds] for what they prove.
// The cosine is the distance between rows of unit length. Manhattan distance has no filter.
//
// For the inner product a row is origin + c, and a query q has unit length. The score -c.q is then off
// by less than 2.1 |c| times the fraction that rounding moves a vector, which
// the row's bias takes away beforehand, so that a score is never too high.
type panels struct {
	*simd.Filter
	bounds
	host   matrix.Host
	metric ops.Metric
	frame  ops.Centering
	values []uint32
	zeros  []float64 // the origin of the inner product's queries

	inverseNorms []float64 // for the cosine
	originLength float64   // for the inner product; in the frame's scale, and no less than the truth
}

func newPanels(ctx context.Context, h matrix.Host, metric ops.Metric, kernel *simd.Filter) (*panels, error) {
	p := &panels{Filter: kernel, bounds: boundsFor(h.Cols), host: h, metric: metric}
	if metric == ops.Manhattan {
		return p, ctx.Err()
	}
	var sample []float64
	for _, row := range ops.CenteringSample(h.Rows) {
		sample = slices.Grow(sample, h.Cols)[:len(sample)+h.Cols]
		ops.Prepare(sample[len(sample)-h.Cols:], &h, row, metric)
	}
	p.frame = ops.NewCentering(sample, h.Cols, false)
	for _, v := range p.frame.Origin {
		p.originLength += math.Abs(v) * p.frame.Scale
	}
	if metric == ops.Cosine {
		p.inverseNorms = make([]float64, h.Rows)
	}
	width := p.PanelCenters()
	p.zeros = make([]float64, h.Cols)
	p.values = make([]uint32, parallel.CeilDiv(h.Rows, width)*p.PanelSize(h.Cols))
	return p, parallel.Blocks(ctx, parallel.Workers(), h.Rows, parallel.RoundUp(1+taskElements/h.Cols, width), p.pack)
}

func (p *panels) pack(_, start, end int) {
	cols := p.host.Cols
	wide, rounded := make([]float64, cols), simd.NewRounded(1, cols)
	for row := start; row < end; row++ {
		ops.Prepare(wide, &p.host, row, ops.Euclidean)
		if p.metric == ops.Cosine {
			p.inverseNorms[row] = simd.InverseNorm(wide)
			for col := range wide {
				wide[col] *= p.inverseNorms[row]
			}
		}
		roundOne(rounded, 0, wide, p.frame.Origin, p.frame.Scale)
		switch length := lengthOf(rounded, 0); {
		case p.metric != ops.Euclidean && !(length < maxCenterLength), p.metric == ops.Cosine && p.inverseNorms[row] == 0:
			p.Fix(p.values, cols, row, float32(math.Inf(-1))) // always measured
		case p.metric == ops.InnerProduct:
			p.Place(p.values, row, rounded, 0, float32(-2.1*p.moved*length))
		default:
			placeCenter(p.Filter, p.values, cols, row, rounded, 0)
		}
	}
}

// probe is a query, prepared for its exact keys and for the filter.
type probe struct {
	values   []float64
	directed bool // see ops.Prepare
	rounded  rowBounds

	inverseNorm, originKey float64 // for the inner product
}

// round writes the query for the filter, as vector i.
func (p *panels) round(q *probe, to *simd.Rounded, i int) {
	switch p.metric {
	case ops.Manhattan:
	case ops.InnerProduct:
		q.inverseNorm, q.originKey = simd.InverseNorm(q.values), simd.NegatedProduct(p.frame.Origin, q.values)
		roundOne(to, i, q.values, p.zeros, q.inverseNorm)
	default:
		roundOne(to, i, q.values, p.frame.Origin, p.frame.Scale)
		q.rounded = p.row(to, i)
	}
}

// scoreLimit returns a score that no row exceeds if its key is at most limit.
func (p *panels) scoreLimit(q *probe, limit float64) float32 {
	everything := float32(math.Inf(1))
	switch {
	case limit < -math.MaxFloat64:
		return -everything
	case !q.directed:
		return everything
	case p.metric == ops.InnerProduct:
		// Both this key and a row's have their own round-off, from the origin's size and from underflow.
		terms := float64(p.host.Cols + 8)
		score := (limit - q.originKey + terms*0x1p-1020) * q.inverseNorm * p.frame.Scale
		if q.inverseNorm == 0 || !(score < maxReach*maxReach) {
			return everything
		}
		score = max(score, -maxReach*maxReach)
		return float32(score + math.Abs(score)*0x1p-22 + terms*0x1p-51*p.originLength + tinyDistance*tinyDistance)
	case p.metric == ops.Cosine:
		limit *= 2
	}
	return q.rounded.limit(math.Sqrt(max(limit, 0)) * p.frame.Scale)
}

// key is exact.
func (p *panels) key(q *probe, row int) float64 {
	h := &p.host
	if h.Float32 {
		return keyOf(p, q, row, h.Float32s[row*h.Stride:][:h.Cols])
	}
	return keyOf(p, q, row, h.Float64s[row*h.Stride:][:h.Cols])
}

func keyOf[T matrix.Float](p *panels, q *probe, row int, x []T) float64 {
	switch {
	case p.metric == ops.Euclidean:
		return simd.SquaredDistance(x, q.values)
	case p.metric == ops.Manhattan:
		return simd.AbsoluteDistance(x, q.values)
	case p.metric == ops.InnerProduct:
		return simd.NegatedProduct(x, q.values)
	case !q.directed || p.inverseNorms[row] == 0:
		return 1
	default:
		return simd.ScaledSquaredDistance(x, p.inverseNorms[row], q.values) / 2
	}
}
