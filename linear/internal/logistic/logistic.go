// Package logistic fits logistic regression to an [ops.Matrix], in few passes over its rows.
package logistic

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/columns"
	"github.com/gpuaccel/gpuaccel/internal/num/newton"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Problem is to minimise the weighted mean log loss plus L1 |coef| + L2 |coef|^2 / 2.
type Problem struct {
	Rows, Cols int
	Sparse     bool
	Stored     int              // the values of sparse rows
	Columns    columns.Gatherer // of those

	Classes  []int32   // of each row
	Shares   []float64 // each class's share of the total weight; none is zero
	Weights  *ops.Weights
	Weight   float64      // the total of the scaled weights
	SideData *ranks.Group // the ranks that each hold a part of the classes and weights, as in ranks.Input

	L1, L2    float64
	Intercept bool
	Tol       float64
	MaxIter   int
	Report    func(done int)
}

// Outputs returns how many scores a row has.
func Outputs(classes int) int {
	if classes == 2 {
		return 1
	}
	return classes
}

func (p Problem) outputs() int { return Outputs(len(p.Shares)) }

// width is the variables of one output: its coefficients, and then its bias if it has one.
func (p Problem) width() int {
	if p.Intercept {
		return p.Cols + 1
	}
	return p.Cols
}

// newVector returns a zero for each variable.
func (p Problem) newVector() []float64 { return hugepage.Make[float64](p.outputs() * p.width()) }

// eachClass visits the variables of each output, on all cores, and adds up what the visits return in a fixed order.
func (p Problem) eachClass(visit func(class, start, end int) float64) float64 {
	width, sums := p.width(), make([]float64, p.outputs())
	_ = parallel.Blocks(context.Background(), parallel.Workers(), len(sums), 1+1<<14/width, func(_, first, last int) {
		for class := first; class < last; class++ {
			sums[class] = visit(class, class*width, (class+1)*width)
		}
	})
	return floats.SumCompensated(sums)
}

// Solution maps a row to its scores.
type Solution struct {
	ops.Affine
	Iterations int
	Converged  bool
}

type fit struct {
	Problem
	ctx         context.Context
	matrix      ops.Matrix
	origin      []float64 // what is subtracted from each row
	loss        ops.Loss
	outliers    bool // a few rows dominate the variance of some column
	extreme     bool // by so much that they may halt the search early; see confirm
	manyClasses bool // solveManyClasses fits it
	// constrained says that Intercept is set although the problem has none, so that the columns can be centred. Each bias
	// must then equal coef . origin, which the lagrangian sees to, or else classBlocks.
	constrained bool
	lagrangian  *lagrangian
	latest      evaluation
}

// Solve fits the rows of m.
func (p Problem) Solve(ctx context.Context, m ops.Matrix) (Solution, error) {
	f := &fit{Problem: p, ctx: ctx, matrix: m}
	result, err := f.solve()
	if err != nil {
		return Solution{}, err
	}
	a := f.unpack(result.X)
	if f.constrained {
		a.Origin, a.Bias = hostmemory.Make[float64](p.Cols), make([]float64, len(a.Bias))
	}
	if p.Intercept && p.outputs() > 1 {
		// By convention the intercepts sum to zero, and that is at x = 0, not at the origin.
		excess := floats.SumCompensated(a.Bias)
		for coef := range slices.Chunk(a.Coef, p.Cols) {
			excess -= floats.Dot(coef, a.Origin)
		}
		floats.AddConst(-excess/float64(len(a.Bias)), a.Bias)
	}
	solution := Solution{a, result.Iterations, result.Converged}
	if f.extreme {
		return f.confirm(p, solution)
	}
	return solution, nil
}

