package linalg

import (
	"cmp"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
)

// gramPass is the state of one call of Gram.
type gramPass struct {
	matrixOps
	features, targets    int
	origin, targetOrigin cuda.Ptr // with a basis, origin is zeros: the projection subtracts the request's
	weights              *input.Weights
	y                    *input.SideData
	xx, xy, yy           products

	basis     *projection // nil without one
	projected cuda.Ptr
}

func (m matrixOps) Gram(r ops.GramRequest) ([]ops.Gram, error) {
	g := &gramPass{matrixOps: m, features: m.Cols, targets: r.Targets.Cols, weights: m.NewWeights(r.Weights), y: m.NewTargets(r.Targets)}
	squared := matrix.Shape{Rows: m.PassRows(0), Cols: m.Cols, Float32: m.Float32}
	if r.Basis != nil {
		g.features = len(r.Basis) / m.Cols
		squared = matrix.Shape{Rows: m.PassRows(8 * g.features), Cols: g.features}
		g.basis, g.projected = m.newProjection(ops.Affine{Origin: r.Origin, Coef: r.Basis}), m.s.Alloc(squared.Bytes())
		defer g.basis.free()
		r.Origin = nil
	}
	g.origin, g.targetOrigin, g.xx = m.putOrigin(r.Origin, g.features), m.putOrigin(r.TargetOrigin, g.targets), newGram(m.s, squared)
	defer m.s.Free(g.origin, g.targetOrigin, g.weights.Memory(), g.y.Memory(), g.projected)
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
	err := m.Pass(squared.Rows, func(b input.Block) {
		for len(grams) < len(r.FoldEnds) {
			end := r.FoldEnds[len(grams)]
			if part := b.Slice(0, min(end-b.First, b.Rows)); part.Rows > 0 {
				g.add(part)
				b = b.Slice(part.Rows, b.Rows-part.Rows)
			}
			if b.First < end {
				return
			}
			gram, ok := g.take()
			grams, finite = append(grams, gram), finite && ok
		}
	})
	if err = cmp.Or(err, m.s.Err()); err == nil && !finite {
		err = m.NonFiniteError()
	}
	return grams, err
}

func (g *gramPass) add(b input.Block) {
	weights := g.weights.Param(b)
	if g.basis != nil {
		g.basis.apply(b, input.OutputParam{Values: g.projected})
		b = b.Derived(g.features, g.projected)
	}
	x := shifted(b, g.origin)
	targets := g.y.OfDuring(b, func() { g.xx.add(x, x, weights) })
	if g.targets > 0 {
		y := shifted(b.Derived(g.targets, targets), g.targetOrigin)
		g.xy.add(x, y, weights)
		g.yy.add(y, y, weights)
	}
}

// take returns the sums of the fold that has just ended, and starts the next.
func (g *gramPass) take() (gram ops.Gram, finite bool) {
	size := g.features + g.targets
	gram = ops.Gram{Sums: make([]float64, size), Products: make([]float64, size*size)}
	finite = g.xx.take(gram.Products, size, gram.Sums)
	if g.targets > 0 {
		finite = g.xy.take(gram.Products[g.features*size:], size, gram.Sums[g.features:]) && finite
		finite = g.yy.take(gram.Products[g.features*(size+1):], size, gram.Sums[g.features:]) && finite
	}
	// Mirror the lower triangle, in bands of rows whose transposes share cache lines.
	const band = 16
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
	count, step := len(factors)/m.Rows, m.PassRows(0)
	shift, zeros, y := m.putOrigin(origin, m.Cols), m.putOrigin(nil, count), m.NewTargets(matrix.HostOf(m.Rows, count, count, factors))
	sum := newCross(m.s, matrix.Shape{Rows: step, Cols: m.Cols, Float32: m.Float32}, count)
	defer m.s.Free(shift, zeros, y.Memory())
	defer sum.free()
	_ = m.Pass(step, func(b input.Block) {
		sum.add(shifted(b, shift), shifted(b.Derived(count, y.Of(b)), zeros), input.Unweighted)
	})
	sums := make([]float64, count*m.Cols)
	if finite := sum.take(sums, m.Cols, make([]float64, count)); !finite && m.s.Err() == nil {
		return nil, m.NonFiniteError()
	}
	return sums, m.s.Err()
}
