package mixture

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// partial is one component's moments of a slice of the rows. Most of those may have no weight, so it takes memory only when used.
type partial struct {
	used     bool
	mass     float64
	moments  simd.Block[float64] // the sums, and the squares unless there are products
	products simd.Block[float64] // with no rows unless they are wanted
	memory   simd.Buffer
}

// addWeights comes before the other sums of the same rows.
func (p *partial) addWeights(weights []float64, cols int, full bool) {
	if !p.used {
		p.used, p.mass, p.products = true, 0, simd.Block[float64]{}
		if full {
			block := p.memory.Zeros(simd.Pad+cols, cols) // so that the products have padding of their own
			p.moments, p.products = block.Slice(0, 1), block.Slice(simd.Pad, block.Rows)
		} else {
			p.moments = p.memory.Block(2, cols)
			clear(p.moments.Values[:2*p.moments.Stride])
		}
	}
	p.mass += simd.Sum(weights)
}

const (
	// gatherDepth is the most rows that are added at once.
	gatherDepth = 128
	// groupComponents is the most components that share one reading of the rows.
	groupComponents = 32
)

// selection is some rows that have weight.
type selection struct {
	count   int
	list    [gatherDepth]int32
	weights [gatherDepth]float64
}

// take appends the rows whose weight is not zero. There must be room for all of them.
func (s *selection) take(list []int32, weights []float64) {
	switch count := s.count; simd.CountNonzero(weights) {
	case 0:
	case len(weights):
		copy(s.list[count:], list[:len(weights)])
		s.count += copy(s.weights[count:], weights)
	default:
		for i, weight := range weights {
			bits := math.Float64bits(weight) << 1
			s.list[count], s.weights[count] = list[i], weight
			count += int((bits | -bits) >> 63) // with no branch, which the processor could not predict
		}
		s.count = count
	}
}

// gatherer is one worker's scratch memory.
type gatherer struct {
	selections [groupComponents]selection
	rows       simd.Buffer
	steps      []int
}

// addProducts adds the listed rows to the full moments of a group of components, each of which has a row of centers and of
// weights. They take turns with a few rows at a time, which stay in the cache. It may stop early if ctx ends.
func addProducts[T matrix.Float](ctx context.Context, group []partial, g *gatherer, x simd.Block[T], list []int32, centers, weights simd.Block[float64]) {
	const step = gatherDepth / 4
	for k := range group {
		g.selections[k].count = 0
	}
	for row := 0; row < len(list) && ctx.Err() == nil; row += step {
		end := min(row+step, len(list))
		for k := range group {
			p, s := &group[k], &g.selections[k]
			if s.take(list[row:], weights.Row(k)[row:end]); s.count == 0 || s.count+step <= gatherDepth && end < len(list) {
				continue
			}
			p.addWeights(s.weights[:s.count], x.Cols, true)
			deviations := g.rows.Block(s.count, x.Cols)
			simd.Deviations(deviations, p.moments, x, s.list[:s.count], centers.Row(k), s.weights[:])
			g.steps, s.count = simd.Steps(g.steps, s.count, deviations.Stride), 0
			simd.Product{Left: deviations.Values, Stride: 1, Steps: g.steps, Right: deviations, Lower: true}.AddTo(p.products)
		}
	}
}

// addSquares is addProducts for the sums and squares alone. The components share a float64 copy of each block of the rows.
func addSquares[T matrix.Float](ctx context.Context, group []partial, g *gatherer, x simd.Block[T], list []int32, centers, weights simd.Block[float64]) {
	const blockCols = 32
	var places [gatherDepth]int32
	for i := range places {
		places[i] = int32(i)
	}
	for row := 0; row < len(list) && ctx.Err() == nil; row += gatherDepth {
		end, weighted := min(row+gatherDepth, len(list)), false
		for k := range group {
			s := &g.selections[k]
			s.count = 0
			if s.take(places[:], weights.Row(k)[row:end]); s.count > 0 {
				group[k].addWeights(s.weights[:s.count], x.Cols, false)
				weighted = true
			}
		}
		for left := 0; weighted && left < x.Cols; left += blockCols {
			right := min(left+blockCols, x.Cols)
			block := g.rows.Block(end-row, right-left)
			simd.GatherRows(block, x.Columns(left, right), list[row:end])
			for k := range group {
				if s := &g.selections[k]; s.count > 0 {
					simd.AddDeviations(group[k].moments.Columns(left, right), block, s.list[:s.count], centers.Row(k)[left:], s.weights[:])
				}
			}
		}
	}
}

// addTo adds the sums to a component's part of an ops.MixtureMoments.
func (p *partial) addTo(part []float64) {
	if !p.used {
		return
	}
	cols := p.moments.Cols
	part[0] += p.mass
	floats.Add(part[1:][:cols], p.moments.Row(0))
	if p.products.Rows == 0 {
		floats.Add(part[1+cols:][:cols], p.moments.Row(1))
	}
	for i := range p.products.Rows {
		floats.Add(part[1+cols+i*cols:][:i+1], p.products.Row(i)[:i+1])
	}
}
