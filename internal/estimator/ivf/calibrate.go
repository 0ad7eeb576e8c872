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

// queriesFor returns how many queries measure a recall with a standard error of about 0.0025. A query's neighbours tend to be
// missed together, so that however many it has, they count as no more than about five independent trials.
func queriesFor(s Settings) int {
	if s.isForGraph { // whose recall is only a guide
		return Limits.Queries / 2
	}
	const standardError = 0.0025
	variance := s.Recall * (1 - s.Recall) * (0.2 + 0.8/float64(s.K))
	return min(max(int(variance/(standardError*standardError)), Limits.Queries), 4*Limits.Queries)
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
		exact, err := corpus.NearestExactly(b.ctx, b.step("finding true neighbours"), queries, b.depth())
		if err != nil {
			return err
		}
		if c.truth, err = b.newTruth(exact, rows, b.queries); err == nil {
			file.Efforts, err = c.efforts("calibrating")
		}
		return err
	})
	if err == nil && file.Efforts != nil && b.Filters {
		file.Filtered, err = b.filteredEfforts(corpus, rows)
	}
	if err != nil || file.Efforts == nil {
		return nil, placement, errors.Join(err, corpus.Close())
	}
	return corpus.WithFile(file), placement, nil
}

// ks returns the numbers of neighbours to calibrate for, the settings' first. Efforts for others are interpolated.
func (b *build) ks() []int {
	if b.isForGraph {
		return []int{b.K}
	}
	return append([]int{b.K}, slices.DeleteFunc([]int{1, 10, 100}, func(k int) bool { return k == b.K })...)
}

// depth returns how many true neighbours each query needs.
func (b *build) depth() int { return slices.Max(b.ks()) + maxCopies }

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

// efforts returns the least effort for each k that has one. There are none unless the settings' K has one.
func (c *calibration) efforts(stage string) (efforts []ops.Effort, err error) {
	if len(c.truth.queries) < Limits.Queries/8 {
		return nil, nil
	}
	const firstProbes = 16
	ks, budget := c.ks(), float64(min(firstProbes*2*c.Rows/c.lists, c.maxBudget()/2))
	for i, k := range ks {
		t, err := c.leastEffort(k, min(int(budget*math.Pow(float64(k)/float64(c.K), 0.2))+1, c.maxBudget()))
		if err != nil || i == 0 && t.surplus < 0 {
			return nil, err
		}
		if t.surplus >= 0 {
			efforts = append(efforts, t.Effort)
		}
		budget = float64(efforts[0].Budget)
		c.Report(stage, i+1, len(ks))
	}
	slices.SortFunc(efforts, func(a, b ops.Effort) int { return a.K - b.K })
	return efforts, nil
}
