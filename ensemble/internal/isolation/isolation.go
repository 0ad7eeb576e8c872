// Package isolation grows the trees of an isolation forest (Liu, Ting and Zhou, 2008). They need only a few rows each, so
// they grow on the host, and are the same bits wherever the rows are.
package isolation

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/estimator/tabular"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Problem is a forest to grow.
type Problem struct {
	Rows       *Population
	Columns    []schema.Field
	Trees      int
	Samples    int // rows for each tree; at most Rows.Present
	Features   int // columns for each tree
	Bootstrap  bool
	Seed       uint64
	ReportDone func(trees int)
}

// Grow checks every value of x, and returns trees whose leaves hold path lengths. Input i reads column i. It is collective
// over ranks.
func Grow(ctx context.Context, x ops.Table, p *Problem) (e ops.Ensemble, err error) {
	cols := len(p.Columns)
	if _, err = x.Summarize(tabular.Columns(cols), nil, nil); err != nil {
		return e, err
	}
	if e.Inputs, err = inputsOf(x, p); err != nil {
		return e, err
	}
	e.Base, e.Trees = []float64{0}, make([]ops.Tree, p.Trees)
	// A batch has enough trees for the cores, and otherwise a bounded number of values. Ranks must agree on its size.
	const leastTrees, mostValues = 16, 1 << 23
	batch := max(leastTrees, mostValues/(p.Samples*cols))
	for first := 0; first < p.Trees && err == nil; first += batch {
		trees := e.Trees[first:min(first+batch, p.Trees)]
		if err = p.growBatch(ctx, x, e.Inputs, first, trees); err == nil {
			p.ReportDone(first + len(trees))
		}
	}
	return e, err
}

func (p *Problem) growBatch(ctx context.Context, x ops.Gatherer, inputs []ops.TreeInput, first int, trees []ops.Tree) error {
	randoms, samples := make([]random, len(trees)), make([][]int, len(trees))
	err := parallel.Blocks(ctx, parallel.Workers(), len(trees), 1, func(_, i, _ int) {
		randoms[i].key = rng.SplitMix64(rng.SplitMix64(p.Seed, 0), uint64(first+i))
		samples[i] = p.Rows.sample(&randoms[i], p.Samples, p.Bootstrap)
	})
	if err != nil {
		return err
	}
	values, err := x.Gather(rowsToFetch(samples, p.Rows.rows))
	if err != nil {
		return err
	}
	for col, in := range inputs {
		for i := col; in.Lookup != nil && i < len(values); i += len(inputs) {
			values[i] = in.Of(values[i])
		}
	}
	return parallel.Blocks(ctx, parallel.Workers(), len(trees), 1, func(_, i, _ int) {
		trees[i] = growTree(ctx, &randoms[i], inputs, values, samples[i], p.Features, depthFor(p.Samples))
	})
}

// rowsToFetch lists the rows of the samples, or all the rows if that is fewer. It changes the samples to positions in the list.
func rowsToFetch(samples [][]int, rows int) (list []int) {
	drawn := 0
	for _, sample := range samples {
		drawn += len(sample)
	}
	if rows <= drawn {
		return count(rows)
	}
	for _, sample := range samples {
		for i, row := range sample {
			sample[i], list = len(list), append(list, row)
		}
	}
	return list
}

func count(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// AveragePathLength is the paper's c(n): the mean depth at which a tree would isolate one of n rows. It is rounded to a multiple
// of 2^-24, so that sums of path lengths are exact, and rows that are all alike score exactly -0.5.
func AveragePathLength(n int) float64 {
	const eulerGamma = 0.5772156649015329
	if n <= 2 {
		return float64(max(n-1, 0))
	}
	return math.Round(0x1p25*(math.Log(float64(n-1))+eulerGamma-float64(n-1)/float64(n))) / 0x1p24
}
