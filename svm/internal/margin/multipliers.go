package margin

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/num/newton"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// lagrangian is the method of multipliers for a loss with kinks, on some rows. A row's multiplier is the slope of its loss, from -1
// to 1. The augmented Lagrangian is then the loss smoothed over a width (Huber's), with each score shifted by the width times its multiplier. Unlike
// smoothing alone, it reaches the true minimum while the width is still above zero.
type lagrangian struct {
	*search
	subset
	others      linear
	multipliers []float64
	width       float64
}

// optimality is how far a point and its multipliers are from the solution.
type optimality struct {
	objective float64
	// gap is the duality gap, if the point minimises the Lagrangian for those multipliers. It is the sum over the rows of the loss
	// less the linear function that its multiplier gives.
	gap    float64
	noise  float64 // what round-off may add to it
	curved int     // rows whose multiplier is strictly between its limits
	weight float64 // of those
}

// allowedGap is the duality gap that ends the search of a loss with kinks. Without whole Hessians each digit costs many passes.
func (s *search) allowedGap(b optimality) float64 {
	fraction := s.Tol * s.Tol
	if !s.factored {
		fraction = max(fraction, s.Tol/100)
	}
	return fraction*b.objective + b.noise
}

// minimizeWithKinks goes on from the result of begin to the minimum of the true loss.
func (s *search) minimizeWithKinks() error {
	g := &lagrangian{search: s, subset: s.all, multipliers: hostmemory.Make[float64](s.all.own()), width: slices.Min(s.firstWidths())}
	return g.solveRounds()
}

// solveRounds starts from a point that roughly minimises the present Lagrangian.
func (g *lagrangian) solveRounds() error {
	const mostRounds = 200
	previous, tol := math.Inf(1), 1.0
	for round := 0; ; round++ {
		scores, err := g.scores(g.subset, g.x)
		if err != nil {
			return err
		}
		g.update(scores)
		b, err := g.optimality(scores)
		if err != nil {
			return err
		}
		allowed := g.allowedGap(b)
		if g.converged = g.converged && b.gap <= allowed && tol*tol*b.objective <= allowed/100; g.converged || g.steps == g.MaxIter || round == mostRounds {
			return nil
		}
		// An error in the Lagrangian's minimum moves the curved rows' scores, and adds about this root to the next gap.
		gap := max(b.gap, allowed)
		tol = min(0.09*gap/math.Sqrt(b.objective*max(b.weight*g.width, gap)), 0.01)
		reach := 2 * g.width
		g.width *= g.narrowing(b, previous)
		previous = b.gap
		if solved, err := g.tryNearRows(scores, reach, b, tol); solved || err != nil {
			return err
		}
		start := g.x
		if err := g.relax(b.curved, tol); err != nil || !g.converged && slices.Equal(start, g.x) {
			return err
		}
	}
}

// narrowing returns the next width as a fraction of this one. A narrower one needs fewer rounds, but more steps in each.
func (g *lagrangian) narrowing(b optimality, previousGap float64) float64 {
	const manyPerColumn = 16
	switch {
	case b.curved > manyPerColumn*g.Cols:
		return 0.1
	case g.factored && b.gap > previousGap/20:
		return 0.2
	case b.gap > previousGap/3:
		return 0.4
	default:
		return 1
	}
}

// update gives each multiplier the slope of its row's term in the Lagrangian.
func (g *lagrangian) update(scores []float64) {
	_ = parallel.Each(g.ctx, len(scores), func(row int) {
		excess := g.margin.Of(g.Classes, row).Excess(scores[row] + g.width*g.multipliers[row])
		g.multipliers[row] = min(max(excess/g.width, -1), 1)
	})
}

func (g *lagrangian) optimality(scores []float64) (optimality, error) {
	const roundOff = 0x1p-48
	terms := math.Abs(g.x[g.Cols] * g.InterceptScaling) // of a typical score
	for col, middle := range g.origin {
		terms += math.Abs(g.x[col] * middle)
	}
	sums := newton.SweepSums(len(scores), 5, func(start, end int, sums []float64) {
		var b optimality
		for row := start; row < end; row++ {
			wanted, slope := g.margin.Of(g.Classes, row), g.multipliers[row]
			weight := g.Weights.At(row) * wanted.Weight
			if weight == 0 {
				continue
			}
			loss := math.Abs(wanted.Excess(scores[row]))
			b.objective += weight * loss
			b.gap += weight * (loss - minorant(wanted, slope, scores[row]))
			if slope != 0 && math.Abs(slope) < 1 {
				b.curved, b.weight = b.curved+1, b.weight+weight
			}
			size := terms + math.Abs(scores[row])
			if g.Targets != nil {
				size += math.Abs(g.Targets[row])
			}
			if toKink(wanted, scores[row]) <= roundOff*size {
				b.noise += weight * roundOff * size
			}
		}
		copy(sums, []float64{b.objective, b.gap, b.noise, float64(b.curved), b.weight})
	})
	err := ranks.Sum(g.SideData, "duality gap", sums, g.ctx.Err())
	objective := sums[0] + g.others.of(g.x) + g.strength*floats.Dot(g.x, g.x)/2
	return optimality{objective, sums[1], sums[2] + roundOff*objective, int(sums[3]), sums[4]}, err
}

