// Package boost is gradient boosting of histogram trees, as in scikit-learn and in Ke et al., "LightGBM" (2017).
// It keeps the trees on the host, and leaves every pass over the rows to [ops.Boosting].
package boost

import (
	"context"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Unlimited is a MaxLeaves or MaxDepth that no tree reaches.
const Unlimited = math.MaxInt32

// Problem is a fit, with scikit-learn's meanings for its settings.
type Problem struct {
	*Targets
	Rows, Cols int // over all ranks

	LearningRate, L2             float64
	MaxIter                      int
	MaxLeaves, MaxDepth, MinRows int
	Columns                      Columns
	Stopping                     Stopping
	Seed                         uint64
	Report                       func(done int)
}

// Result is a fitted sum of trees.
type Result struct {
	Ensemble ops.Ensemble
	Gains    []float64 // of the splits on each column
	Scores
}

// maxScore keeps the float32 scores, and their products with targets, finite.
const maxScore = 0x1p60

// Solve grows the trees on binned features.
func (p *Problem) Solve(ctx context.Context, x ops.Boosting, features []ops.Binned) (r Result, err error) {
	slots, err := x.Start(&ops.BoostingProblem{
		Features: features, Loss: p.Loss, Quantile: float32(p.quantile), Base: p.firstScores,
		Targets: p.Values, Weights: p.Weights, Scored: p.scored, Slots: p.slotsWanted(len(features)),
	})
	if err != nil {
		return r, err
	}
	r.Ensemble.Base, r.Gains = p.base, make([]float64, p.Cols)
	for f := range features {
		r.Ensemble.Inputs = append(r.Ensemble.Inputs, features[f].TreeInput)
	}
	g, stopping := newGrower(p, x, features, slots), p.Stopping
	for done := 0; done < p.MaxIter || p.scored; done++ {
		p.Report(done)
		stats, err := x.Gradients()
		if err != nil {
			return r, err
		}
		if p.scored && (r.record(p.Targets, stats, &stopping) || done == p.MaxIter) {
			return r, ctx.Err()
		}
		for output := range p.base {
			key := rng.SplitMix64(p.Seed, uint64(len(r.Ensemble.Trees)))
			if err := g.grow(ctx, p.roundFor(output, stats), key); err != nil {
				return r, err
			}
			if err := g.finish(&r); err != nil {
				return r, err
			}
		}
	}
	p.Report(p.MaxIter)
	return r, ctx.Err()
}

// errDiverged is scores that have passed maxScore.
var errDiverged = fmt.Errorf("%w: the predictions diverge; lower the learning rate, or raise the L2 penalty", data.ErrInvalidInput)

// scikit-learn's fixed limits.
const (
	minHessian      = 1e-3 // of each side of a split
	categorySupport = 10   // both the Hessian that smooths a category's mean, and the fewest rows that give it one
)

// roundFor chooses the fixed point of a tree's histograms, and converts the limits to it.
func (p *Problem) roundFor(output int, stats ops.GradientStats) ops.Round {
	r := ops.Round{Output: output, GradientScale: ops.ScaleFor(stats.Gradient[output]), HessianScale: ops.ScaleFor(stats.Hessian[output])}
	const huge = 1e300
	unit := min(p.hessianUnit*float64(r.HessianScale), huge)
	// Where all the rows together weigh less than 1, the limit is a share of that, or it could forbid every split.
	least := minHessian * min(p.hessianUnit, p.losses[training].weight) * float64(r.HessianScale)
	r.Rule = ops.SplitRule{
		MinRows: int64(p.MinRows), MinWeight: int64(min(max(math.Ceil(least), 1), 0x1p62)), L2: min(p.L2*unit, huge),
		Smoothing: max(categorySupport*unit, 1/huge), MinSupport: categorySupport,
	}
	return r
}

// Under a logarithmic link, a leaf whose rows are r times as likely as predicted has a Newton step of about r, though the best step
// is log r. With a rare class that ruins the fit. So, as with XGBoost's max_delta_step, a tree adds at most maxStep to a score,
// unless the learning rate is so high that this would clip an ordinary Newton step.
const maxStep, ordinaryNewtonStep = 3, 10

// stepBounds returns the values that a tree's leaves may have, in its histograms' units.
func (p *Problem) stepBounds(r *ops.Round) ops.Bounds {
	if p.Loss < ops.PoissonLoss {
		return ops.Unbounded
	}
	bound := max(maxStep/p.LearningRate, ordinaryNewtonStep) * (float64(r.GradientScale) / float64(r.HessianScale))
	return ops.Bounds{Lower: -bound, Upper: bound}
}

// mostLeaves returns how many leaves the limits on rows and depth allow below a node.
func (p *Problem) mostLeaves(rows int64, depth int) int {
	return int(max(min(rows/int64(p.MinRows), 1<<min(p.MaxDepth-depth, 30)), 1))
}

func (p *Problem) leaves() int { return min(p.MaxLeaves, p.mostLeaves(int64(p.Rows), 0)) }

// slotsWanted leaves room for every leaf's histogram and as many speculative ones, within 1 GiB.
func (p *Problem) slotsWanted(features int) int {
	const budget, featureBytes = 1 << 30, ops.BoostingPlanes * ops.HistogramBins * 8
	return max(ops.MinSlots, 2*min(p.leaves(), budget/featureBytes/features/2))
}

// Work estimates the fit's cost, if it does not stop early.
func (p *Problem) Work() dispatch.Work {
	const (
		rowOverhead  = 8  // in columns, of a row's gradient, move and update
		flopsPerBin  = 16 // of a search
		waitsInRound = 2
	)
	leaves := float64(p.leaves())
	depth := min(1.6*math.Log2(leaves), float64(p.MaxDepth))
	tree := dispatch.Work{
		// Below the root, each level builds the histograms of about a quarter of the rows.
		Scan:       float64(p.Rows) * float64(p.Cols+rowOverhead) * (1 + depth/4),
		ExactFlops: 2 * float64(p.Cols) * min(leaves*ops.HistogramBins, float64(p.Rows)*depth) * flopsPerBin,
		Syncs:      waitsInRound * (depth + 2 + leaves/ops.MaxBuilds),
	}
	binning := dispatch.Work{Scan: 2 * dispatch.Scan(p.Rows, p.Cols), Syncs: 8, TransferBytes: 8 * float64(p.Rows)}
	return tree.Times(float64(p.MaxIter) * float64(len(p.base))).Plus(binning)
}
