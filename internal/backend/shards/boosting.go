package shards

import (
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Boosting joins parts into one operation. Their histograms are added up, and every rank searches the sums on its host.
func Boosting(ctx context.Context, in ranks.Input, parts []Part[ops.Boosting]) ops.Boosting {
	b := &boosting{tableOps: tableOps{&set[ops.Table]{in, ctx, nil}}, own: &set[ops.Boosting]{in, ctx, parts}}
	for _, p := range parts {
		b.parts = append(b.parts, tablePart{p.Backend, p.First, p.Rows})
	}
	return b
}

type boosting struct {
	tableOps
	own *set[ops.Boosting]

	features, outputs int
	speculation       int
	searcher          *split.Searcher
}

type boostingPart = Part[ops.Boosting]

func (b *boosting) Start(problem *ops.BoostingProblem) (int, error) {
	b.features, b.outputs, b.searcher = len(problem.Features), len(problem.Base), split.NewSearcher(problem.Features)
	slots := split.Slots(b.features, problem.Slots)
	limits, err := collect(b.own, func(i int, p boostingPart) ([]int64, error) {
		part := *problem
		part.FirstRow, part.Slots = b.Group.First()+p.First, slots
		part.Targets, part.Weights = side(b.tableOps, problem.Targets, 1, b.parts[i]), side(b.tableOps, problem.Weights, 1, b.parts[i])
		granted, err := p.Backend.Start(&part)
		if err != nil {
			return nil, err
		}
		return []int64{int64(granted), int64(p.Backend.Speculation())}, nil
	})
	// Every rank must plan the same rounds, so all take the least of each limit.
	all, err := ranks.Concat(b.Group, "limits of a round", slices.Concat(limits...), err)
	for b.speculation = math.MaxInt; len(all) >= 2; all = all[2:] {
		slots, b.speculation = min(slots, int(all[0])), min(b.speculation, int(all[1]))
	}
	return slots, err
}

func (b *boosting) Speculation() int { return b.speculation }

func (b *boosting) Gradients() (ops.GradientStats, error) {
	own, err := collect(b.own, func(_ int, p boostingPart) (ops.GradientStats, error) { return p.Backend.Gradients() })
	var packed []int64
	for _, s := range own {
		packed = append(append(packed, s.Training[:]...), s.Validation[:]...)
		for _, greatest := range slices.Concat(s.Gradient, s.Hessian) {
			packed = append(packed, int64(math.Float32bits(greatest)))
		}
	}
	packed, err = ranks.Concat(b.Group, "gradients", packed, err)
	const limbs = len(ops.LossSum{})
	greatest := make([]float32, 2*b.outputs)
	total := ops.GradientStats{Gradient: greatest[:b.outputs], Hessian: greatest[b.outputs:]}
	for size := 2*limbs + len(greatest); len(packed) >= size; packed = packed[size:] {
		total.Training.Merge(ops.LossSum(packed))
		total.Validation.Merge(ops.LossSum(packed[limbs:]))
		for i, bits := range packed[2*limbs : size] {
			greatest[i] = max(greatest[i], math.Float32frombits(uint32(bits)))
		}
	}
	return total, err
}

func (b *boosting) Splits(r *ops.Round) ([]ops.Split, error) {
	built, err := b.Histograms(r)
	if err != nil {
		return nil, err
	}
	return b.searcher.Splits(b.ctx, r, built)
}

func (b *boosting) Histograms(r *ops.Round) ([]int64, error) {
	builds := *r
	builds.Searches = nil
	return b.sum("histograms of nodes", len(r.Builds)*b.features*split.FeatureSize, func(part ops.Boosting) ([]int64, error) {
		return part.Histograms(&builds)
	})
}

func (b *boosting) Residuals(q *ops.ResidualQuery) ([]int64, error) {
	return b.sum("histograms of residuals", len(q.Prefixes)*ops.HistogramBins, func(part ops.Boosting) ([]int64, error) { return part.Residuals(q) })
}

// sum adds up the results of every part and rank, in the first part's own.
func (b *boosting) sum(step string, size int, pass func(ops.Boosting) ([]int64, error)) ([]int64, error) {
	own, err := collect(b.own, func(_ int, p boostingPart) ([]int64, error) { return pass(p.Backend) })
	switch {
	case size == 0:
		return nil, err
	case len(own) == 0:
		own = [][]int64{make([]int64, size)}
	case len(own) > 1:
		err = parallel.Blocks(b.ctx, parallel.Workers(), size, 1<<15, func(_, start, end int) {
			total := own[0][start:end]
			for _, part := range own[1:] {
				for i, v := range part[start:end] {
					total[i] += v
				}
			}
		})
	}
	return own[0], b.Group.SumLimbs(step, own[0], err)
}

func (b *boosting) Update(output int, values []float32) error {
	return b.own.each(func(_ int, p boostingPart) error { return p.Backend.Update(output, values) })
}
