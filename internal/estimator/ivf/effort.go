package ivf

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// trial is an effort, and by how much its recall exceeds what is needed.
type trial struct {
	ops.Effort
	surplus float64
}

func (c *calibration) try(e ops.Effort) (trial, error) {
	probe := ops.Probe{K: e.K + c.truth.copies, Candidates: e.Candidates, Budget: e.Budget, Scope: c.scope}
	found, err := c.corpus.Probe(c.ctx, c.step("calibrating"), c.queries, probe)
	if err != nil {
		return trial{}, err
	}
	var standardError float64
	e.Recall, standardError = c.truth.recall(found, e.K)
	// With this margin new queries usually reach the recall, and all but never miss it by 0.01.
	return trial{e, e.Recall - c.Recall - max(standardError, 3*standardError-0.01)}, nil
}

// leastEffort returns the trial that just reaches the recall, or one with a negative surplus if none does.
func (c *calibration) leastEffort(k, budget int) (trial, error) {
	spare := 3 + k/4
	if c.Compress {
		spare = 6 + k
	}
	t, err := c.try(ops.Effort{K: k, Candidates: min(k+c.truth.copies+spare, ops.MaxCandidates), Budget: budget})
	if err == nil {
		t, err = c.enoughCandidates(t)
	}
	if err == nil {
		t, err = c.leastBudget(t)
	}
	if err != nil || t.Budget <= 2*budget {
		return t, err
	}
	// Many more rows now compete for the candidates' places.
	more, err := c.enoughCandidates(t)
	if err != nil || more == t {
		return t, err
	}
	return c.leastBudget(more)
}

// enoughCandidates doubles a trial's candidates while that wins a fair part of the misses that are allowed.
func (c *calibration) enoughCandidates(t trial) (trial, error) {
	for fairPart := (1 - c.Recall) / 8; t.Candidates < ops.MaxCandidates && 1-t.Recall > fairPart; {
		more, err := c.try(ops.Effort{K: t.K, Candidates: min(2*t.Candidates, ops.MaxCandidates), Budget: t.Budget})
		if err != nil || more.Recall-t.Recall <= fairPart {
			return t, err
		}
		t = more
	}
	return t, nil
}

// leastBudget is the secant method from a first trial, kept within the bracket that it has so far. It works on logarithms,
// since misses fall about as a power of the budget.
func (c *calibration) leastBudget(t trial) (_ trial, err error) {
	const maxTrials = 12
	tolerance := min(0.002, (1-c.Recall)/12)
	misses := func(recall float64) float64 { return math.Log(max(1-recall, 0) + tolerance/4) }
	var low, high trial // the greatest budget that falls short and the least that does not; zero until there is one
	slope := -1.0
	for range maxTrials {
		if t.surplus < 0 {
			low = t
		} else {
			high = t
		}
		// The least budget of all probes one list.
		floor := max(low.Budget+low.Budget/20, c.Rows/c.lists/2)
		if high.Budget > 0 && (high.surplus <= tolerance || high.Budget <= floor) || low.Budget >= c.maxBudget() {
			break
		}
		step := (misses(t.Recall-t.surplus+tolerance/2) - misses(t.Recall)) / slope
		next := t.Effort
		next.Budget = max(1, int(float64(t.Budget)*math.Exp(max(-1.5, min(step, 1.5)))))
		if gap := high.Budget - low.Budget; high.Budget > 0 {
			next.Budget = max(low.Budget+gap/10, min(next.Budget, high.Budget-gap/10))
		} else {
			next.Budget = min(max(next.Budget, floor), c.maxBudget())
		}
		last := t
		if t, err = c.try(next); err != nil {
			return t, err
		}
		if t.Budget != last.Budget {
			slope = min(-0.1, (misses(t.Recall)-misses(last.Recall))/math.Log(float64(t.Budget)/float64(last.Budget)))
		}
	}
	if t.surplus < 0 && high.Budget > 0 {
		return high, nil
	}
	return t, nil
}
