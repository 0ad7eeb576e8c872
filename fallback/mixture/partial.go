package mixture

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// partial is one component's moments of some of the rows.
type partial struct {
	mass     float64
	moments  simd.Block[float64] // the sums, and the squares
	products simd.Block[float64] // with no rows unless they are wanted
}

func newPartial(memory *simd.Buffer, cols int, full bool) partial {
	if !full {
		return partial{moments: memory.Zeros(2, cols)}
	}
	block := memory.Zeros(simd.Pad+cols, cols) // so that the products have padding of their own
	return partial{moments: block.Slice(0, 2), products: block.Slice(simd.Pad, block.Rows)}
}

// gatherDepth is how many rows go into one matrix product.
const gatherDepth = 128

// gatherer holds the rows of a component that have weight, until there are enough to add.
type gatherer struct {
	list    [gatherDepth]int32
	weights [gatherDepth]float64
	rows    simd.Buffer
	steps   []int
}

// addRows adds the rows whose weight is not zero. It may stop early if ctx ends.
func addRows[T matrix.Float](ctx context.Context, p *partial, g *gatherer, x simd.Block[T], center, weights []float64) {
	for row := 0; row < len(weights) && ctx.Err() == nil; {
		count := 0
		for ; row < len(weights) && count < gatherDepth; row++ {
			bits := math.Float64bits(weights[row]) << 1
			g.list[count], g.weights[count] = int32(row), weights[row]
			count += int((bits | -bits) >> 63) // with no branch, which the processor could not predict
		}
		if count > 0 {
			addListed(p, g, x, center, count)
		}
	}
}

func addListed[T matrix.Float](p *partial, g *gatherer, x simd.Block[T], center []float64, count int) {
	p.mass += floats.Sum(g.weights[:count])
	deviations := g.rows.Block(count, x.Cols)
	simd.Deviations(deviations, p.moments, x, g.list[:count], center, g.weights[:])
	g.steps = simd.Steps(g.steps, count, deviations.Stride)
	simd.Product{Left: deviations.Values, Stride: 1, Steps: g.steps, Right: deviations, Lower: true}.AddTo(p.products)
}

// addTo adds the sums to a component's part of an ops.MixtureMoments.
func (p *partial) addTo(part []float64) {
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
