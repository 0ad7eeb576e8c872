package ops

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Ward is the search behind Ward's linkage, whose clusters are kept on the host.
type Ward struct {
	Rows matrix.Host // the input, checked
	// Open returns the search among clusters that have not yet merged. They may then merge between its calls,
	// and its work on the host runs on the caller's team.
	Open func(*Centroids, *parallel.Team) WardSearch
}

// WardSearch finds the clusters that are the cheapest to merge with.
type WardSearch interface {
	// Nearest fills a list for each query with the first of the other live clusters, in the order of [Candidate.Before].
	// live is slots, in increasing order, and a query is a place in it. The lists are the same bits on every back end.
	Nearest(lists []Candidates, live, queries []int32) error
}

// MaxLeadColumns is the most columns that the bounding boxes of a WardSearch have.
const MaxLeadColumns = 4

// Centroids is clusters of rows, each in a slot. A centroid is one of the cluster's rows, its anchor, plus an offset. So the
// difference between two keeps its digits however far both are from zero.
type Centroids struct {
	Cols             int
	Anchors, Offsets []float64 // slots x Cols
	Sizes            []int32   // zero for a cluster that has merged into another slot

	// These affect only a search's speed.
	Origin []float64 // a point among the rows
	Leads  []int     // columns in which neighbouring slots are close
}

// Row returns a slot's anchor and offset.
func (c *Centroids) Row(slot int32) (anchor, offset []float64) {
	return c.Anchors[int(slot)*c.Cols:][:c.Cols], c.Offsets[int(slot)*c.Cols:][:c.Cols]
}

// Weight is a cluster's share of the divisor in Ward's cost: that is the squared distance between two centroids, over the sum
// of their weights.
func (c *Centroids) Weight(slot int32) float64 { return 0.5 / float64(c.Sizes[slot]) }

// Costs measures Ward's costs, on one goroutine.
type Costs struct {
	*Centroids
	difference, zeros []float64
}

// NewCosts returns the Costs of c.
func (c *Centroids) NewCosts() Costs {
	const cacheLine = 8 // of padding, since other goroutines write to theirs
	scratch := make([]float64, 2*(c.Cols+cacheLine))[cacheLine:]
	return Costs{c, scratch[:c.Cols], scratch[c.Cols:][:c.Cols]}
}

// Difference returns centroid a less centroid b, in memory that the next call reuses.
func (c Costs) Difference(a, b int32) []float64 {
	anchorA, offsetA := c.row(a)
	anchorB, offsetB := c.row(b)
	difference := c.difference
	_, _, _, _ = anchorA[:len(difference)], anchorB[:len(difference)], offsetA[:len(difference)], offsetB[:len(difference)]
	for col := range difference {
		difference[col] = (anchorA[col] - anchorB[col]) + (offsetA[col] - offsetB[col])
	}
	return difference
}

// row is Row that spares the cache the offset of a single row.
func (c Costs) row(slot int32) (anchor, offset []float64) {
	if anchor, offset = c.Row(slot); c.Sizes[slot] == 1 {
		offset = c.zeros
	}
	return anchor, offset
}

// Candidate returns b as a candidate for a. The cost is symmetric. It is the square of the merge's height, and twice the
// rise in the sum of squares within clusters.
func (c Costs) Candidate(a, b int32) Candidate {
	if c.Sizes[a] == 1 && c.Sizes[b] == 1 { // the same bits, sooner
		x, _ := c.Row(a)
		y, _ := c.Row(b)
		return Candidate{simd.SquaredDistance(x, y), b, 1}
	}
	return Candidate{simd.SquaredDistance(c.Difference(a, b), c.zeros) / (c.Weight(a) + c.Weight(b)), b, c.Sizes[b]}
}

// Candidate is a cluster that another might merge with.
type Candidate struct {
	Cost       float64
	Slot, Size int32 // Size is the cluster's when it was measured, and so tells whether it has changed since
}

// NoCandidate fills the end of a list.
var NoCandidate = Candidate{Cost: math.Inf(1), Slot: -1}

// Before orders the candidates of the cluster in a slot: by cost, and then by a one-to-one hash of the pair of slots. Ties
// so fall as if at random, and many pairs choose each other, where with the lowest slot first a grid would merge one at a time.
func (a Candidate) Before(b Candidate, slot int32) bool {
	return a.Cost < b.Cost || a.Cost == b.Cost && pairRank(slot, a.Slot) < pairRank(slot, b.Slot)
}

func pairRank(a, b int32) uint64 { return rng.SplitMix64(uint64(min(a, b))<<32|uint64(max(a, b)), 0) }

// ListLength is how many candidates a cluster keeps.
const ListLength = 8

// Candidates is a cluster's candidates, in order.
type Candidates [ListLength]Candidate

// Clear empties the list.
func (l *Candidates) Clear() {
	for i := range l {
		l[i] = NoCandidate
	}
}

// Insert offers a candidate to the list of the cluster in a slot, and returns the one that is left out.
func (l *Candidates) Insert(c Candidate, slot int32) Candidate {
	i, last := ListLength-1, l[ListLength-1]
	if !c.Before(last, slot) {
		return c
	}
	for ; i > 0 && c.Before(l[i-1], slot); i-- {
		l[i] = l[i-1]
	}
	l[i] = c
	return last
}

// CostSlack widens a search's filter, which sees rounded centroids, (anchor - Origin) + offset. If a cluster costs no more than some limit, then the
// squared distance between those is below CostSlack x limit x (the sum of weights) + CentroidMargin(the query's squared length).
//
// The slack covers the rounding of offsets: a cluster of n rows was made by cheaper merges, so its offset is within n times the
// distance to any other. The margin covers that of the centroids themselves, and squares that underflow.
const CostSlack = 1 + 0x1p-9

// CentroidMargin is explained at CostSlack.
func CentroidMargin(squaredLength float64) float64 { return 0x1p-89*squaredLength + 1e-300 }
