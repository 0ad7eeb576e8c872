package distance

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Panels is the rows of a k-NN index, quantised and packed as the micro-kernel's centres; see [bounds] for
// what a score proves. The cosine is filtered as the Euclidean distance between rows of unit length.
// Manhattan distance has no filter.
//
// For the inner product a row is origin + c, and a query q is scaled to unit length. The score -c.q is
// then off by less than 2.1 |c| times the relative error of quantisation. That much is subtracted in the
// row's bias, so that a score is never too high.
type Panels struct {
	*simd.Filter
	bounds
	Keys
	centering robust.Centering
	values    []uint32
	zeros     []float64 // the origin of the inner product's queries

	originLength float64 // for the inner product: an upper bound on the origin's scaled length
}

// NewPanels packs rows whose values have been checked, and goes on reading them.
func NewPanels(ctx context.Context, h matrix.Host, metric ops.Metric, kernel *simd.Filter) (*Panels, error) {
	p := &Panels{Filter: kernel, bounds: boundsFor(h.Cols), Keys: Keys{Host: h, Metric: metric}}
	if metric == ops.Manhattan {
		return p, ctx.Err()
	}
	p.centering = robust.SearchCentering(h.Gather(robust.CenteringSample(h.Rows)), h.Cols, metric)
	for _, v := range p.centering.Origin {
		p.originLength += math.Abs(v) * p.centering.Scale
	}
	if metric == ops.Cosine {
		p.InverseNorms = make([]float64, h.Rows)
	}
	width := p.PanelCenters()
	p.zeros = make([]float64, h.Cols)
	p.values = make([]uint32, parallel.CeilDiv(h.Rows, width)*p.PanelSize(h.Cols))
	return p, parallel.Blocks(ctx, parallel.Workers(), h.Rows, parallel.RoundUp(1+workers.TaskElements/h.Cols, width), p.pack)
}

func (p *Panels) pack(_, start, end int) {
	cols := p.Host.Cols
	wide, quantized := make([]float64, cols), simd.NewQuantized(1, cols)
	for row := start; row < end; row++ {
		ops.Prepare(wide, &p.Host, row, ops.Euclidean)
		if p.Metric == ops.Cosine {
			p.InverseNorms[row] = simd.InverseNorm(wide)
			for col := range wide {
				wide[col] *= p.InverseNorms[row]
			}
		}
		quantize(quantized, 0, wide, p.centering.Origin, p.centering.Scale)
		switch length := lengthOf(quantized, 0); {
		case p.Metric != ops.Euclidean && !(length < maxCenterLength), p.Metric == ops.Cosine && p.InverseNorms[row] == 0:
			p.Fix(p.values, cols, row, float32(math.Inf(-1))) // never ruled out
		case p.Metric == ops.InnerProduct:
			p.Place(p.values, row, quantized, 0, float32(-2.1*p.relative*length))
		default:
			placeCenter(p.Filter, p.values, cols, row, quantized, 0)
		}
	}
}

// Quantize writes a query for the micro-kernel, as vector i of to.
func (p *Panels) Quantize(q *Query, to *simd.Quantized, i int) {
	switch p.Metric {
	case ops.Manhattan:
	case ops.InnerProduct:
		q.inverseNorm, q.originKey = simd.InverseNorm(q.Values), simd.NegatedProduct(p.centering.Origin, q.Values)
		quantize(to, i, q.Values, p.zeros, q.inverseNorm)
	default:
		quantize(to, i, q.Values, p.centering.Origin, p.centering.Scale)
		q.bounds = p.row(to, i)
	}
}

// ScoreLimit returns a score that no row exceeds if its key is at most limit.
func (p *Panels) ScoreLimit(q *Query, limit float64) float32 {
	everything := float32(math.Inf(1))
	switch {
	case limit < -math.MaxFloat64:
		return -everything
	case !q.Directed:
		return everything
	case p.Metric == ops.InnerProduct:
		// The origin's key and a row's each have round-off, from the origin's size and from underflow.
		terms := float64(p.Host.Cols + 8)
		score := (limit - q.originKey + terms*0x1p-1020) * q.inverseNorm * p.centering.Scale
		if q.inverseNorm == 0 || !(score < maxDistance*maxDistance) {
			return everything
		}
		score = max(score, -maxDistance*maxDistance)
		return float32(score + math.Abs(score)*0x1p-22 + terms*0x1p-51*p.originLength + Tiny*Tiny)
	case p.Metric == ops.Cosine:
		limit *= 2
	}
	return q.bounds.limit(math.Sqrt(max(limit, 0)) * p.centering.Scale)
}

// Filtered reports whether the metric has a filter. Without one, every row must be measured.
func (p *Panels) Filtered() bool { return p.values != nil }

// Slab returns the panels of the rows from start, which is the first of a panel, up to end.
func (p *Panels) Slab(start, end int) []uint32 {
	width, size := p.PanelCenters(), p.PanelSize(p.Host.Cols)
	return p.values[start/width*size : parallel.CeilDiv(end, width)*size]
}
