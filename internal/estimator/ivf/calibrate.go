package ivf

import (
	"errors"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// minQueries is the fewest that a recall is measured with.
const minQueries = 256

// queriesFor returns how many queries measure a recall with a standard error of about 0.0025. A query's neighbours tend to be
// missed together, so that however many it has, they count as no more than about five independent trials.
func queriesFor(s Settings) int {
	const standardError = 0.0025
	variance := s.Recall * (1 - s.Recall) * (0.2 + 0.8/float64(s.K))
	return min(max(int(variance/(standardError*standardError)), 2048), 8192)
}

// calibrate returns a kept corpus of the rows with its efforts, or nil if it cannot reach the recall at a cost that is worth it.
func (b *build) calibrate(rows *data.Matrix) (*backend.Corpus, accel.Placement, error) {
	corpus := backend.NewCorpus(matrix.Of(rows), b.Metric).WithFile(&ops.CalibratedFile{InvertedFile: b.file})
	corpus, placement, err := corpus.Keep(b.ctx, b.step("encoding"))
	if err != nil {
		return nil, placement, err
	}
	file := &ops.CalibratedFile{InvertedFile: b.file}
	err = b.withRows(rows, b.queries, func(queries *data.Matrix) error {
		c := calibration{build: b, corpus: corpus, queries: queries, scope: b.file.NewScope(nil)}
		exact, err := corpus.NearestExactly(b.ctx, b.step("finding true neighbours"), queries, slices.Max(b.ks())+maxCopies)
		if err != nil {
			return err
		}
		c.truth = newTruth(exact, b.queries, b.Metric)
		file.Efforts, err = c.efforts()
		return err
	})
	if err != nil || len(file.Efforts) == 0 || file.Efforts[len(file.Efforts)-1].K < b.K {
		return nil, placement, errors.Join(err, corpus.Close())
	}
	return corpus.WithFile(file), placement, nil
}

// ks returns the numbers of neighbours to calibrate for, in order. Efforts for others are interpolated.
func (b *build) ks() []int {
	return slices.Compact(slices.Sorted(slices.Values([]int{1, 10, 100, b.K})))
}

// calibration searches for the queries whose true neighbours within a scope are known.
type calibration struct {
	*build
	corpus  *backend.Corpus
	queries *data.Matrix
	scope   *ops.Scope
	truth   *truth
}

// maxBudget returns the budget beyond which exact search is better. That scores a row several times as fast, since it has no
// fixed costs and every query shares each row. But it would have to stream rows that need compressing.
func (c *calibration) maxBudget() int {
	if c.Compress {
		return c.scope.Rows
	}
	return c.scope.Rows / 2
}

// efforts returns the least effort for each k that has one.
func (c *calibration) efforts() (efforts []ops.Effort, err error) {
	if len(c.truth.queries) < minQueries {
		return nil, nil
	}
	ks, budget := c.ks(), 16*c.Rows/c.lists
	for i, k := range ks {
		t, err := c.leastEffort(k, min(budget, c.maxBudget()))
		if err != nil {
			return nil, err
		}
		if c.Report("calibrating", i+1, len(ks)); t.surplus >= 0 {
			efforts, budget = append(efforts, t.Effort), t.Budget*3/2
		} else if k >= c.K {
			break
		}
	}
	return efforts, nil
}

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
	// Candidates are doubled while that wins a fair part of the misses that are allowed, or of those that remain.
	for err == nil && t.Candidates < ops.MaxCandidates && 1-t.Recall > (1-c.Recall)/8 {
		more := trial{Effort: t.Effort}
		more.Candidates = min(2*t.Candidates, ops.MaxCandidates)
		if more, err = c.try(more.Effort); more.Recall-t.Recall <= (1-c.Recall)/8 {
			break
		}
		t = more
	}
	if err != nil {
		return t, err
	}
	return c.leastBudget(t)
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