// minorant is the line of a slope that touches the distance from an interval from below, at a score.
func minorant(wanted *ops.ScoreRange, slope, score float64) float64 {
	switch {
	case slope > 0:
		return slope * (score - wanted.High)
	case slope < 0:
		return slope * (score - wanted.Low)
	default:
		return 0
	}
}

// relax minimises the Lagrangian for the present multipliers, of which so many are between their limits.
func (g *lagrangian) relax(curved int, tol float64) (err error) {
	l := &smooth{subset: g.subset, margin: g.smoothed(g.width), others: g.others}
	l.Targets = hostmemory.Make[float64](g.own())
	if err = parallel.Each(g.ctx, len(l.Targets), func(row int) {
		if l.Targets[row] = -g.width * g.multipliers[row]; g.Targets != nil {
			l.Targets[row] += g.Targets[row]
		}
	}); err != nil {
		return err
	}
	loss := l.matrix.MarginLoss(l.MarginTruth)
	defer loss.Close()
	l.by = direct{loss}
	p := g.newtonOn(l, curved)
	p.Confirm = p.RefreshCost == 0
	if p.Hessian, err = g.hessianAt(l, g.x); err != nil {
		return err
	}
	return g.run(l, p, tol)
}

// tryNearRows solves the problem in which only the rows within reach of a kink may change their slopes, as Portnoy and Koenker (1997) do for
// quantile regression. It keeps the result if that is better than b, and reports whether it is the minimum of all the rows.
func (g *lagrangian) tryNearRows(scores []float64, reach float64, b optimality, tol float64) (solved bool, err error) {
	const leastCost = 8 * callCost // of a pass over the rows, below which a copy of some would save nothing
	if g.evaluationCost(g.count) < leastCost && !AlwaysLarge || !g.canTake(g.subset, b.curved) {
		return false, nil
	}
	rows, count, err := g.list(g.subset, func(row int) bool { return toKink(g.margin.Of(g.Classes, row), scores[row]) <= reach })
	if err != nil || !g.canTake(g.subset, count) || count < 2*b.curved && count < 8*g.Cols {
		return false, err
	}
	near := &lagrangian{search: g.search, multipliers: lsq.Pick(g.multipliers, rows), width: g.width}
	if near.others, err = g.linearized(rows); err != nil {
		return false, err
	}
	var release func()
	near.subset, release, err = g.take(rows, count)
	start := g.x
	if err == nil {
		err = near.relax(b.curved, tol)
	}
	if err == nil {
		err = near.solveRounds()
	}
	if release(); err == nil {
		scores, err = g.scores(g.subset, g.x)
	}
	if err != nil {
		return false, err
	}
	exchange := func() {
		for i, row := range rows {
			g.multipliers[row], near.multipliers[i] = near.multipliers[i], g.multipliers[row]
		}
	}
	exchange()
	after, err := g.optimality(scores)
	if after.objective > b.objective {
		exchange()
		g.x, g.converged = start, false
	}
	g.converged = g.converged && after.gap <= g.allowedGap(after)
	return g.converged || g.steps == g.MaxIter, err
}

// linearized returns the tangent of the loss of all rows but the listed ones.
func (g *lagrangian) linearized(except []int) (tangent linear, err error) {
	far := &smooth{subset: g.subset, margin: g.smoothed(1e-20 * g.width), others: g.others}
	weights := hostmemory.Make[float64](g.own())
	_ = parallel.Each(g.ctx, len(weights), func(row int) { weights[row] = g.Weights.At(row) })
	for _, row := range except {
		weights[row] = 0
	}
	far.Weights = &ops.Weights{Values: weights, Scale: 1}
	loss := far.matrix.MarginLoss(far.MarginTruth)
	defer loss.Close()
	far.by, tangent = direct{loss}, linear{slope: hostmemory.Make[float64](len(g.x)), at: slices.Clone(g.x)}
	tangent.value, err = g.evaluate(far, g.x, tangent.slope)
	return tangent, err
}
