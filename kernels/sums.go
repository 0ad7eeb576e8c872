package kernels

import (
	"strconv"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// As in cuda/sums.cu.
const (
	sortBuckets = 2048
	sortThreads = 512
)

// clusterSums is each cluster's exact sum of weight x row, with its total weight as one more column.
type clusterSums struct {
	s              *gpu.Session
	clusters, cols int
	window         exact.Window

	limbs, report         cuda.Ptr
	sizes, offsets, moves cuda.Ptr
}

// newClusterSums returns empty sums that can move up to maxRows rows at once. Their one allocation
// also holds others.
func newClusterSums(s *gpu.Session, clusters, cols, maxRows int, window exact.Window, others slab) *clusterSums {
	c := &clusterSums{s: s, clusters: clusters, cols: cols, window: window}
	append(slab{
		{&c.limbs, c.bytes()}, {&c.report, 2 * 8 * clusters}, {&c.sizes, 4 * (sortBuckets + 1)},
		{&c.offsets, 4 * c.sortBlocks(maxRows) * min(clusters, sortBuckets)}, {&c.moves, 2 * 8 * maxRows},
	}, others...).alloc(s)
	s.Fill(c.limbs, 0, c.bytes())
	return c
}

func (c *clusterSums) bytes() int { return 8 * c.clusters * (c.cols + 1) * c.window.Limbs }

func (c *clusterSums) sortBlocks(rows int) int {
	return min(parallel.CeilDiv(rows, 8*sortThreads), 4*c.s.Device().Multiprocessors)
}

func (c *clusterSums) fields() fields { return fields{c.limbs, c.window.Low, c.window.Limbs} }

// move takes each row of a block out of its cluster in from, unless that is -1, and puts it into its
// cluster in to. It leaves from equal to to. Both are readable up to a multiple of four.
func (c *clusterSums) move(b block, weights fields, from, to cuda.Ptr) {
	changes, sort := fields{to, from, b.Rows, c.clusters}, fields{c.sizes, c.offsets, c.moves}
	c.s.Fill(c.sizes, 0, 4*sortBuckets)
	c.s.Launch(kernel(&sumsImage, "count_moves"), c.sortBlocks(b.Rows), sortThreads, changes, sort)
	c.s.Launch(kernel(&sumsImage, "sort_moves"), c.sortBlocks(b.Rows), sortThreads, changes, sort)
	threads := parallel.CeilDiv(b.Rows, 8) * parallel.RoundUp(c.cols, warpThreads)
	name := "apply_moves_"
	if weights[0] != unweighted[0] {
		name = "apply_weighted_moves_"
	}
	spread(c.s, kernel(&sumsImage, name+strconv.Itoa(8*b.ElementBytes())), min(threads, 3*blockThreads*c.s.Device().Multiprocessors),
		b.fields(), weights, sort, c.fields())
}

// means writes each cluster's mean to next, or else its centre. It does not wait for what
// meanwhile queues.
func (c *clusterSums) means(centers, next cuda.Ptr, meanwhile func()) (ops.Proposal, error) {
	c.s.Launch(kernel(&sumsImage, "propose_means"), c.clusters, min(parallel.RoundUp(c.cols, warpThreads), blockThreads),
		c.fields(), c.cols, centers, next, c.report, c.report.Add(8*c.clusters))
	report := make([]float64, 2*c.clusters)
	return ops.Proposal{Shifts: report[:c.clusters], Masses: report[c.clusters:]}, gpu.GetAhead(c.s, report, c.report, meanwhile)
}

func (c *clusterSums) free() { c.s.Free(c.limbs) }
