// Package isolation grows the trees of an isolation forest (Liu, Ting and Zhou, 2008). They need only a few rows each, so
// they grow on the host, and are the same bits wherever the rows are.
package isolation

import (
	"context"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/estimator/tabular"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Problem is a forest to grow.
type Problem struct {
	Rows      *Population
	Columns   []schema.Field
	Trees     int
	Samples   int // rows for each tree; at most Rows.Present
	Features  int // columns for each tree
	Bootstrap bool
	Seed      uint64
	Report    func(done int)
}

// forest is a problem, and what its trees need to know of all the rows.
type forest struct {
	*Problem
	inputs     []ops.TreeInput
	hadMissing []bool // for each column
}

// Grow checks every value of x, and returns trees whose leaves hold path lengths. Input i reads column i. It is collective
// over ranks.
func Grow(ctx context.Context, x ops.Table, p *Problem) (e ops.Ensemble, err error) {
	cols, f := len(p.Columns), forest{Problem: p}
	p.Report(0)
	summaries, err := x.Summarize(tabular.Columns(cols), nil, p.Rows.presence)
	if err != nil {
		return e, err
	}
	for _, s := range summaries {
		f.hadMissing = append(f.hadMissing, s.Weight < float64(p.Rows.Present))
	}
	if f.inputs, err = inputsOf(x, p); err != nil {
		return e, err
	}
	e = ops.Ensemble{Inputs: f.inputs, Base: []float64{0}, Trees: make([]ops.Tree, p.Trees)}
	// A batch has enough trees for the cores, and otherwise a bounded number of values. Ranks must agree on its size.
	const leastTrees, mostValues = 16, 1 << 23
	batch := max(leastTrees, mostValues/(p.Samples*cols))
	for first := 0; first < p.Trees && err == nil; first += batch {
		trees := e.Trees[first:min(first+batch, p.Trees)]
		if err = f.growBatch(ctx, x, first, trees); err == nil {
			p.Report(first + len(trees))
			err = checkRoom(trees, p.Trees-first-len(trees))
		}
	}
	return e, err
}

// checkRoom refuses to grow the rest of the trees if, judging by a batch, they would not fit in memory.
func checkRoom(batch []ops.Tree, rest int) error {
	var bytes float64
	for _, tree := range batch {
		bytes += 20*float64(len(tree.Nodes)) + 8*float64(len(tree.Values))
	}
	return hostmemory.Check(bytes*float64(rest)/float64(len(batch)), func() (string, string) {
		return fmt.Sprintf("%d more trees", rest), "grow fewer, or from smaller samples"
	})
}

func (f *forest) growBatch(ctx context.Context, x ops.Gatherer, first int, trees []ops.Tree) error {
	randoms, samples := make([]random, len(trees)), make([][]int, len(trees))
	err := parallel.Blocks(ctx, parallel.Workers(), len(trees), 1, func(_, i, _ int) {
		randoms[i].key = rng.SplitMix64(rng.SplitMix64(f.Seed, 0), uint64(first+i))
		samples[i] = f.Rows.sample(&randoms[i], f.Samples, f.Bootstrap)
	})
	if err != nil {
		return err
	}
	values, err := x.Gather(rowsToFetch(samples, f.Rows.rows))
	if err != nil {
		return err
	}
	for col, in := range f.inputs {
		for i := col; in.Lookup != nil && i < len(values); i += len(f.inputs) {
			values[i] = in.Of(values[i])
		}
	}
	return parallel.Blocks(ctx, parallel.Workers(), len(trees), 1, func(_, i, _ int) {
		trees[i] = f.growTree(ctx, &randoms[i], values, samples[i])
	})
}

// rowsToFetch lists the rows of the samples, or all the rows if that is fewer. It changes the samples to positions in the list.
func rowsToFetch(samples [][]int, rows int) (list []int) {
	drawn := 0
	for _, sample := range samples {
		drawn += len(sample)
	}
	if rows <= drawn {
		return hostmemory.Indices(rows)
	}
	for _, sample := range samples {
		for i, row := range sample {
			sample[i], list = len(list), append(list, row)
		}
	}
	return list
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
