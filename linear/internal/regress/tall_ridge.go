package regress

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// equations is factored normal equations, with vectors that have a value for every column.
type equations struct {
	*lsq.Normal
	chosen []int
	cols   int
	null   *lsq.NullSpace // if not nil, solutions are orthogonal to it
}

func (t *tall) factor(s lsq.System) (equations, error) {
	normal, err := s.Factor()
	return equations{Normal: normal, chosen: s.Chosen, cols: t.Shape.Cols}, err
}

func (e equations) solve(sides [][]float64) ([][]float64, error) {
	var picked []float64
	for _, side := range sides {
		picked = append(picked, lsq.Pick(side, e.chosen)...)
	}
	err := e.Solve(picked)
	return e.expand(lsq.Split(picked, len(sides))), err
}

// expand replaces vectors over the chosen columns by those of least norm, over all, that predict the same.
func (e equations) expand(vectors [][]float64) [][]float64 {
	for i, v := range vectors {
		if vectors[i] = lsq.Scatter(v, e.chosen, e.cols); e.null != nil {
			e.null.Remove(vectors[i])
		}
	}
	return vectors
}

// regress returns the coefficients that fit some columns of a Gram matrix.
func (e equations) regress(gram linalg.Symmetric, columns []int) ([][]float64, error) {
	products, err := gram.Rows(columns)
	if err != nil {
		return nil, err
	}
	return e.solve(lsq.Split(products, len(columns)))
}

// targetColumns returns where the targets are in a Gram matrix.
func (t *tall) targetColumns() []int { return hostmemory.Indices(t.plain.Size())[t.Shape.Cols:] }

// equations returns those of a ridge on all the rows. They have no factor if their Condition is beyond refinedCondition.
func (t *tall) equations(l2 float64) (equations, error) {
	gram, chosen := t.plain.Matrix(t.ctx), hostmemory.Indices(t.Shape.Cols)
	if l2 == 0 {
		chosen = t.varying(0)
	}
	e, err := t.factor(lsq.System{Gram: gram, Chosen: chosen, L2: l2})
	if err != nil || e.Condition <= refinedCondition {
		return e, err
	}
	e.Release()
	t.dependent = true
	if deflated, err := t.deflate(gram, l2); err != nil || deflated.null != nil {
		return deflated, err
	}
	return e, nil
}

func (t *tall) ridge(l2 float64) ([][]float64, error) {
	e, err := t.equations(l2)
	if err != nil {
		return nil, err
	}
	defer e.Release()
	return t.ridgeFrom(e, l2)
}

func (t *tall) ridgeFrom(e equations, l2 float64) ([][]float64, error) {
	if !(e.Condition <= refinedCondition) {
		return t.ridgeByQR(l2, e.Condition)
	}
	coef, err := e.regress(t.plain.Matrix(t.ctx), t.targetColumns())
	if err != nil || e.Condition <= directCondition {
		return coef, err
	}
	return coef, t.refine(coef, e, l2)
}

func (t *tall) ridgeByQR(l2, condition float64) ([][]float64, error) {
	root, err := t.root(condition)
	if err != nil {
		return nil, err
	}
	ranked, err := t.rank(root, l2)
	if err != nil {
		return nil, err
	}
	return ranked.Solve(t.ctx, l2)
}

func (t *tall) squaredLoss(targets matrix.Host, origin []float64) ops.Loss {
	return t.m.Loss(ops.Objective{
		Kind: ops.Squared, Outputs: targets.Cols, Origin: t.xMean.Origin, Weights: t.Weights, Targets: targets, TargetOrigin: origin,
	})
}

// gradients returns the centred columns' products with each target's residuals, and the residuals' sums. means are the
// targets', less their origin. It is one pass.
func (t *tall) gradients(loss ops.Loss, coef [][]float64, means []float64) (products [][]float64, sums []float64, _ error) {
	grad, err := loss.At(slices.Concat(coef...), t.bias(coef, means))
	if err != nil {
		return nil, nil, err
	}
	products = lsq.Split(grad.Coef, len(coef))
	for target, gradient := range products {
		floats.AddScaled(gradient, -grad.Bias[target], t.xMean.Offset)
	}
	return products, grad.Bias, nil
}

// refine is iterative refinement. Each pass takes the gradient from the rows' residuals, which have the
// digits that the Gram matrix lost.
func (t *tall) refine(coef [][]float64, e equations, l2 float64) error {
	t.logSlowPath("the columns are ill-conditioned; refining from the residuals", e.Condition)
	loss := t.squaredLoss(t.Targets, t.yMean.Origin)
	defer loss.Close()
	for pass, done := 0, false; !done && pass < maxRefinements; pass++ {
		gradients, _, err := t.gradients(loss, coef, t.yMean.Offset)
		if err != nil {
			return err
		}
		for target, gradient := range gradients {
			floats.AddScaled(gradient, l2, coef[target])
		}
		steps, err := e.solve(gradients)
		if err != nil {
			return err
		}
		done = true
		for target, step := range steps {
			floats.Sub(coef[target], step)
			done = done && refinementDone(e.Condition, e.Norm(lsq.Pick(step, e.chosen)), e.Norm(lsq.Pick(coef[target], e.chosen)))
		}
	}
	return nil
}
