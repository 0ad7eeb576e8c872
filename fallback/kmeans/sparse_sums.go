package kmeans

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/centroid"
	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// sparseSum is a cluster's exact sum of weight x row, with its total weight as one more column. It holds only the
// columns that are not zero, and changes in place.
type sparseSum struct {
	columns []int32
	limbs   []int64 // a superaccumulator for each of them
	mass    float64
	mean    centroid.Vector
	moves   []int32 // the rows that are to join it, and the complements of those that are to leave
}

// empty makes it the sum of no rows, and keeps its memory.
func (s *sparseSum) empty() { s.columns, s.limbs, s.mass = s.columns[:0], s.limbs[:0], 0 }

// widen gives the sum all the columns of a set that includes its own.
func (s *sparseSum) widen(set *columnSet, size int) {
	held, wanted := len(s.limbs), len(set.columns)*size
	limbs := hostmemory.Grow(s.limbs, wanted-held)[:wanted]
	clear(limbs[held:])
	for i := len(s.columns) - 1; i >= 0; i-- {
		from, to := i*size, set.rank(s.columns[i])*size
		if from == to {
			break
		}
		for j := range size {
			limbs[to+j], limbs[from+j] = limbs[from+j], 0
		}
	}
	s.columns, s.limbs = hostmemory.Append(s.columns[:0], set.columns...), limbs
}

// divide works out the mass and the mean, and drops the columns that have become zero. The weight's column is the last.
func (s *sparseSum) divide(window exact.Window) {
	last, size := len(s.columns)-1, window.Limbs
	mass := window.Value(s.limbs[last*size:])
	indices, values, kept := hostmemory.Resize(s.mean.Indices, last)[:0], hostmemory.Resize(s.mean.Values, last)[:0], 0
	for i, col := range s.columns {
		cell := s.limbs[i*size:][:size]
		sum := window.Value(cell)
		if sum.Hi == 0 {
			continue
		}
		if mean := exact.Quotient(sum, mass); mean != 0 && i < last {
			indices, values = append(indices, col), append(values, mean)
		}
		s.columns[kept] = col
		for j, limb := range cell {
			s.limbs[kept*size+j] = limb
		}
		kept++
	}
	s.columns, s.limbs, s.mass, s.mean = s.columns[:kept], s.limbs[:kept*size], mass.Hi, centroid.Vector{Indices: indices, Values: values}
}

// sparseSums is the sums of all the clusters.
type sparseSums struct {
	clusters []sparseSum
	parts    []sparseSum // of the longest lists of moves, kept for their memory
}

// move notes that a row is to leave one cluster, unless that is negative, and join another.
func (s *sparseSums) move(row int, from, to int32) {
	if from >= 0 {
		s.clusters[from].moves = append(s.clusters[from].moves, ^int32(row))
	}
	s.clusters[to].moves = append(s.clusters[to].moves, int32(row))
}

func (s *sparseSums) masses() []float64 {
	masses := make([]float64, len(s.clusters))
	for j := range masses {
		masses[j] = s.clusters[j].mass
	}
	return masses
}

// accumulate adds some moves and some other sums to a sum.
func (r *sparseRows[T]) accumulate(set *columnSet, window exact.Window, s *sparseSum, moves []int32, parts []sparseSum, weights *ops.Weights) {
	set.reset(r.x.Cols)
	set.add(int32(r.x.Cols))
	set.add(s.columns...)
	for _, move := range moves {
		set.add(r.row(int(max(move, ^move))).Indices...)
	}
	for _, part := range parts {
		set.add(part.columns...)
	}
	set.number()
	s.widen(set, window.Limbs)
	limbs, size := s.limbs, window.Limbs
	for _, move := range moves {
		row := int(max(move, ^move))
		x, weight := r.row(row), math.Copysign(weights.At(row), float64(move))
		window.Deposit(limbs[len(limbs)-size:], weight)
		for i, col := range x.Indices {
			cell, product := limbs[set.rank(col)*size:][:size], float64(weight*float64(x.Values[i]))
			if window.Deposit(cell, product); weights != nil {
				window.Deposit(cell, math.FMA(weight, float64(x.Values[i]), -product))
			}
		}
	}
	for _, part := range parts {
		for i, col := range part.columns {
			cell := limbs[set.rank(col)*size:][:size]
			for j, limb := range part.limbs[i*size:][:size] {
				cell[j] += limb
			}
		}
	}
}

// makeMoves brings the sums that have moves up to date, with their means.
func (r *sparseRows[T]) makeMoves(s *sparseSums, weights *ops.Weights) error {
	// Text often has one huge cluster, so long lists are first summed in parts. That also bounds the time to cancel.
	window, total := ops.SumWindow(r.magnitudes, r.x.Shape, weights), 0
	for j := range s.clusters {
		total += len(s.clusters[j].moves)
	}
	partRows := max(min(total/r.workers, 1<<23/r.width), 1<<17/r.width, 1)
	var parts [][]int32
	firstPart := make([]int, len(s.clusters)+1)
	for j := range s.clusters {
		if moves := s.clusters[j].moves; len(moves) > partRows {
			parts = slices.AppendSeq(parts, slices.Chunk(moves, partRows))
		}
		firstPart[j+1] = len(parts)
	}
	s.parts = append(s.parts, make([]sparseSum, max(len(parts)-len(s.parts), 0))...)
	err := parallel.Blocks(r.ctx, r.workers, len(parts), 1, func(worker, i, _ int) {
		s.parts[i].empty()
		r.accumulate(&r.scratch[worker], window, &s.parts[i], parts[i], nil, weights)
	})
	if err != nil {
		return err
	}
	return r.largestFirst(len(s.clusters), func(j int) int { return len(s.clusters[j].moves) }, func(worker, j int) {
		sum, own := &s.clusters[j], s.parts[firstPart[j]:firstPart[j+1]]
		if len(own) > 0 {
			sum.moves = sum.moves[:0]
		}
		r.accumulate(&r.scratch[worker], window, sum, sum.moves, own, weights)
		sum.divide(window)
		sum.moves = sum.moves[:0]
	})
}

// largestFirst visits, in parallel, the clusters whose size is not zero. In that order no core is left with a long task at the end.
func (p passes) largestFirst(clusters int, size func(j int) int, visit func(worker, j int)) error {
	order := make([]int, 0, clusters)
	for j := range clusters {
		if size(j) > 0 {
			order = append(order, j)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(size(b), size(a)) })
	return parallel.Blocks(p.ctx, p.workers, len(order), 1, func(worker, i, _ int) { visit(worker, order[i]) })
}
