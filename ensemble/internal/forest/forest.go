// Package forest is Breiman's "Random Forests" (2001) on binned features. It turns settings, targets and weights into
// an [ops.ForestProblem], whose trees a back end grows.
package forest

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Fit is the input of a fit. Every rank has the labels or targets and the weights of all the rows.
type Fit struct {
	Settings
	Input       ranks.Input
	Schema      *schema.Schema
	Categorical []bool // nil, or whether each column's numbers are codes

	Criterion ops.Criterion
	Classes   int // or 0 for regression
	Labels    []int32
	Targets   []float64
	Weights   *ops.Weights

	Report func(stage string, done, total int)
}

// Forest is the result of a fit. Its predictions are the means of its trees'.
type Forest struct {
	Ensemble ops.Ensemble
	Gains    []float64 // for each column, the sum of its shares of each tree's gain
	// OutOfBag, with OOBScore, has each row's prediction or probabilities from the trees that did not draw it, or NaN if all did.
	OutOfBag      []float64
	OutOfBagScore float64
}

// Prepared is a fit that lacks only what needs the rows of X.
type Prepared struct {
	*Fit
	problem ops.ForestProblem
	weight  int64 // of each tree's rows
}

// Prepare puts the weights and targets in fixed point.
func (f *Fit) Prepare(ctx context.Context) (_ *Prepared, err error) {
	p := ops.ForestProblem{Rows: f.Input.Shape.Rows, Seed: f.RandomState, Criterion: f.Criterion, Classes: f.Classes, Labels: f.Labels, Unit: 1}
	weight, err := f.weigh(&p)
	if err == nil && f.Classes == 0 {
		err = f.quantize(ctx, &p, weight)
	}
	f.limit(&p, weight)
	return &Prepared{f, p, weight}, cmp.Or(err, f.checkClasses(&p))
}

// Work estimates the fit, for the dispatcher.
func (f *Prepared) Work() dispatch.Work {
	p, cols := &f.problem, f.Input.Shape.Cols
	sampled := p.Rows
	if p.Draws > 0 {
		sampled = min(p.Draws, 1+p.Rows*2/3)
	}
	return backend.ForestWork(p.Rows, cols, f.NEstimators, sampled, f.featuresToSearch(cols), p.MaxDepth)
}

// Grow bins the rows and grows the trees.
func (f *Prepared) Grow(ctx context.Context, x ops.Forest) (forest Forest, err error) {
	p, done := new(f.problem), 0
	f.Report("growing", 0, f.NEstimators)
	if err := f.chooseFeatures(ctx, x, p, f.weight); err != nil {
		return forest, err
	}
	if err := x.Bin(p.Features, 0); err != nil {
		return forest, err
	}
	if err := f.checkTrees(x, p); err != nil {
		return forest, err
	}
	trees, err := x.Grow(p, 0, f.NEstimators, func(trees int) {
		done += trees
		f.Report("growing", done, f.NEstimators)
	})
	if err != nil {
		return forest, err
	}
	forest = assemble(p, trees, f.Input.Shape.Cols)
	if !f.OOBScore {
		return forest, nil
	}
	means, err := outOfBag(ctx, x, p, forest.Ensemble.Trees, f.Input)
	if err == nil {
		forest.OutOfBag, forest.OutOfBagScore, err = f.score(means, p.Width())
	}
	return forest, err
}

func assemble(p *ops.ForestProblem, trees []ops.ForestTree, cols int) Forest {
	forest := Forest{Ensemble: ops.Ensemble{Base: make([]float64, p.Width())}, Gains: make([]float64, cols)}
	for _, feature := range p.Features {
		forest.Ensemble.Inputs = append(forest.Ensemble.Inputs, feature.TreeInput)
	}
	for _, tree := range trees {
		forest.Ensemble.Trees = append(forest.Ensemble.Trees, tree.Tree)
		if total := floats.SumCompensated(tree.Gains); total > 0 {
			for feature, gain := range tree.Gains {
				forest.Gains[p.Features[feature].Col] += gain / total
			}
		}
	}
	return forest
}
