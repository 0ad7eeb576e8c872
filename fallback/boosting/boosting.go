// Package boosting is ops.Boosting on the CPU.
//
// The rows are cut into tiles, and each tile keeps its own list of rows, grouped by node. So a core splits a tile's
// lists with no help from the others, and a node's histogram reads only that node's rows.
package boosting

import (
	"context"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/fallback/histogram"
	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/fallback/table"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Open returns the operation on a matrix that is in use, for the duration of ctx.
func Open(ctx context.Context, t *matrix.Storage) (ops.Boosting, error) {
	x, err := table.Open(ctx, t)
	if err != nil {
		return nil, err
	}
	host, err := t.HostInUse(ctx)
	return &booster{Table: x, ctx: ctx, x: host}, err
}

type booster struct {
	ops.Table
	ops.BoostingProblem
	ctx  context.Context
	team *parallel.Team
	x    matrix.Host

	bins      histogram.Layout // by row for histograms, and by feature for moves
	scores    []float32        // outputs x rows
	gradients [][2]float32     // outputs x rows: the weighted negative gradient and Hessian
	partition
	builder
	blocks   []block // of each worker
	searcher *split.Searcher
	built    []int64 // the result of Histograms
}

func (b *booster) Start(p *ops.BoostingProblem) (int, error) {
	rows, features := b.x.Rows, len(p.Features)
	*b = booster{Table: b.Table, BoostingProblem: *p, ctx: b.ctx, x: b.x, searcher: split.NewSearcher(p.Features)}
	b.team = b.searcher.Team
	stride := rowStride(features)
	b.bins = histogram.Layout{
		ByRow: hugepage.Make[uint8](rows*stride + simd.RareFeatures), RowStride: stride,
		ByFeature: hugepage.Make[uint8](features * rows), FeatureStride: rows,
	}
	if err := histogram.Bin(b.ctx, b.x, p.Features, p.FirstRow, b.bins); err != nil {
		return 0, err
	}
	b.scores, b.gradients = hugepage.Make[float32](len(p.Base)*rows), hugepage.Make[[2]float32](len(p.Base)*rows)
	b.frequent = b.findFrequentBins()
	b.partition = newPartition(rows, p.Weights, b.team.Size())
	b.scratch, b.blocks = make([]scratch, b.team.Size()), make([]block, b.team.Size())
	return split.Slots(features, p.Slots), workers.New(b.ctx).Each(rows, len(p.Base), func(start, end int) {
		for output, base := range p.Base {
			for row := start; row < end; row++ {
				b.scores[output*rows+row] = base
			}
		}
	})
}

// rowStride pads a row of bins to a power of two or to whole cache lines, so that a panel of it is in one line.
func rowStride(features int) int {
	if features >= panelFeatures {
		return parallel.RoundUp(features, panelFeatures)
	}
	return 1 << bits.Len(uint(features-1))
}

// Speculation is none, since a round's fixed cost is less than that of one more histogram.
func (b *booster) Speculation() int { return 0 }

func (b *booster) Splits(r *ops.Round) ([]ops.Split, error) {
	if err := b.move(r.Moves); err != nil {
		return nil, err
	}
	err := b.build(r, func(i int) (histogram, parent []int64) {
		if r.Builds[i].Parent != ops.NoSlot {
			parent = b.searcher.Slot(r.Builds[i].Parent)
		}
		return b.searcher.Slot(r.Builds[i].Slot), parent
	})
	if err != nil {
		return nil, err
	}
	return b.searcher.Search(b.ctx, r)
}

func (b *booster) Histograms(r *ops.Round) ([]int64, error) {
	if err := b.move(r.Moves); err != nil {
		return nil, err
	}
	size := len(b.Features) * split.FeatureSize
	if len(b.built) < len(r.Builds)*size {
		b.built = hostmemory.Make[int64](len(r.Builds) * size)
	}
	built := b.built[:len(r.Builds)*size]
	clear(built) // a build skips the bins that no row can have, where the caller may have written
	return built, b.build(r, func(i int) (histogram, parent []int64) { return built[i*size:][:size], nil })
}

func (b *booster) Update(output int, values []float32) error {
	scores := b.scores[output*b.x.Rows:]
	defer b.restart()
	return b.eachTile(b.x.Rows, func(_ int, t *tile) {
		own := scores[t.first:]
		for node, isLeaf := range b.isLeaf {
			if isLeaf {
				value := values[node]
				for _, row := range t.rowsOf(node) {
					own[row] += value
				}
			}
		}
	})
}

func (b *booster) Residuals(q *ops.ResidualQuery) ([]int64, error) {
	const bins = ops.HistogramBins
	sums := make([][]int64, b.team.Size())
	sums[0] = hostmemory.Make[int64](len(q.Prefixes) * bins)
	err := b.eachTile(b.x.Rows, func(worker int, t *tile) {
		if !t.training {
			return
		}
		if sums[worker] == nil {
			sums[worker] = hostmemory.Make[int64](len(q.Prefixes) * bins)
		}
		for node, group := range q.Groups[:min(len(q.Groups), len(b.isLeaf))] {
			if group >= 0 && b.isLeaf[node] {
				b.addResiduals((*[bins]int64)(sums[worker][int(group)*bins:]), q, q.Prefixes[group], t.first, t.rowsOf(node))
			}
		}
	})
	for _, own := range sums[1:] {
		for i, v := range own {
			sums[0][i] += v
		}
	}
	return sums[0], err
}

func (b *booster) addResiduals(sums *[ops.HistogramBins]int64, q *ops.ResidualQuery, prefix uint32, first int, rows []uint16) {
	_, weight := ops.Quantize(0, 1, 1, q.WeightScale)
	for _, offset := range rows {
		row := first + int(offset)
		key := ops.OrderedBits32(b.Targets[row]-b.scores[row]) >> q.Shift
		if key>>8 != prefix {
			continue
		}
		if b.Weights != nil {
			_, weight = ops.Quantize(0, b.Weights[row], 1, q.WeightScale)
		}
		sums[uint8(key)] += int64(weight)
	}
}
