package ivf

import (
	"cmp"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// rounds is the steps of Lloyd's algorithm in each round. The clusters are rebalanced between rounds.
var rounds = []int{2, 2, 4}

// train returns the lists' centres: k-means of the sample, which under the cosine is first scaled to unit length.
func (b *build) train() (centers []float64, err error) {
	err = b.withRows(b.rows, b.sample, func(sample *data.Matrix) (err error) {
		if b.Metric == ops.Cosine {
			raw, work := sample, dispatch.Work{Scan: dispatch.Scan(sample.Dims()), TransferBytes: float64(matrix.Of(sample).Shape().Bytes()), Syncs: 1}
			sample, err = backend.Transform(b.ctx, backend.Local(b.step("normalising"), raw, work), backend.Matrix(),
				func(rows ops.Matrix) (*matrix.Storage, error) { return rows.Normalize(ops.L2) })
			defer func() { err = errors.Join(err, sample.Close()) }()
			if err = errors.Join(err, raw.Close()); err != nil {
				return err
			}
		}
		return b.onKMeans("clustering", sample, 10, func(rows ops.KMeans) (err error) {
			centers, err = b.cluster(rows)
			return err
		})
	})
	if err == nil && b.Metric == ops.Cosine {
		centers, err = b.equalizeLengths(centers)
	}
	return centers, err
}

// cluster is k-means from random rows. Seeding by k-means++ would spend centres on outliers, where lists should be even.
func (b *build) cluster(rows ops.KMeans) ([]float64, error) {
	if _, err := rows.Magnitudes(); err != nil {
		return nil, err
	}
	centers, err := rows.Gather(robust.StratifiedSample(len(b.sample), b.lists))
	for round := 0; round < len(rounds) && err == nil; round++ {
		centers, err = b.runRound(rows, centers, round)
	}
	return centers, err
}

func (b *build) runRound(rows ops.KMeans, centers []float64, round int) (_ []float64, err error) {
	lloyd := rows.Lloyd(centers, nil)
	defer lloyd.Close()
	var last ops.Proposal
	for range rounds[round] {
		if last, err = lloyd.Step(); err != nil {
			return nil, err
		}
		lloyd.Accept()
	}
	b.Report("clustering", round+1, len(rounds))
	if round == len(rounds)-1 {
		if centers, err = lloyd.Centers(); err != nil {
			return nil, err
		}
		return keepRows(centers, b.Cols, func(cluster int) bool { return last.Masses[cluster] > 0 }), nil
	}
	assigned, err := lloyd.Assignment(ops.Wanted{Labels: true})
	if err == nil {
		centers, err = lloyd.Centers()
	}
	if err != nil {
		return nil, err
	}
	return centers, b.rebalance(rows, centers, assigned.Labels.Ints())
}

// keepRows deletes the other rows in place.
func keepRows(values []float64, cols int, keeps func(row int) bool) []float64 {
	kept := 0
	for row := range len(values) / cols {
		if !keeps(row) {
			continue
		}
		if kept < row {
			copy(values[kept*cols:], values[row*cols:][:cols])
		}
		kept++
	}
	return values[:kept*cols]
}

// rebalance gives the centres of the smallest clusters to the largest, as the splitting step of Linde, Buzo and Gray
// (1980) does. Each part of a large cluster starts a short way from its centre towards one of its rows. At the row itself it
// would stay alone, since in many dimensions every other row is nearer to the mean.
func (b *build) rebalance(rows ops.KMeans, centers []float64, labels []int) error {
	const maxParts, shortWay = 8, 1.0 / 8 // the copies of a row cannot be parted, and so must not get many centres
	members, bySize := make([][]int, b.lists), make([]int, b.lists)
	for row, cluster := range labels {
		members[cluster] = append(members[cluster], row)
	}
	for i := range bySize {
		bySize[i] = i
	}
	slices.SortStableFunc(bySize, func(a, b int) int { return cmp.Compare(len(members[a]), len(members[b])) })

	average := len(labels) / b.lists
	var moved, from, towards []int
	for small, large := 0, b.lists-1; small < large; large-- {
		split := bySize[large]
		size, parts := len(members[split]), []int{}
		// Moving a centre pays while the parts stay much larger than the cluster that loses it.
		for ; len(parts)+1 < maxParts && small < large && size/(len(parts)+2) > max(2*len(members[bySize[small]]), average/2); small++ {
			parts = append(parts, bySize[small])
		}
		if len(parts) == 0 {
			break
		}
		for i, part := range append(parts, split) { // the old centre moves last
			moved, from, towards = append(moved, part), append(from, split), append(towards, members[split][i*size/(len(parts)+1)])
		}
	}
	targets, err := rows.Gather(towards)
	if err != nil {
		return err
	}
	for i, cluster := range moved {
		for col, v := range centers[from[i]*b.Cols:][:b.Cols] {
			centers[cluster*b.Cols+col] = v + float64(shortWay*(targets[i*b.Cols+col]-v))
		}
	}
	return nil
}

// equalizeLengths scales the centres to their median length, as spherical k-means would to 1, so that a row's nearest does not
// depend on its own length. It drops a centre that has no direction, unless none has one.
func (b *build) equalizeLengths(centers []float64) ([]float64, error) {
	inverses := make([]float64, len(centers)/b.Cols)
	err := b.eachCenter(len(inverses), 1, func(i int) { inverses[i] = simd.InverseNorm(centers[i*b.Cols:][:b.Cols]) })
	directed := slices.DeleteFunc(slices.Sorted(slices.Values(inverses)), func(v float64) bool { return v == 0 })
	if err != nil || len(directed) == 0 {
		return centers, err
	}
	err = b.eachCenter(len(inverses), 1, func(i int) { floats.Scale(inverses[i]/directed[len(directed)/2], centers[i*b.Cols:][:b.Cols]) })
	return keepRows(centers, b.Cols, func(i int) bool { return inverses[i] != 0 }), err
}
