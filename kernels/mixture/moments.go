package mixture

import (
	"cmp"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

const chunkRows, momentWarps = 256, 4 // as in moments.cu

// momentKernel returns the launcher for rows of this width, the squares that each component has, and the multiply-adds of a row in each.
func momentKernel(cols int, full bool) (run func(*gpu.Session, cuda.Grid, mixtureMomentsArgs), squares, products int) {
	const narrow, wide = 16, 32
	switch sides := parallel.CeilDiv(cols, wide); {
	case !full:
		return launchMixtureMomentsDiagonal, sides, 4 * wide
	case cols <= narrow:
		return launchMixtureMomentsNarrow, 1, narrow * narrow
	default:
		return launchMixtureMomentsFull, sides * (sides + 1) / 2, wide * wide
	}
}

func (r *rows) Moments(request ops.MomentRequest) (ops.MixtureMoments, error) {
	// Several times as many as run at once, since the components' shares of the rows differ.
	const warpsPerMultiprocessor = 48
	s, g, components := r.Session, cmp.Or(request.Gaussians, new(ops.Gaussians)), request.Components
	if r.weights == nil {
		r.weights = r.NewWeights(request.Weights)
	}
	found, length := request.NewResult(), request.Length()
	addMoments, squares, products := momentKernel(r.Cols, request.Full)
	panel := r.panelRows(scoringBytes(g, components), max(g.Products(), components*squares*products))
	scorer, grid := newScorer(s, g, components, panel), launch.GridStride(s, panel)
	sums := componentSumsParam{
		Weights: scorer.scores.Values, WeightStride: scorer.scores.Stride, Centers: gpu.Put(s, request.Centers),
		Components: components, Stride: found.Stride, Squares: squares,
		Slices: min(parallel.CeilDiv(panel, chunkRows), parallel.CeilDiv(warpsPerMultiprocessor*s.Device().Multiprocessors, components*squares)),
	}
	shares := mixtureResponsibilitiesArgs{Scores: scorer.scores, Rule: int(request.Rule), Seed: request.Seed, Negligible: ops.NegligibleResponsibility}
	var totals cuda.Ptr
	arrays := launch.Slab{launch.Array(&sums.Partials, 8*sums.Slices*(length-1)), launch.Array(&shares.Likelihoods, 8*grid.Blocks*blockWarps), launch.Array(&totals, 8*length)}
	defer s.Free(scorer.memory, sums.Centers, arrays.Place(s.Zeroed(arrays.Bytes())))

	r.eachPanel(panel, func(b input.Block) {
		if request.Rule != ops.AtRandom {
			scorer.score(b)
		}
		shares.Rows, shares.FirstRow, shares.Weights = b.Rows, request.FirstRow+b.First, r.weights.Param(b)
		launchMixtureResponsibilities(s, launch.GridStride(s, b.Rows), shares)
		addMoments(s, launch.Warps(sums.Slices*components*squares, momentWarps), mixtureMomentsArgs{X: b.Param(), Sums: sums})
	})
	addSlices(s, totals, shares.Likelihoods, grid.Blocks*blockWarps, 1)
	addSlices(s, totals.Add(8), sums.Partials, sums.Slices, length-1)
	err := gpu.Get(s, found.Values, totals)
	if err == nil && !found.IsFinite() {
		err = r.NonFiniteError()
	}
	return found, err
}

// addSlices gives a column more lanes the more slices there are. Many slices are short, and one lane would take long over each column.
func addSlices(s *gpu.Session, totals, partials cuda.Ptr, slices, length int) {
	team := min(1<<bits.Len(uint(slices/64)), launch.WarpThreads)
	launchMixtureAddSlices(s, launch.Threads(length*team, launch.BlockThreads),
		mixtureAddSlicesArgs{Partials: partials, Slices: slices, Length: length, Team: team, Totals: totals})
}
