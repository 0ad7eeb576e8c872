package fallback

import (
	"slices"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// clusterSums is each cluster's exact sum of weight x row, with its total weight as one more column.
// Being exact, it is kept up to date from only the rows that change cluster.
type clusterSums[T matrix.Float] struct {
	rows    *rows[T]
	weights *ops.Weights
	window  exact.Window
	limbs   []int64
	locks   []sync.Mutex
	caches  []sumCache
}

// sumCache lets one worker add to some clusters without locks. Cluster c uses slot c % slots.
type sumCache struct {
	owners []int // the cluster in each slot, or -1
	pairs  []exact.Pair
	rests  []float64 // for one row
}

const cachedSums = 1 << 14

func newClusterSums[T matrix.Float](r *rows[T], clusters int, weights *ops.Weights) *clusterSums[T] {
	window := ops.SumWindow(r.magnitudes, r.Shape, weights)
	size := clusters * (r.Cols + 1) * window.Limbs
	r.limbs = slices.Grow(r.limbs[:0], size)[:size]
	clear(r.limbs)
	if r.caches == nil {
		r.caches = make([]sumCache, r.workers)
	}
	for i := range r.caches {
		r.caches[i].owners = nil
	}
	return &clusterSums[T]{rows: r, weights: weights, window: window, limbs: r.limbs, locks: make([]sync.Mutex, clusters), caches: r.caches}
}

func (s *clusterSums[T]) cell(cluster, col int) []int64 {
	return s.limbs[(cluster*(s.rows.Cols+1)+col)*s.window.Limbs:]
}

// move takes a row out of one cluster, unless that is negative, and puts it into another.
func (s *clusterSums[T]) move(worker, row, from, to int) {
	weight := s.weights.At(row)
	if from >= 0 {
		s.add(worker, from, s.rows.row(row), -weight)
	}
	s.add(worker, to, s.rows.row(row), weight)
}

func (s *clusterSums[T]) add(worker, cluster int, x []T, weight float64) {
	c := &s.caches[worker]
	pairs := s.slotFor(c, cluster)
	if rest := pairs[len(x)].Add(weight); rest != 0 {
		s.deposit(cluster, len(x), rest)
	}
	if simd.AddExactly(pairs, c.rests, x, weight, false) {
		s.deposit(cluster, 0, c.rests...)
	}
	if s.weights != nil && simd.AddExactly(pairs, c.rests, x, weight, true) {
		s.deposit(cluster, 0, c.rests...)
	}
}

func (s *clusterSums[T]) deposit(cluster, firstCol int, values ...float64) {
	s.locks[cluster].Lock()
	defer s.locks[cluster].Unlock()
	for i, v := range values {
		s.window.Deposit(s.cell(cluster, firstCol+i), v)
	}
}

func (s *clusterSums[T]) slotFor(c *sumCache, cluster int) []exact.Pair {
	width := s.rows.Cols + 1
	if c.owners == nil {
		slots := max(1, min(cachedSums/width, len(s.locks)))
		c.owners, c.pairs = slices.Repeat([]int{-1}, slots), slices.Grow(c.pairs[:0], slots*width)[:slots*width]
		c.rests = make([]float64, s.rows.Cols)
		clear(c.pairs)
	}
	slot := cluster
	if slot >= len(c.owners) {
		slot %= len(c.owners)
	}
	if c.owners[slot] != cluster {
		s.evict(c, slot)
		c.owners[slot] = cluster
	}
	return c.pairs[slot*width:][:width]
}

func (s *clusterSums[T]) evict(c *sumCache, slot int) {
	cluster, width := c.owners[slot], s.rows.Cols+1
	if cluster < 0 {
		return
	}
	s.locks[cluster].Lock()
	defer s.locks[cluster].Unlock()
	window, limbs, pairs := s.window, s.cell(cluster, 0), c.pairs[slot*width:][:width]
	for col := range pairs {
		window.Drain(limbs[col*window.Limbs:], &pairs[col])
	}
	c.owners[slot] = -1
}

// settled empties the workers' caches into the limbs.
func (s *clusterSums[T]) settled() (ops.ClusterSums, error) {
	r := s.rows
	sums := ops.ClusterSums{Window: s.window, Cols: r.Cols, Limbs: s.limbs}
	return sums, parallel.Blocks(r.ctx, r.workers, len(s.caches), max(1, sums.ClustersPerTask()/len(s.locks)), func(_, start, end int) {
		for worker := start; worker < end; worker++ {
			for slot := range s.caches[worker].owners {
				s.evict(&s.caches[worker], slot)
			}
		}
	})
}

// means writes each cluster's mean to next, or else its centre.
func (s *clusterSums[T]) means(centers, next []float64) (ops.Proposal, error) {
	sums, err := s.settled()
	if err != nil {
		return ops.Proposal{}, err
	}
	return sums.Means(s.rows.ctx, s.rows.workers, centers, next)
}
