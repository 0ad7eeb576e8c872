package logistic

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/num/newton"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// hessian computes the loss's Hessian at x, or as much of it as level says.
func (f *fit) hessian(x []float64, level hessianKind) (newton.Hessian, error) {
	c, err := f.lossHessian(x, level)
	if err == nil && f.lagrangian != nil {
		f.addConstraintHessian(c)
	}
	return c, err
}

func (f *fit) lossHessian(x []float64, level hessianKind) (c newton.Hessian, err error) {
	outputs, classes := f.outputs(), len(f.Shares)
	proba, err := f.probabilities(f.unpack(x))
	if err != nil {
		return c, err
	}
	weights := make([]float64, len(f.Classes))
	products := func(weigh func(p []float64) float64) (*newton.Matrix, error) {
		err := parallel.Blocks(f.ctx, parallel.Workers(), len(weights), 1<<14, func(_, start, end int) {
			for row := start; row < end; row++ {
				weights[row] = f.Weights.At(row) * weigh(proba[row*classes:][:classes])
			}
		})
		if err != nil {
			return nil, err
		}
		return f.products(weights, level)
	}
	if c.Exact = level == full; level != full || outputs == 1 {
		for k := range outputs {
			block, err := products(func(p []float64) float64 { return p[k] * complement(p, k) })
			if err != nil {
				return c, err
			}
			c.Blocks = append(c.Blocks, newton.Block{Matrix: block, Scale: 1})
		}
		return c, nil
	}
	// Each pair of classes adds X' diag(p_a p_b) X to their two diagonal blocks, and subtracts it from the two
	// off-diagonal ones.
	width := f.width()
	size := width * outputs
	hessian := hostmemory.Make[float64](size * size)
	for a := range outputs {
		for b := range a {
			pair, err := products(func(p []float64) float64 { return p[a] * p[b] })
			if err != nil {
				return c, err
			}
			for i := range width {
				row, inA, inB := pair.Values[i*width:][:width], hessian[(a*width+i)*size:], hessian[(b*width+i)*size:]
				floats.Add(inA[a*width:][:width], row)
				floats.Add(inB[b*width:][:width], row)
				floats.Sub(inA[b*width:][:width], row)
				floats.Sub(inB[a*width:][:width], row)
			}
		}
	}
	c.Blocks = []newton.Block{{Matrix: &newton.Matrix{Size: size, Values: hessian}, Scale: 1}}
	return c, nil
}

// probabilities returns those of this rank's rows, as rows x classes.
func (f *fit) probabilities(a ops.Affine) ([]float64, error) {
	scores, err := f.matrix.Project(a)
	if err != nil {
		return nil, err
	}
	return Probabilities(f.ctx, scores, len(f.Shares))
}

// complement is 1 - p[k], without its cancellation near certainty.
func complement(p []float64, k int) float64 {
	if p[k] < 0.5 {
		return 1 - p[k]
	}
	return simd.Sum(p[:k]) + simd.Sum(p[k+1:])
}

// products returns the weighted products of (x - origin, 1) over the fit's total weight.
func (f *fit) products(rowWeights []float64, level hessianKind) (*newton.Matrix, error) {
	// NewWeights refuses weights that are all zero, as they are if they have all underflowed.
	if len(rowWeights) > 0 {
		rowWeights[0] = max(rowWeights[0], math.SmallestNonzeroFloat64)
	}
	weights, err := f.SideData.NewWeights(rowWeights)
	if err != nil {
		return nil, err
	}
	return f.weightedProducts(weights, centred.Weight(weights, 0, f.Rows), weights.Unscale(1/f.Weight), level)
}

// weightedProducts returns scale times the products of (x - origin, 1), under weights of this total.
func (f *fit) weightedProducts(weights *ops.Weights, total, scale float64, level hessianKind) (*newton.Matrix, error) {
	if level == diagonal {
		moments, err := f.matrix.Moments(f.origin, weights)
		return f.bordered(moments.Squares, nil, total, scale), err
	}
	grams, err := f.matrix.Gram(ops.GramRequest{Origin: f.origin, Weights: weights})
	if err != nil {
		return nil, err
	}
	return f.bordered(grams[0].Products, grams[0].Sums, total, scale), nil
}

// bordered adds the bias's row and column to the columns' products, or with no sums to their squares.
func (f *fit) bordered(products, sums []float64, total, scale float64) *newton.Matrix {
	values := hugepage.Make[float64](len(products) + 2*f.Cols + 1)[:0]
	if sums == nil || !f.Intercept {
		values = append(values, products...)
		if sums == nil && f.L2 > 0 {
			lsq.RaiseDiagonal(values, f.Rows)
		}
	} else {
		for i, sum := range sums {
			values = append(append(values, products[i*f.Cols:][:f.Cols]...), sum)
		}
		values = append(values, sums...)
	}
	if f.Intercept {
		values = append(values, total)
	}
	floats.Scale(scale, values)
	return &newton.Matrix{Size: f.width(), Values: values}
}
