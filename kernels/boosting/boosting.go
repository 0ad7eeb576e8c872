// Package boosting is ops.Boosting on the GPU.
//
// Each row keeps the number of its node, so rows never move, and every pass reads them in order. A round moves the rows,
// lists those whose histograms are wanted, sums the histograms in shared memory, and searches them, with one wait at its end.
package boosting

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/histogram"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/table"
)

// Run calls algorithm with a matrix's rows on the session's device. When memory runs out it calls it again from the
// start, with less on the device at once.
func Run(s *gpu.Session, t *matrix.Storage, algorithm func(ops.Boosting) error) error {
	open := func(src *input.Source) *booster { return &booster{s: s, src: src} }
	return table.RunBeside(s, t, open, func(b *booster, x ops.Table) error {
		b.Table = x
		return algorithm(b)
	})
}

type booster struct {
	ops.Table
	s   *gpu.Session
	src *input.Source
	p   *ops.BoostingProblem

	pages *pages
	slots slotsParam
	kinds cuda.Ptr
	// The lists of a page's rows for each build, and for each build: a count, a start and a cursor.
	entries, counts, starts, cursors cuda.Ptr

	request          request
	results, scratch buffer
}

func (b *booster) Speculation() int { return math.MaxInt }

func (b *booster) outputs() int { return len(b.p.Base) }

func (b *booster) Start(p *ops.BoostingProblem) (slots int, err error) {
	const listBytes = 4 * (ops.MaxBuilds + 1)
	s, kinds := b.s, make([]histogram.FeatureKindParam, len(p.Features))
	for i := range kinds {
		kinds[i] = histogram.FeatureKindParam{Categorical: launch.Flag(p.Features[i].Categorical), Monotone: p.Features[i].Monotone}
	}
	b.p, b.kinds, b.slots.Features = p, gpu.Put(s, kinds), len(kinds)
	launch.Slab{launch.Array(&b.counts, listBytes), launch.Array(&b.starts, listBytes), launch.Array(&b.cursors, listBytes)}.Alloc(s)
	s.Fill(b.counts, 0, listBytes)
	binner, base := histogram.NewBinner(b.src, p.Features, p.FirstRow), gpu.Put(s, p.Base)
	defer s.Free(base)

	slots = b.affordableSlots()
	b.slots.Sums = s.Alloc(slots * b.slotBytes())
	b.pages, b.entries = newPages(b.src, p)
	b.pages.fill(binner, p, func(page pageParam) {
		launchBoostStart(s, launch.GridStride(s, page.Rows), boostStartArgs{Page: page, Base: base, Outputs: b.outputs()})
	})
	return slots, binner.Close()
}

func (b *booster) slotSums() int  { return b.slots.Features * ops.BoostingPlanes * ops.HistogramBins }
func (b *booster) slotBytes() int { return 8 * b.slotSums() }

// affordableSlots returns the slots that were asked for, or once memory has proved short, at most a quarter of what is free.
func (b *booster) affordableSlots() int {
	slots := b.p.Slots
	if b.src.IsWhole() {
		return slots
	}
	for b.s.Reclaim != nil && b.s.Reclaim() { //nolint:revive // the rows are read only once more, so cached blocks are no use
	}
	for slots > ops.MinSlots && !b.s.HasRoom(4*slots*b.slotBytes()) {
		slots = max(slots/2, ops.MinSlots)
	}
	return slots
}

func (b *booster) Gradients() (stats ops.GradientStats, err error) {
	const limbs = 2 * len(ops.LossSum{})
	s, outputs := b.s, b.outputs()
	words := make([]int64, limbs+outputs) // the sums of the losses, and then two float32 for each output
	out := b.results.reserve(s, 8*len(words))
	s.Fill(out, 0, 8*len(words))
	objective := boostObjectiveParam{Loss: int(b.p.Loss), Quantile: float64(b.p.Quantile), Outputs: outputs, Scored: launch.Flag(b.p.Scored)}
	b.pages.each(scores|targets|weights, gradients, func(page pageParam) {
		grid := launch.GridStride(s, page.Rows)
		grid.Blocks = min(grid.Blocks, 5*s.Device().Multiprocessors) // one wave, since each warp ends with atomics on the same words
		launchBoostGradients(s, grid, boostGradientsArgs{Page: page, Objective: objective, Losses: out, Greatest: out.Add(8 * limbs)})
	})
	err = gpu.Get(s, words, out)
	greatest := make([]float32, 2*outputs)
	copy(gpu.Bytes(greatest), gpu.Bytes(words[limbs:]))
	return ops.GradientStats{
		Gradient: greatest[:outputs], Hessian: greatest[outputs:], Training: ops.LossSum(words), Validation: ops.LossSum(words[limbs/2:]),
	}, err
}

func (b *booster) Residuals(q *ops.ResidualQuery) ([]int64, error) {
	const maxCopies, maxHistograms = 64, 2048
	s, sums := b.s, make([]int64, len(q.Prefixes)*ops.HistogramBins)
	if len(sums) == 0 {
		return sums, s.Err()
	}
	query := residualQueryParam{Count: len(q.Prefixes), Shift: q.Shift, Scales: scalesParam{Hessian: float64(q.WeightScale)}}
	add(&b.request, &query.Groups, q.Groups)
	add(&b.request, &query.Prefixes, q.Prefixes)
	b.request.send(s)
	copies := max(1, min(maxCopies, maxHistograms/len(q.Prefixes), b.pages.rows/len(sums)))
	out := b.results.reserve(s, 8*copies*len(sums))
	s.Fill(out, 0, 8*copies*len(sums))
	b.pages.each(nodes|scores|targets|weights, 0, func(page pageParam) {
		launchBoostResiduals(s, launch.GridStride(s, page.Rows), boostResidualsArgs{Page: page, Query: query, Copies: copies, Sums: out})
	})
	launchBoostAddCopies(s, launch.GridStride(s, len(sums)), boostAddCopiesArgs{Sums: out, Count: len(sums), Copies: copies})
	return sums, gpu.Get(s, sums, out)
}

func (b *booster) Update(output int, values []float32) error {
	var args boostUpdateArgs
	add(&b.request, &args.Values, values)
	b.request.send(b.s)
	b.pages.eachOf(output, nodes|scores, nodes|scores, func(page pageParam) {
		args.Page = page
		launchBoostUpdate(b.s, launch.GridStride(b.s, page.Rows), args)
	})
	return b.s.Err()
}
