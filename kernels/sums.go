package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/cuda"
	"github.com/gpuaccel/gpuaccel/internal/exact"
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/parallel"
	"github.com/gpuaccel/gpuaccel/internal/seam"
)

// As in cuda/sums.cu.
const (
	sortBuckets = 2048
	sortThreads = 512
)

// clusterSums is each cluster's exact sum of weight x row, with its total weight as one more column.
type clusterSums struct {
	*rows
	clusters int
	window   exact.Window

	limbs, summed, shifts cuda.Ptr
	sizes, offsets, moves cuda.Ptr
}

func (r *rows) newClusterSums(clusters int, window exact.Window) *clusterSums {
	c := &clusterSums{rows: r, clusters: clusters, window: window}
	c.limbs, c.summed, c.shifts = r.s.Zeroed(8*clusters*(r.Cols+1)*window.Limbs), r.newLabels(), r.s.Alloc(8*clusters)
	c.sizes, c.offsets = r.s.Alloc(4*(sortBuckets+1)), r.s.Alloc(4*c.sortBlocks()*min(clusters, sortBuckets))
	c.moves = r.s.Alloc(2 * 8 * r.Rows)
	return c
}

// newLabels returns a label of -1 for each row, padded for reading four at a time.
func (r *rows) newLabels() cuda.Ptr {
	bytes := 4 * parallel.RoundUp(r.Rows, 4)
	labels := r.s.Alloc(bytes)
	r.s.Fill(labels, 0xff, bytes)
	return labels
}

func (c *clusterSums) sortBlocks() int {
	return min(parallel.CeilDiv(c.Rows, 8*sortThreads), 4*c.s.Device().Multiprocessors)
}

func (c *clusterSums) fields() fields { return fields{c.limbs, c.window.Low, c.window.Limbs} }

// update brings the sums in line with labels.
func (c *clusterSums) update(labels cuda.Ptr, w weights) {
	changes, sort := fields{labels, c.summed, c.Rows, c.clusters}, fields{c.sizes, c.offsets, c.moves}
	c.s.Fill(c.sizes, 0, 4*sortBuckets)
	c.s.Launch(kernel(&sumsImage, "count_moves"), c.sortBlocks(), sortThreads, changes, sort)
	c.s.Launch(kernel(&sumsImage, "sort_moves"), c.sortBlocks(), sortThreads, changes, sort)
	spread(c.s, kernel(&sumsImage, "apply_moves"), parallel.CeilDiv(c.Rows, 8)*parallel.RoundUp(c.Cols+1, warpThreads),
		c.rows.fields(), w.fields(), sort, c.fields())
}

// means writes each cluster's mean to next, or else its centre, and returns the shifts.
func (c *clusterSums) means(centers, next cuda.Ptr) ([]float64, error) {
	c.s.Launch(kernel(&sumsImage, "propose_means"), c.clusters, min(parallel.RoundUp(c.Cols, warpThreads), blockThreads),
		c.fields(), c.Cols, centers, next, float64(seam.Empty), c.shifts)
	shifts := make([]float64, c.clusters)
	return shifts, gpu.Get(c.s, shifts, c.shifts)
}

func (c *clusterSums) free() { c.s.Free(c.limbs, c.summed, c.shifts, c.sizes, c.offsets, c.moves) }
