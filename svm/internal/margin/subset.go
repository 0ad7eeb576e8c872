package margin

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// subset is some or all of the training rows, which stay on their devices and ranks.
type subset struct {
	matrix ops.Matrix
	ops.MarginTruth
	count int // over all ranks
}

// own returns how many rows this process has the labels or targets of.
func (r subset) own() int { return max(len(r.Classes), len(r.Targets)) }

// list returns the rows here that keep accepts, and how many those are over all ranks.
func (f *fit) list(r subset, keep func(row int) bool) (rows []int, count int, err error) {
	const block = 1 << 15
	parts := make([][]int, parallel.CeilDiv(r.own(), block))
	_ = parallel.Blocks(context.Background(), parallel.Workers(), r.own(), block, func(_, start, end int) {
		var kept []int
		for row := start; row < end; row++ {
			if r.Weights.At(row) > 0 && keep(row) {
				kept = append(kept, row)
			}
		}
		parts[start/block] = kept
	})
	rows = slices.Concat(parts...)
	total := []int64{int64(len(rows))}
	err = ranks.Sum(f.SideData, "listed rows", total, nil)
	return rows, int(total[0]), err
}

// canTake reports whether count rows are few enough to be worth a copy. Ranks that each have the labels or targets of all the rows take none.
func (f *fit) canTake(r subset, count int) bool {
	return count > 0 && 3*count <= r.count && f.SideData == f.Group && !f.byRows
}

// take copies the listed rows, which are count over all ranks.
func (r subset) take(rows []int, count int) (part subset, release func(), err error) {
	part.count = count
	if r.Weights != nil {
		part.Weights = &ops.Weights{Values: lsq.Pick(r.Weights.Values, rows), Scale: r.Weights.Scale}
	}
	if r.Classes != nil {
		part.Classes = lsq.Pick(r.Classes, rows)
	}
	if r.Targets != nil {
		part.Targets = lsq.Pick(r.Targets, rows)
	}
	part.matrix, release, err = r.matrix.(ops.Sampler).Sample(rows)
	return part, release, err
}

// scores returns each row's score at the search's variables x, less its target.
func (s *search) scores(r subset, x []float64) ([]float64, error) {
	scores, err := r.matrix.Project(ops.Affine{Coef: x[:s.Cols], Bias: []float64{x[s.Cols] * s.InterceptScaling}})
	if err == nil && r.Targets != nil {
		err = parallel.Each(s.ctx, len(scores), func(row int) { scores[row] -= r.Targets[row] })
	}
	return scores, err
}
