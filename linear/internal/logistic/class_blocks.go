package logistic

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/newton"
)

// classBlocks is the preconditioner for many classes. A class's block of the Hessian is the second moment of (x, 1) under
// the weights p (1 - p). This takes those weights' total and mean row exactly, for one more matrix product in a pass, and
// gives every class the covariance of all the rows. So all blocks share one Gram matrix, as in Böhning's bound (1992), yet
// each is centred where its class is uncertain, which parts its bias from its coefficients.
type classBlocks struct {
	*fit
	null    []float64 // the best model that ignores X
	blocks  []newton.Block
	factors newton.Factors
	centres []float64 // laid out as the variables are, with zeros for the biases
	spare   []float64 // scratch, which also receives an evaluation's curvature

	replaced bool // by the Hessian's true blocks, which need no centres
	// wellConditioned reports whether fp16 keeps every direction that matters. It makes the first factors, so nothing
	// else may use the blocks until it has returned.
	wellConditioned func() (bool, error)
}

// newClassBlocks starts from the blocks of the model that ignores X.
func (f *fit) newClassBlocks(products *newton.Matrix) *classBlocks {
	const maxSpareFactor = 1024 // columns
	null, hessian := f.start(products)
	c := &classBlocks{fit: f, null: null, blocks: hessian.Blocks, centres: f.newVector(), spare: f.newVector()}
	c.factors.L2, c.wellConditioned = make([]float64, f.width()), sync.OnceValues(c.survivesRounding)
	floats.AddConst(f.L2, c.factors.L2[:f.Cols])
	// The blocks are for rows that are measured from each class's centre.
	last := f.width() - 1
	c.factors.Before = func(k int, v []float64) { floats.AddScaled(v[:last], -v[last], c.centre(k)) }
	c.factors.After = func(k int, v []float64) { v[last] -= floats.Dot(v[:last], c.centre(k)) }
	if f.Cols <= maxSpareFactor { // larger factors cost too much to make before they are needed
		c.factors.Margin = 16 // p (1 - p) falls as the classes part
	}
	return c
}

// update takes the curvature from spare. The gradient is that of the same evaluation.
func (c *classBlocks) update(gradient []float64) {
	const longestStep = 10 // of a bias
	c.eachClass(func(k, start, end int) float64 {
		total, excess, share := c.spare[end-1], gradient[end-1], c.Shares[k]
		if total > 1e-100 {
			floats.ScaleTo(c.centres[start:end-1], 1/total, c.spare[start:end-1])
		}
		// A class's total probability is exponential in its bias, so Newton's step is far off where that total is not yet
		// its share. This makes it the step of iterative scaling, the logarithm of their ratio.
		scale := total / c.Weight
		if ratio := share/max(share+excess, scale, 1e-100) - 1; math.Abs(ratio) > 1e-6 {
			scale *= ratio / math.Log1p(ratio)
		}
		c.blocks[k].Scale = max(scale, math.Abs(excess)/longestStep, 1e-30*share)
		return 0
	})
}

// replace takes the Hessian's true blocks for good.
func (c *classBlocks) replace(h newton.Hessian) {
	c.blocks, c.replaced, c.factors.Margin = h.Blocks, true, 0
	clear(c.centres)
}

// solve is newton.Hessian's Solve.
func (c *classBlocks) solve(v []float64, gamma float64) error {
	if err := c.solveFree(v, gamma); err != nil {
		return err
	}
	return c.project(v, gamma)
}

// project moves v to the nearest point, as the blocks measure it, that meets the constraint of a fit with no intercept.
func (c *classBlocks) project(v []float64, gamma float64) error {
	if !c.constrained {
		return nil
	}
	normal, moves := append(slices.Clone(c.origin), -1), c.spare
	c.eachClass(func(_, start, end int) float64 { copy(moves[start:end], normal); return 0 })
	err := c.solveFree(moves, gamma)
	c.eachClass(func(_, start, end int) float64 {
		own, move := v[start:end], moves[start:end]
		floats.AddScaled(own, -floats.Dot(normal, own)/floats.Dot(normal, move), move)
		own[c.Cols] = floats.Dot(c.origin, own[:c.Cols]) // so that round-off cannot build up
		return 0
	})
	return err
}

// solveFree multiplies v by the inverse of gamma times the blocks, plus the L2 penalty.
func (c *classBlocks) solveFree(v []float64, gamma float64) error {
	return c.factors.Solve(c.ctx, c.blocks, gamma, v)
}

func (c *classBlocks) centre(class int) []float64 { return c.centres[class*c.width():][:c.width()-1] }

// discriminant returns a start like that of linear discriminant analysis, given the gradient of the null model.
// The coefficients are Newton's step from there, and each bias falls by half of the score that its class's mean row gains.
func (c *classBlocks) discriminant(gradient []float64) ([]float64, error) {
	x := c.newVector()
	c.eachClass(func(_, start, end int) float64 { floats.ScaleTo(x[start:end], -1, gradient[start:end]); return 0 })
	if err := c.solveFree(x, 1); err != nil {
		return nil, err
	}
	c.eachClass(func(k, start, end int) float64 {
		coef := x[start : end-1]
		x[end-1] = c.null[end-1] + (floats.Dot(coef, gradient[start:end-1])-c.L2*floats.Dot(coef, coef))/c.Shares[k]/2
		return 0
	})
	c.recenter(x, x)
	return x, c.project(x, 1)
}

// survivesRounding tests the blocks against fp16. Rounding adds a fixed fraction to each column's
// variance, which must be small beside the least eigenvalue of a block. Hutchinson's estimator gives the sum of those ratios.
func (c *classBlocks) survivesRounding() (bool, error) {
	const roundingVariance, probes = 4e-8, 16
	random, width := rand.New(rand.NewPCG(1, 1)), c.width()
	noise := make([]float64, min(len(c.blocks), probes)*width)
	for i := range noise {
		block := c.blocks[i/width]
		noise[i] = random.NormFloat64() * math.Sqrt(roundingVariance*block.Scale*block.Diagonal(i%width))
	}
	copy(c.spare, noise)
	err := c.solveFree(c.spare, 1)
	return floats.Dot(noise, c.spare[:len(noise)]) < 0.1*float64(len(noise)/width), err
}
