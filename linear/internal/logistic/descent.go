package logistic

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/estimator/columns"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/num/newton"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// descend is a proximal Newton method for sparse rows on the host, under an L1 penalty, as in glmnet (Friedman, Hastie and
// Tibshirani, 2010). It never forms the Hessian: for each class in turn, the quadratic model is a lasso of weighted rows.
func (f *fit) descend(x []float64, rows matrix.CSR) (newton.Result, error) {
	stored, rest := columns.Split(rows, f.origin)
	hessian := newton.Hessian{Exact: true, Target: func(x, gradient []float64) ([]float64, bool, error) {
		proba, err := f.probabilities(f.unpack(x))
		if err != nil {
			return nil, false, err
		}
		q := quadratic{fit: f, proba: proba, mixed: hostmemory.Make[float64](f.Rows), classes: make([]classLasso, f.outputs())}
		if err := lsq.Each(f.ctx, len(q.classes), f.Stored+f.Rows, func(k int) { q.open(k, stored, x[k*f.width():], gradient[k*f.width():]) }); err != nil {
			return nil, false, err
		}
		solved, err := q.minimize()
		return q.target(x, rest), solved, err
	}}
	search := f.search(x, hessian)
	search.RefreshCost, search.Refresh = 0, func([]float64) (newton.Hessian, error) { return hessian, nil }
	return newton.Minimize(f.ctx, search)
}

// quadratic is the model of the loss about a point, as a function of the changes in the rows' scores.
type quadratic struct {
	*fit
	proba   []float64 // rows x classes
	classes []classLasso
	mixed   []float64 // each row's changes, averaged under its probabilities
}

// classLasso is one output's part of the model.
type classLasso struct {
	*lsq.Descent
	design  *lsq.SparseDesign
	cols    []int     // those that are in use, or that violate the optimality conditions
	changes []float64 // of each row's score
	bias    float64   // the change at the mean row
}

// terms returns a row's probability of an output's class, and the first and second derivatives of its loss by that score. The
// second has a floor, since a row that is wrong with certainty would ask for an endless step.
func (q *quadratic) terms(row, output int) (p, slope, curvature float64) {
	const longestStep = 1e4
	classes := len(q.Shares)
	class, proba := output+classes-len(q.classes), q.proba[row*classes:][:classes]
	p, others := proba[class], complement(proba, class)
	if slope = p; int(q.Classes[row]) == class {
		slope = -others
	}
	return p, slope, max(p*others, math.Abs(slope)/longestStep, 1e-100)
}

// open prepares an output's lasso, given its variables and their gradient.
func (q *quadratic) open(output int, stored []lsq.SparseColumn, x, gradient []float64) {
	c, weights := &q.classes[output], hostmemory.Make[float64](q.Rows)
	for row := range weights {
		_, _, curvature := q.terms(row, output)
		weights[row] = q.Weights.At(row) * curvature / q.Weight
	}
	c.Descent, c.design = lsq.OnSparse(hostmemory.Make[float64](q.Rows), weights, q.Intercept)
	c.changes = weights // which the design has copied
	clear(c.changes)
	for col, column := range stored {
		if x[col] != 0 || math.Abs(gradient[col]) > q.L1 {
			c.cols = append(c.cols, col)
			c.AddSparse(column, x[col])
		}
	}
}

// minimize is block Gauss-Seidel over the outputs. It reports whether little was left to gain.
func (q *quadratic) minimize() (solved bool, err error) {
	const mostCycles, accuracy = 10, 0.01
	wanted, gained := hostmemory.Make[float64](q.Rows), 0.0
	for cycle := 0; cycle < mostCycles && !solved; cycle++ {
		before := gained
		for k := range q.classes {
			gain, err := q.improve(k, wanted, accuracy*accuracy*before/float64(len(q.classes)))
			if gained += gain; err != nil {
				return false, err
			}
		}
		solved = len(q.classes) == 1 || gained-before <= accuracy*gained
	}
	return solved, nil
}

// improve solves one output's lasso with the others held, until a sweep gains little, or under enough. wanted is scratch.
func (q *quadratic) improve(output int, wanted []float64, enough float64) (gain float64, err error) {
	c := &q.classes[output]
	for row, change := range c.changes {
		p, slope, curvature := q.terms(row, output)
		q.mixed[row] -= p * change
		wanted[row] = (p*q.mixed[row]-slope)/curvature - change
	}
	mean, gain := c.design.SetResiduals(wanted)
	more, err := c.Improve(q.ctx, lsq.Penalty{L1: q.L1, L2: q.L2}, enough)
	c.bias += mean
	for row, classes := 0, len(q.Shares); row < q.Rows; row++ {
		c.changes[row] += wanted[row] - c.design.Residual(row)
		q.mixed[row] += q.proba[row*classes+output] * c.changes[row]
	}
	return gain + more, err
}

// target returns x with the lassos' coefficients. rest is the origin of the stored columns.
func (q *quadratic) target(x, rest []float64) []float64 {
	x = slices.Clone(x)
	for k, c := range q.classes {
		own := x[k*q.width():][:q.width()]
		for i, col := range c.cols {
			c.bias -= (c.Coef[i] - own[col]) * (c.design.Mean(i) - rest[col])
			own[col] = c.Coef[i]
		}
		if q.Intercept {
			own[q.Cols] += c.bias
		}
	}
	return x
}
