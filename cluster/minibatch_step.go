package cluster

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// batchHistory is what mini-batch k-means remembers of past batches, apart from the centres.
type batchHistory struct {
	counts        []float64 // the total weight of the rows assigned to each centre so far
	steps         int
	sinceReassign int // rows seen since the last reassignment
}

// miniBatchState is mini-batch k-means (Sculley, 2010) between two batches.
type miniBatchState struct {
	batchHistory
	centers           []float64 // replaced by each step and never written to, so it may be shared
	reassignmentRatio float64
}

// step moves each centre to the running mean of all the rows assigned to it, this batch included. It returns the
// centres' summed squared movement, and the batch's inertia before the move, in scaled weights.
func (s *miniBatchState) step(batch problem, random *rand.Rand) (moved, inertia float64, err error) {
	means, masses, inertia, err := batch.means(s.centers)
	if err != nil {
		return 0, 0, err
	}
	const rowsPerCenter = 10
	s.steps, s.sinceReassign = s.steps+1, min(s.sinceReassign, math.MaxInt-batch.n)+batch.n
	reassigns := slices.Contains(s.counts, 0) || s.sinceReassign >= rowsPerCenter*len(s.counts)

	// The means become the new centres. A cluster with no rows in the batch already has its old centre there.
	for cluster, scaled := range masses {
		mass, before := batch.weights.Unscale(scaled), s.counts[cluster]
		if s.counts[cluster] += mass; math.IsInf(s.counts[cluster], 0) {
			return 0, 0, fmt.Errorf("%w: the sum of the weights overflows float64; rescale them", data.ErrInvalidInput)
		}
		if mass == 0 || before == 0 {
			continue
		}
		// Interpolating from the end with more weight keeps its digits from being lost in the subtraction.
		heavy, light, share := s.centers, means, mass/s.counts[cluster]
		if mass > before {
			heavy, light, share = means, s.centers, before/s.counts[cluster]
		}
		for i := cluster * batch.cols; i < (cluster+1)*batch.cols; i++ {
			means[i] = heavy[i] + float64((light[i]-heavy[i])*share)
		}
	}
	if reassigns {
		s.sinceReassign = 0
		err = s.reassign(means, batch, random)
	}
	moved, s.centers = simd.SquaredDistance(means, s.centers), means
	return moved, inertia, err
}

// means returns each cluster's mean and scaled weight, and the inertia of the given centres.
func (p problem) means(centers []float64) (means, masses []float64, inertia float64, err error) {
	state := p.rows.Lloyd(centers, p.weights)
	defer state.Close()
	proposal, err := state.Step()
	if err != nil {
		return nil, nil, 0, err
	}
	outcome, err := state.Assignment(ops.Wanted{Inertia: true})
	if err != nil {
		return nil, nil, 0, err
	}
	state.Accept()
	means, err = state.Centers()
	return means, proposal.Masses, outcome.Inertia, err
}

// reassign moves the centres whose counts are below reassignmentRatio of the greatest onto random rows of the
// batch. It takes the lowest counts first, and at most half as many centres as the batch has rows.
func (s *miniBatchState) reassign(centers []float64, batch problem, random *rand.Rand) error {
	threshold := s.reassignmentRatio * slices.Max(s.counts)
	order := make([]int, len(s.counts))
	for cluster := range order {
		order[cluster] = cluster
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.counts[a], s.counts[b]) })
	moving := 0
	for moving < min(batch.n/2, len(order)-1) && s.counts[order[moving]] < threshold {
		moving++
	}
	if moving == 0 {
		return nil
	}
	rows, err := batch.rows.Gather(batch.drawRows(moving, random))
	if err != nil {
		return err
	}
	for i, cluster := range order[:moving] {
		copy(centers[cluster*batch.cols:], rows[i*batch.cols:][:batch.cols])
		s.counts[cluster] = s.counts[order[moving]] // or it would be moved again at once
	}
	return nil
}
