package regress

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// tall reduces data with at least as many rows as columns to its Gram matrix.
type tall struct {
	*summary
	plain      grams  // of the columns as they are
	orthogonal *grams // in a nearly orthogonal basis; made when it is first needed
}

// grams is the Gram matrices of all the rows and of each fold, in some basis.
type grams struct {
	centred.Sums
	basis *lsq.Basis // nil for the columns themselves
}

func rowsOf(g centred.Gram) [][]float64 { return lsq.Split(g.Products, g.Size()) }

func openTall(s *summary) (*tall, error) {
	sums, err := centred.GramOf(s.m, s.Request)
	if err != nil {
		return nil, err
	}
	s.weight, s.underflow = sums.Weight, sums.Underflow
	s.xMean, s.yMean = sums.Slice(0, s.Shape.Cols), sums.Slice(s.Shape.Cols, sums.Size())
	for col := range s.Shape.Cols {
		s.squares = append(s.squares, sums.Squares(col))
	}
	return &tall{summary: s, plain: grams{Sums: sums}}, nil
}

func (t *tall) targetCorrelations() ([]float64, error) {
	return rowsOf(t.plain.Gram)[t.Shape.Cols][:t.Shape.Cols], nil
}

// orthogonalize computes the Gram matrices again, in a basis that makes the columns nearly orthogonal; see lsq.Basis.
func (t *tall) orthogonalize(condition float64) error {
	const maxPasses = 6
	if t.orthogonal != nil {
		return nil
	}
	t.logSlowPath("the columns are dependent or nearly so; summing again in an orthogonal basis", condition)
	basis, err := lsq.NewBasis(t.ctx, rowsOf(t.plain.Gram), t.varying(1), t.Shape.Cols)
	// The mean obeys any dependence among the columns, so a coordinate that should vanish has no offset to cancel.
	orthogonal, origin := new(grams), t.plain.Values()
	for pass, good := 0, false; err == nil && !good && pass < maxPasses; pass++ {
		if orthogonal.Folds, err = t.About(t.m, origin, basis.Rows()); err == nil {
			orthogonal.Gram, orthogonal.basis = centred.Merge(orthogonal.Folds...), basis
			basis, good, err = basis.Improve(t.ctx, rowsOf(orthogonal.Gram))
		}
	}
	t.orthogonal = orthogonal
	return err
}

func (t *tall) root(condition float64) (lsq.Root, error) {
	if err := t.orthogonalize(condition); err != nil {
		return lsq.Root{}, err
	}
	return t.orthogonal.basis.Root(t.ctx, rowsOf(t.orthogonal.Gram))
}

// solveNormal returns coefficients from the normal equations, or nil if their condition number is beyond the limit.
func (t *tall) solveNormal(g centred.Gram, chosen []int, l2, limit float64) (coef [][]float64, _ *lsq.Normal, err error) {
	gram := rowsOf(g)
	normal, err := lsq.NewNormal(t.ctx, gram, chosen, l2, 0)
	if err != nil || !(normal.Condition <= limit) {
		return nil, normal, err
	}
	for _, products := range gram[t.Shape.Cols:] {
		b := lsq.Pick(products, chosen)
		normal.Solve(b)
		coef = append(coef, lsq.Scatter(b, chosen, t.Shape.Cols))
	}
	return coef, normal, nil
}

func (t *tall) ridge(l2 float64) ([][]float64, error) {
	chosen := lsq.Indices(t.Shape.Cols)
	if l2 == 0 {
		chosen = t.varying(0)
	}
	coef, normal, err := t.solveNormal(t.plain.Gram, chosen, l2, refinedCondition)
	switch {
	case err != nil || normal.Condition <= directCondition:
		return coef, err
	case coef != nil:
		return coef, t.refine(coef, chosen, normal, l2)
	}
	root, err := t.root(normal.Condition)
	if err != nil {
		return nil, err
	}
	ranked, err := t.rank(root, l2)
	if err != nil {
		return nil, err
	}
	return ranked.Solve(t.ctx, l2)
}

// refine is iterative refinement. Each pass takes the gradient from the rows' residuals, which have the
// digits that the Gram matrix lost.
func (t *tall) refine(coef [][]float64, chosen []int, normal *lsq.Normal, l2 float64) error {
	t.logSlowPath("the columns are ill-conditioned; refining from the residuals", normal.Condition)
	loss := t.m.Loss(ops.Objective{
		Kind: ops.Squared, Outputs: len(coef), Origin: t.xMean.Origin, Weights: t.Weights, Targets: t.Targets, TargetOrigin: t.yMean.Origin,
	})
	defer loss.Close()
	for pass, done := 0, false; !done && pass < maxRefinements; pass++ {
		grad, err := loss.At(slices.Concat(coef...), t.bias(coef))
		if err != nil {
			return err
		}
		done = true
		for target, gradient := range lsq.Split(grad.Coef, len(coef)) {
			floats.AddScaled(gradient, -grad.Bias[target], t.xMean.Offset)
			floats.AddScaled(gradient, l2, coef[target])
			step := lsq.Pick(gradient, chosen)
			normal.Solve(step)
			floats.Sub(coef[target], lsq.Scatter(step, chosen, t.Shape.Cols))
			done = done && refinementDone(normal.Condition, normal.Norm(step), normal.Norm(lsq.Pick(coef[target], chosen)))
		}
	}
	return nil
}

func (t *tall) descend(p lsq.Penalty, stop lsq.Stop) ([][]float64, []lsq.Outcome, error) {
	cols, gram := t.Shape.Cols, rowsOf(t.plain.Gram)
	coef, outcomes, errs := lsq.Columns(t.Targets.Cols, cols), make([]lsq.Outcome, t.Targets.Cols), make([]error, t.Targets.Cols)
	err := lsq.Each(t.ctx, len(coef), 16*cols*cols, func(target int) {
		if p.L1 == 0 && t.orthogonal != nil {
			outcomes[target].Condition = math.Inf(1) // nothing keeps the dependent columns out
			return
		}
		d := lsq.OnGram(gram, cols, cols+target)
		outcomes[target], errs[target] = d.Run(t.ctx, p, stop)
		coef[target] = d.Coef
	})
	worst := 0.0
	for _, o := range outcomes {
		worst = max(worst, o.Condition)
	}
	if err = cmp.Or(err, cmp.Or(errs...)); err != nil || worst <= descentCondition {
		return coef, outcomes, err
	}
	root, err := t.root(worst)
	if err != nil {
		return nil, nil, err
	}
	err = lsq.Each(t.ctx, len(coef), 16*cols*cols, func(target int) {
		if outcomes[target].Condition <= descentCondition {
			return
		}
		d, before := lsq.OnColumns(root.Columns, root.Targets[target], t.plain.Squares(cols+target)), outcomes[target].Iterations
		copy(d.Coef, coef[target])
		if _, errs[target] = d.Newton(t.ctx, p); errs[target] == nil {
			outcomes[target], errs[target] = d.Run(t.ctx, p, stop)
		}
		coef[target], outcomes[target].Iterations = d.Coef, max(before, outcomes[target].Iterations)
	})
	return coef, outcomes, cmp.Or(err, cmp.Or(errs...))
}
