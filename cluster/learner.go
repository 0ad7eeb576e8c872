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

// tally is what mini-batch k-means remembers of past batches, beside the centres.
type tally struct {
	counts        []float64 // the weight that each centre has won
	steps         int
	sinceReassign int // rows
}

// learner is mini-batch k-means between two batches.
type learner struct {
	tally
	centers           []float64 // replaced by each step and never written to, so it may be shared
	reassignmentRatio float64
}

// learn takes one step. It returns the centres' summed squared movement, and the batch's scaled
// inertia before it.
func (l *learner) learn(batch problem, random *rand.Rand) (moved, inertia float64, err error) {
	means, masses, inertia, err := batch.means(l.centers)
	if err != nil {
		return 0, 0, err
	}
	const rowsPerCenter = 10
	l.steps, l.sinceReassign = l.steps+1, min(l.sinceReassign, math.MaxInt-batch.n)+batch.n
	reassigns := slices.Contains(l.counts, 0) || l.sinceReassign >= rowsPerCenter*len(l.counts)

	// The means become the new centres. Those of clusters that won nothing are the old ones.
	for cluster, scaled := range masses {
		mass, before := batch.weights.Unscale(scaled), l.counts[cluster]
		if l.counts[cluster] += mass; math.IsInf(l.counts[cluster], 0) {
			return 0, 0, fmt.Errorf("%w: the sum of the weights overflows float64; rescale them", data.ErrInvalidInput)
		}
		if mass == 0 || before == 0 {
			continue
		}
		// Stepping from the heavier end keeps it from being lost in the difference.
		heavy, light, share := l.centers, means, mass/l.counts[cluster]
		if mass > before {
			heavy, light, share = means, l.centers, before/l.counts[cluster]
		}
		for i := cluster * batch.cols; i < (cluster+1)*batch.cols; i++ {
			means[i] = heavy[i] + float64((light[i]-heavy[i])*share)
		}
	}
	if reassigns {
		l.sinceReassign = 0
		err = l.reassign(means, batch, random)
	}
	moved, l.centers = simd.SquaredDistance(means, l.centers), means
	return moved, inertia, err
}

// means returns each cluster's mean and scaled weight, and the inertia of the given centres.
func (p problem) means(centers []float64) (means, masses []float64, inertia float64, err error) {
	partition := p.rows.Lloyd(centers, p.weights)
	defer partition.Close()
	proposal, err := partition.Step()
	if err != nil {
		return nil, nil, 0, err
	}
	outcome, err := partition.Assignment(ops.Wanted{Inertia: true})
	if err != nil {
		return nil, nil, 0, err
	}
	partition.Accept()
	means, err = partition.Centers()
	return means, proposal.Masses, outcome.Inertia, err
}

// reassign moves the centres that have won least onto rows of the batch, up to half as many as it has.
func (l *learner) reassign(centers []float64, batch problem, random *rand.Rand) error {
	bar := l.reassignmentRatio * slices.Max(l.counts)
	order := make([]int, len(l.counts))
	for cluster := range order {
		order[cluster] = cluster
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(l.counts[a], l.counts[b]) })
	starved := 0
	for starved < min(batch.n/2, len(order)-1) && l.counts[order[starved]] < bar {
		starved++
	}
	if starved == 0 {
		return nil
	}
	rows, err := batch.rows.Gather(batch.drawRows(starved, random))
	if err != nil {
		return err
	}
	for i, cluster := range order[:starved] {
		copy(centers[cluster*batch.cols:], rows[i*batch.cols:][:batch.cols])
		l.counts[cluster] = l.counts[order[starved]] // or it would be moved again at once
	}
	return nil
}