func (f *fit) solve() (result newton.Result, err error) {
	plan := f.plan()
	sampler, samples := f.matrix.(ops.Sampler)
	samples = samples && plan.stride > 0
	useWorkingSets := f.L1 > 0 && (f.Cols > f.Rows || f.Sparse && f.Cols > ranks.FewSparseColumns)
	if useWorkingSets || samples {
		plan.first = diagonal
	}
	products, err := f.firstPass(plan.first)
	if err != nil {
		return result, err
	}
	if plan.manyColumns && f.L1 == 0 && f.lagrangian == nil && !f.outliers {
		return f.solveManyColumns(products.Values)
	}
	if f.manyClasses && samples {
		return f.solveManyClassesBySubsample(sampler, plan.stride, products.Values)
	}
	if f.manyClasses {
		return f.solveManyClasses(f.newClassBlocks(products))
	}
	f.loss = f.matrix.Loss(f.objective())
	defer f.loss.Close()

	if f.lagrangian != nil {
		start, _ := f.start(products)
		return f.methodOfMultipliers(start, func(x []float64) (newton.Result, error) {
			if useWorkingSets {
				return f.solveOnWorkingSets(x, products.Values)
			}
			return f.resume(x)
		})
	}
	if useWorkingSets {
		start, _ := f.start(products)
		return f.solveOnWorkingSets(start, products.Values)
	}
	if samples {
		h, err := f.fitSubsample(sampler, plan.stride, products.Values)
		if err != nil {
			return result, err
		}
		if h.x != nil {
			search := f.search(h.x, h.hessian)
			search.Estimated = true
			return newton.Minimize(f.ctx, search)
		}
		if products, err = f.weightedProducts(f.Weights, f.Weight, 1/f.Weight, perClass); err != nil {
			return result, err
		}
	}
	return newton.Minimize(f.ctx, f.search(f.start(products)))
}

// resume searches from x, with the Hessian there.
func (f *fit) resume(x []float64) (newton.Result, error) {
	hessian, err := f.hessian(x, max(f.plan().later, diagonal))
	if err != nil {
		return newton.Result{}, err
	}
	return newton.Minimize(f.ctx, f.search(x, hessian))
}

func (f *fit) search(start []float64, hessian newton.Hessian) newton.Problem {
	plan, tol := f.plan(), f.Tol
	if f.outliers { // they dominate the Hessian until they are fitted, and meanwhile steps predict almost no decrease
		tol = min(tol, 1e-8)
	}
	var l1 []float64
	if f.L1 > 0 {
		l1 = f.perVariable(f.L1)
	}
	return newton.Problem{
		Loss: f.evaluateInto, L1: l1, L2: f.perVariable(f.L2), Recenter: f.recenter,
		Start: start, Hessian: hessian,
		Refresh: func(x []float64) (newton.Hessian, error) {
			if plan.later == unchanged {
				return hessian, nil
			}
			return f.hessian(x, plan.later)
		},
		RefreshCost: plan.laterCost, Confirm: f.outliers || plan.laterCost == 0,
		Tol: tol, MaxIter: f.MaxIter, Report: f.Report, StopBelow: f.lagrangian.retuneBelow(),
	}
}

// start returns the best model that ignores X, and its Hessian, given the mean of the rows' outer products.
func (p Problem) start(products *newton.Matrix) (x []float64, c newton.Hessian) {
	shares, width := p.Shares, p.width()
	if !p.Intercept {
		shares = slices.Repeat([]float64{1 / float64(len(shares))}, len(shares))
	}
	x = p.newVector()
	for k := range p.outputs() {
		// For steps that sum to zero over the classes, these diagonal blocks act as the full Hessian does.
		bias, scale := math.Log(shares[k]), shares[k]
		if p.outputs() == 1 {
			bias, scale = math.Log(shares[1])-math.Log(shares[0]), shares[0]*shares[1]
		}
		if c.Blocks = append(c.Blocks, newton.Block{Matrix: products, Scale: scale}); p.Intercept {
			x[k*width+p.Cols] = bias
		}
	}
	p.recenter(x, x)
	return x, c
}

func (p Problem) perVariable(penalty float64) []float64 {
	all := p.newVector()
	p.eachClass(func(_, start, _ int) float64 {
		floats.AddConst(penalty, all[start:][:p.Cols])
		return 0
	})
	return all
}
