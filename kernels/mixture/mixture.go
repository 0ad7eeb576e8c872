// Package mixture is ops.Mixture on the GPU: the scores of rows for Gaussian components, and the components' moments.
package mixture

import (
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// Run calls algorithm with dense rows on the session's device. When memory runs out it calls it again from the start, with less
// on the device at once.
func Run(s *gpu.Session, t *matrix.Storage, algorithm func(ops.Mixture) error) error {
	return input.Run(s, t, func(src *input.Source) error {
		if err := s.Err(); err != nil {
			return err
		}
		return algorithm(&rows{Source: src})
	})
}

type rows struct {
	*input.Source
	weights *input.Weights // nil until Moments is called
}

// panelRows returns how many rows are scored at once, given a row's scratch memory and multiply-adds. Unlike a streamed block,
// a panel is always bounded by both.
func (r *rows) panelRows(scratchPerRow, products int) int {
	block := input.Block{Shape: r.Shape}
	block.Rows = r.BlockRows
	return input.OfBlock(r.Session, block).PassRowsOf(scratchPerRow, launch.Cost{Bytes: float64(scratchPerRow), Float64Products: float64(products)})
}

// eachPanel visits every row once. The session keeps any failure.
func (r *rows) eachPanel(panelRows int, visit func(input.Block)) {
	step := r.PassRows(0)
	if r.IsWhole() {
		step = min(step, panelRows)
	}
	_ = r.Pass(step, func(b input.Block) {
		for skip := 0; skip < b.Rows; skip += panelRows {
			visit(b.Slice(skip, min(panelRows, b.Rows-skip)))
		}
	})
}

func (r *rows) Memberships(g *ops.Gaussians, wanted ops.MembershipsWanted) (ops.Memberships, error) {
	s, components := r.Session, len(g.Bias)
	kept := components * launch.Flag(wanted.Probabilities)
	panel := r.panelRows(scoringBytes(g, components)+20+8*kept, g.Products())
	scorer := newScorer(s, g, components, panel)
	args := mixtureMembershipsArgs{Scores: scorer.scores, NonFinite: s.Zeroed(4)}
	results := launch.Slab{launch.Array(&args.Labels, 4*panel), launch.Array(&args.Greatest, 8*panel), launch.Array(&args.Totals, 8*panel)}
	if wanted.Probabilities {
		results = append(results, launch.Array(&args.Probabilities, 8*kept*panel))
	}
	defer s.Free(scorer.memory, args.NonFinite, results.Alloc(s))
	if err := s.Err(); err != nil {
		return ops.Memberships{}, err
	}
	found, totals := wanted.Make(r.Rows, components), hostmemory.Make[float64](r.Rows*launch.Flag(wanted.LogDensities))
	r.eachPanel(panel, func(b input.Block) {
		scorer.score(b)
		args.Rows = b.Rows
		launchMixtureMemberships(s, launch.GridStride(s, b.Rows), args)
		if wanted.Labels {
			_ = gpu.Get(s, found.Labels[b.First:][:b.Rows], args.Labels)
		}
		if wanted.LogDensities {
			_ = gpu.Get(s, found.LogDensities[b.First:][:b.Rows], args.Greatest)
			_ = gpu.Get(s, totals[b.First:][:b.Rows], args.Totals)
		}
		if wanted.Probabilities {
			_ = gpu.Get(s, found.Probabilities[b.First*kept:][:b.Rows*kept], args.Probabilities)
		}
	})
	if err := input.CheckOutput(s, input.OutputParam{NonFinite: args.NonFinite}, r.NonFiniteError); err != nil {
		return found, err
	}
	return found, parallel.Each(s.Context(), len(totals), func(row int) {
		found.LogDensities[row] = ops.LogSumExp(found.LogDensities[row], totals[row])
	})
}
