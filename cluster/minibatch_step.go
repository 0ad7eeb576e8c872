package cluster

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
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
	centers           ops.RunningMeans
	reassignmentRatio float64
}

// isWide reports whether the centres outweigh a batch of this many sparse rows, so that a step must not read them all.
// It goes by the shape alone, since the two kinds of step round differently.
func (k MiniBatchKMeans) isWide(x matrix.Shape, batch int) bool {
	const smallModel = 1 << 16
	return x.Sparse && k.NClusters*x.Cols > max(smallModel, withRows(x, batch).Stored)
}

func (k MiniBatchKMeans) start(p problem, wide bool, centers []float64, history batchHistory) (_ *miniBatchState, err error) {
	s := &miniBatchState{history, &wholeMeans{problem: p, centers: centers}, *k.ReassignmentRatio}
	if wide {
		s.centers, err = p.rows.(ops.SparseKMeans).RunningMeans(centers, p.weights)
	}
	return s, err
}

// step moves each centre to the running mean of all the rows assigned to it, this batch included. The batch is the listed rows,
// or all of them, and step reads only its size and weights. It returns the centres' summed squared movement, and the batch's inertia
// before the move, in scaled weights.
func (s *miniBatchState) step(rows []int, batch problem, random *rand.Rand) (moved, inertia float64, err error) {
	masses, inertia, err := s.centers.Assign(rows)
	if err != nil {
		return 0, 0, err
	}
	const rowsPerCenter = 10
	s.steps, s.sinceReassign = s.steps+1, min(s.sinceReassign, math.MaxInt-batch.n)+batch.n
	reassigns := slices.Contains(s.counts, 0) || s.sinceReassign >= rowsPerCenter*len(s.counts)
	updates := make([]ops.CenterUpdate, len(masses))
	for cluster, scaled := range masses {
		updates[cluster] = ops.CenterUpdate{Before: s.counts[cluster], Added: batch.weights.Unscale(scaled)}
		if s.counts[cluster] += updates[cluster].Added; math.IsInf(s.counts[cluster], 0) {
			return 0, 0, fmt.Errorf("%w: the sum of the weights overflows float64; rescale them", data.ErrInvalidInput)
		}
	}
	if reassigns {
		s.sinceReassign = 0
		s.reassign(updates, rows, batch, random)
	}
	moved, err = s.centers.Move(updates)
	return moved, inertia, err
}

// reassign moves the centres whose counts are below reassignmentRatio of the greatest onto random rows of the
// batch. It takes the lowest counts first, and at most half as many centres as the batch has rows.
func (s *miniBatchState) reassign(updates []ops.CenterUpdate, rows []int, batch problem, random *rand.Rand) {
	threshold := s.reassignmentRatio * slices.Max(s.counts)
	order := hostmemory.Indices(len(s.counts))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.counts[a], s.counts[b]) })
	moving := 0
	for moving < min(batch.n/2, len(order)-1) && s.counts[order[moving]] < threshold {
		moving++
	}
	if moving == 0 {
		return
	}
	for i, row := range batch.drawRows(moving, random) {
		if rows != nil {
			row = rows[row]
		}
		updates[order[i]] = ops.CenterUpdate{Replace: true, Row: row}
		s.counts[order[i]] = s.counts[order[moving]] // or it would be moved again at once
	}
}

// ewaInertia is the exponentially weighted average of the batches' inertia, for early stopping.
type ewaInertia struct {
	smoothing, value, least float64
	stalled                 int // steps since value reached a new minimum
}

func (t *ewaInertia) add(inertia float64, restart bool) {
	t.value = float64(t.value*(1-t.smoothing)) + float64(inertia*t.smoothing)
	if restart {
		t.value, t.least = inertia, math.Inf(1)
	}
	if t.stalled++; t.value < t.least {
		t.least, t.stalled = t.value, 0
	}
}
