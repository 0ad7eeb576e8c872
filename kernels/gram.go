package kernels

import (
	"cmp"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// gramPass is the state of one call of Gram.
type gramPass struct {
	matrixOps
	features, targets    int
	origin, targetOrigin cuda.Ptr // origin is of what is squared: zeros, once it has been projected
	weights              *blockWeights
	y                    *beside
	xx, xy, yy           products

	basis     *projection // nil without one
	projected cuda.Ptr
}

func (m matrixOps) Gram(r ops.GramRequest) ([]ops.Gram, error) {
	g := &gramPass{matrixOps: m, features: m.Cols, targets: r.Targets.Cols, weights: m.newWeights(r.Weights), y: m.newTargets(r.Targets)}
	squared := matrix.Shape{Rows: m.step(0), Cols: m.Cols, Float32: m.Float32}
	if r.Basis != nil {
		g.features = len(r.Basis) / m.Cols
		squared = matrix.Shape{Rows: m.step(8 * g.features), Cols: g.features}
		g.basis, g.projected = m.newProjection(ops.Affine{Origin: r.Origin, Coef: r.Basis}), m.s.Alloc(squared.Bytes())
		defer g.basis.free()
		r.Origin = nil
	}
	g.origin, g.targetOrigin, g.xx = m.putOrigin(r.Origin, g.features), m.putOrigin(r.TargetOrigin, g.targets), newGram(m.s, squared)
	defer m.s.Free(g.origin, g.targetOrigin, g.weights.values, g.y.values, g.projected)
	defer g.xx.free()
	if g.targets > 0 {
		g.xy, g.yy = newCross(m.s, squared, g.targets), newCross(m.s, matrix.Shape{Rows: squared.Rows, Cols: g.targets}, g.targets)
		defer g.xy.free()
		defer g.yy.free()
	}
	if r.FoldEnds == nil {
		r.FoldEnds = []int{m.Rows}
	}

	var grams []ops.Gram
	finite := true
	err := m.pass(squared.Rows, func(b block) {
		for len(grams) < len(r.FoldEnds) {
			end := r.FoldEnds[len(grams)]
			if part := b.slice(0, min(end-b.first, b.Rows)); part.Rows > 0 {
				g.add(part)
				b = b.slice(part.Rows, b.Rows-part.Rows)
			}
			if b.first < end {
				return
			}
			gram, ok := g.take()
			grams, finite = append(grams, gram), finite && ok
		}
	})
	if err = cmp.Or(err, m.s.Err()); err == nil && !finite {
		err = m.explain()
	}
	return grams, err
}

func (g *gramPass) add(b block) {
	weights := g.weights.of(b)
	if g.basis != nil {
		g.basis.apply(b, output{values: g.projected})
		b = block{matrix.Shape{Rows: b.Rows, Cols: g.features}, b.first, g.projected}
	}
	targets := g.y.behind(b, func() { g.xx.add(b, g.origin, b, g.origin, weights) })
	if g.targets > 0 {
		y := block{matrix.Shape{Rows: b.Rows, Cols: g.targets}, b.first, targets}
		g.xy.add(b, g.origin, y, g.targetOrigin, weights)
		g.yy.add(y, g.targetOrigin, y, g.targetOrigin, weights)
	}
}

func (g *gramPass) take() (gram ops.Gram, finite bool) {
	size := g.features + g.targets
	gram = ops.Gram{Sums: make([]float64, size), Products: make([]float64, size*size)}
	finite = g.xx.take(gram.Products, size, gram.Sums)
	if g.targets > 0 {
		finite = g.xy.take(gram.Products[g.features*size:], size, gram.Sums[g.features:]) && finite
		finite = g.yy.take(gram.Products[g.features*(size+1):], size, gram.Sums[g.features:]) && finite
	}
	const band = 16 // rows, whose transposes share cache lines
	_ = parallel.Blocks(g.s.Context(), min(parallel.Workers(), 1+size/400), size, band, func(_, start, end int) {
		for j := range end {
			for i := max(start, j+1); i < end; i++ {
				gram.Products[j*size+i] = gram.Products[i*size+j]
			}
		}
	})
	return gram, finite
}

func (m matrixOps) Combine(origin, factors []float64) ([]float64, error) {
	count, step := len(factors)/m.Rows, m.step(0)
	shift, zeros, y := m.putOrigin(origin, m.Cols), m.putOrigin(nil, count), m.newTargets(matrix.HostOf(m.Rows, count, count, factors))
	sum := newCross(m.s, matrix.Shape{Rows: step, Cols: m.Cols, Float32: m.Float32}, count)
	defer m.s.Free(shift, zeros, y.values)
	defer sum.free()
	_ = m.pass(step, func(b block) {
		sum.add(b, shift, block{matrix.Shape{Rows: b.Rows, Cols: count}, b.first, y.of(b)}, zeros, unweighted)
	})
	sums := make([]float64, count*m.Cols)
	if finite := sum.take(sums, m.Cols, make([]float64, count)); !finite && m.s.Err() == nil {
		return nil, m.explain()
	}
	return sums, m.s.Err()
}
