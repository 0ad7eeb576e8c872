package kmeans

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/centroid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// runningMeans is mini-batch k-means on sparse rows. Each centre is kept as a scale times a vector, so a step writes only the
// columns that the batch has.
type runningMeans[T matrix.Float] struct {
	*sparseRows[T]
	weights *ops.Weights
	dense   []float64
	filter  sparseFilter

	// Of the last batch, in memory that the next reuses:
	batch  matrix.CSR
	labels []int32
	sums   sparseSums
}

func (r *sparseRows[T]) RunningMeans(centers []float64, weights *ops.Weights) (ops.RunningMeans, error) {
	given, err := r.known.Describe(r.ctx, centers, r.x.Cols)
	if err != nil {
		return nil, err
	}
	m := &runningMeans[T]{sparseRows: r, weights: weights, sums: sparseSums{clusters: make([]sparseSum, len(given))}}
	m.dense, m.filter.centers = centroid.Clone(given)
	return m, nil
}

// take copies the listed rows over the last batch.
func (m *runningMeans[T]) take(rows []int) error {
	offsets := matrix.TakenOffsets(m.x.Offsets, rows)
	indices, values := hostmemory.Resize(m.batch.Indices, offsets[len(rows)]), hostmemory.Resize(matrix.ValuesOf[T](m.batch), offsets[len(rows)])
	m.batch = matrix.CSROf(m.x.Cols, offsets, indices, values)
	return m.over(m.batch).eachRange(1<<13, func(_, start, end int) {
		for i := start; i < end; i++ {
			x := m.row(rows[i])
			copy(indices[offsets[i]:], x.Indices)
			copy(values[offsets[i]:], x.Values)
		}
	})
}

func (m *runningMeans[T]) Assign(rows []int) (masses []float64, inertia float64, err error) {
	batch, weights := m.sparseRows, m.weights
	if rows != nil {
		if err := m.take(rows); err != nil {
			return nil, 0, err
		}
		batch, weights = m.over(m.batch), nil
	}
	m.labels = hostmemory.Resize(m.labels, batch.count)
	if err := batch.label(&m.filter, m.labels); err != nil {
		return nil, 0, err
	}
	for j := range m.sums.clusters {
		m.sums.clusters[j].empty()
	}
	for row, label := range m.labels {
		m.sums.move(row, -1, label)
	}
	if err := batch.makeMoves(&m.sums, weights); err != nil {
		return nil, 0, err
	}
	outcome, err := batch.assigned(ops.Wanted{Inertia: true}, m.filter.centers, m.labels, weights)
	return m.sums.masses(), outcome.Inertia, err
}

// leastScale bounds how much larger than its centre a vector may grow, so that its squares stay finite.
const leastScale = 0x1p-12

func (m *runningMeans[T]) Move(updates []ops.CenterUpdate) (moved float64, err error) {
	size := func(j int) int {
		if updates[j].Replace {
			return 1 + len(m.filter.centers[j].Columns)
		}
		return len(m.sums.clusters[j].columns)
	}
	shifts := make([]float64, len(updates))
	err = m.largestFirst(len(updates), size, func(_, j int) { shifts[j] = m.moveCenter(j, updates[j]) })
	for _, shift := range shifts {
		moved += shift
	}
	return moved, err
}

// moveCenter returns the squared distance that it moves.
func (m *runningMeans[T]) moveCenter(j int, u ops.CenterUpdate) float64 {
	c, target := &m.filter.centers[j], m.sums.clusters[j].mean
	if u.Replace {
		target, u = ops.VectorsOf(m.x, []int{u.Row})[0], ops.CenterUpdate{Added: 1, Replace: true}
	} else if u.Added == 0 {
		return 0
	}
	kept, share := u.Before/(u.Before+u.Added), u.Added/(u.Before+u.Added)
	shift, before := share*share*centroid.Distance(target, c), c.Columns
	switch {
	case kept == 0:
		if !u.Replace { // the next batch overwrites the mean
			target = centroid.Vector{Indices: slices.Clone(target.Indices), Values: slices.Clone(target.Values)}
		}
		c.Set(target, before)
		m.filter.copyColumns(j, before)
	case shift == 0: // the mean of equal rows stays exactly that row
	case c.Scale*kept < leastScale:
		c.Fold(kept)
		c.Blend(1, share, target)
		m.filter.copyColumns(j, before)
	default:
		c.Blend(kept, share, target)
	}
	m.filter.copyColumns(j, target.Indices)
	return shift
}

func (m *runningMeans[T]) Centers() ([]float64, error) {
	return m.dense, parallel.Blocks(m.ctx, m.workers, len(m.filter.centers), 1, func(_, j, _ int) { m.filter.centers[j].Settle(1) })
}
