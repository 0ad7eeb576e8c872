// Package pairwise is ops.Pairwise on the CPU: reductions over the exact keys of every pair of rows.
package pairwise

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const panelRows = ops.PanelRows

type packed struct {
	ctx    context.Context
	host   matrix.Host
	metric ops.Metric
	order  []int32
	scale  float64

	panels     []simd.Panel
	undirected [][]int // for each panel, its rows that have no direction under the cosine

	sparse []sparseRow // in place of the panels, and of all but the shape of host
}

// Open checks a matrix's rows and copies them, in the order listed, or in their own if that is nil.
// They must stay in use for the duration of ctx.
func Open(ctx context.Context, t *matrix.Storage, metric ops.Metric, order []int32) (ops.Pairwise, error) {
	return pack(ctx, t, metric, order)
}

func pack(ctx context.Context, t *matrix.Storage, metric ops.Metric, order []int32) (*packed, error) {
	host, err := distance.Checked(ctx, t)
	if err != nil {
		return nil, err
	}
	count := parallel.CeilDiv(host.Rows, panelRows)
	p := &packed{ctx: ctx, host: host, metric: metric, order: order, scale: 1, panels: make([]simd.Panel, count), undirected: make([][]int, count)}
	if metric != ops.Cosine {
		p.scale = ops.MagnifierOf(host)
	}
	return p, parallel.Blocks(ctx, parallel.Workers(), count, 1, func(_, panel, _ int) {
		p.panels[panel] = make(simd.Panel, panelRows*host.Cols)
		values := make([]float64, host.Cols)
		for i := range p.rowsIn(panel) {
			if !p.prepare(values, panel*panelRows+i) {
				p.undirected[panel] = append(p.undirected[panel], i)
			}
			p.panels[panel].Put(i, values)
		}
	})
}

func (p *packed) rowsIn(panel int) int { return min(panelRows, p.host.Rows-panel*panelRows) }

// prepare writes the row at a place, and reports whether it has a direction.
func (p *packed) prepare(to []float64, place int) bool {
	if p.order != nil {
		place = int(p.order[place])
	}
	directed := ops.Prepare(to, &p.host, place, p.metric)
	if p.scale != 1 {
		floats.Scale(p.scale, to)
	}
	return directed
}

func (p *packed) Keys(listed []int32, k int) ([]float64, error) {
	if p.sparse != nil {
		return p.sparseKeys(listed, k)
	}
	keys := make([]float64, len(listed))
	return keys, parallel.Blocks(p.ctx, parallel.Workers(), p.host.Rows, parallel.CeilDiv(1024, k), func(_, start, end int) {
		a, b := make([]float64, p.host.Cols), make([]float64, p.host.Cols)
		for row := start; row < end; row++ {
			directed := p.prepare(a, row)
			for i := row * k; i < (row+1)*k; i++ {
				switch {
				case !p.prepare(b, int(listed[i])) || !directed:
					keys[i] = 1
				case p.metric == ops.Euclidean:
					keys[i] = simd.SquaredDistance(a, b)
				case p.metric == ops.Cosine:
					keys[i] = simd.SquaredDistance(a, b) / 2
				case p.metric == ops.Manhattan:
					keys[i] = simd.AbsoluteDistance(a, b)
				default:
					keys[i] = simd.NegatedProduct(a, b)
				}
			}
		}
	})
}

// worker is one goroutine's memory for a tile.
type worker struct {
	keys   simd.PairTile
	summer *simd.PanelSummer
}

func (p *packed) newWorker() *worker {
	if p.sparse != nil {
		return new(worker)
	}
	term := simd.SquaredTerm
	switch p.metric {
	case ops.Manhattan:
		term = simd.AbsoluteTerm
	case ops.InnerProduct:
		term = simd.ProductTerm
	}
	return &worker{summer: simd.NewPanelSummer(term, p.host.Cols)}
}

// measure fills the worker's tile with the keys between two panels, and selfKey for a row and itself.
func (p *packed) measure(w *worker, a, b int, selfKey float64) {
	if p.sparse != nil {
		p.measureSparse(w, a, b, selfKey)
		return
	}
	w.summer.Sum(&w.keys, p.panels[a], p.panels[b])
	switch p.metric {
	case ops.InnerProduct:
		floats.Scale(-1, w.keys[:])
	case ops.Cosine:
		floats.Scale(0.5, w.keys[:])
	}
	for other := range panelRows {
		for _, i := range p.undirected[a] {
			w.keys[i*panelRows+other] = 1
		}
		for _, j := range p.undirected[b] {
			w.keys[other*panelRows+j] = 1
		}
		if a == b {
			w.keys[other*panelRows+other] = selfKey
		}
	}
}

// side is a tile as one of its two panels sees it.
type side struct {
	tile                   *simd.PairTile
	panel, other           int
	ownStride, otherStride int
}

// at returns the value for row i of the panel and row j of the other. The remainder spares a bounds check.
func (s *side) at(i, j int) float64 {
	return s.tile[uint(i*s.ownStride+j*s.otherStride)%uint(len(s.tile))]
}

// eachTile measures the upper triangle of tiles, lets adjust change each, and visits it from both its sides.
//
// It goes in wavefronts, one anti-diagonal of square blocks of tiles after another. No panel is in two blocks of a
// wavefront, and each meets the others in increasing order, so visit can update a panel's running sums with no lock.
func (p *packed) eachTile(selfKey float64, report func(done, total int), adjust func(*simd.PairTile), visit func(*side)) error {
	count, workers := parallel.CeilDiv(p.host.Rows, panelRows), make([]*worker, parallel.Workers())
	// Larger blocks reuse their panels in the cache, but leave fewer to share out.
	span := min(max(count/(32*len(workers)), 1), 8)
	blocks, done := parallel.CeilDiv(count, span), make([]int, len(workers))
	for front := range 2*blocks - 1 {
		first := max(front-blocks+1, 0)
		err := parallel.Blocks(p.ctx, len(workers), front/2+1-first, 1, func(id, i, _ int) {
			if workers[id] == nil {
				workers[id] = p.newWorker()
			}
			w, top, left := workers[id], (first+i)*span, (front-first-i)*span
			for a := top; a < min(top+span, count); a++ {
				for b := max(a, left); b < min(left+span, count) && p.ctx.Err() == nil; b++ {
					p.measure(w, a, b, selfKey)
					adjust(&w.keys)
					visit(&side{&w.keys, a, b, panelRows, 1})
					if a != b {
						visit(&side{&w.keys, b, a, 1, panelRows})
					}
					done[id]++
				}
			}
		})
		if err != nil {
			return err
		}
		total := 0
		for _, tiles := range done {
			total += tiles
		}
		report(total, count*(count+1)/2)
	}
	return nil
}
