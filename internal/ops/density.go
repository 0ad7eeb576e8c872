package ops

import (
	"math"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
)

// Density is rows on one back end, for the algorithms that join each to those around it. Every slice
// has an element for each row. The metric is not InnerProduct.
type Density interface {
	// Nearest is that of [Index]. Queries are nil, or some of the rows themselves on the host.
	Nearest(queries *matrix.Storage, k int) (Neighbors, error)

	// MinOutgoingEdges finds each asked row's lightest edge to another component. Where that weighs more than its
	// component's bound, it may instead give an edge to NoEdge that weighs no more than the true one.
	MinOutgoingEdges(BoruvkaRound) error

	// CorePoints reports which rows have, themselves included, at least the needed mass within limit.
	// Nil masses are all 1, and neither a mass nor need is above 2^62.
	CorePoints(limit float64, masses []uint64, need uint64) ([]bool, error)
	// UnionNeighbors joins each asked row to the tagged rows within limit whose tag is not its own, and then no
	// longer asks about it. In haste it may stop short with any row, which then stays asked.
	// Rows that share a tag are already joined.
	UnionNeighbors(limit float64, tags []int32, asked []bool, sets unionfind.Sets, hasty bool) error
	// MinComponents returns, for each untagged row, the least tag within limit, and for the others their own.
	MinComponents(limit float64, tags []int32) ([]int32, error)
}

// NoComponent is the tag of a row that searches pass over.
const NoComponent = -1

// BoruvkaRound is one step towards a spanning tree. An edge weighs the greatest of its key and its rows' floors.
type BoruvkaRound struct {
	CoreKeys   []float64 // the same in every round
	Components []int32   // each named after one of its rows
	Bounds     []Bound   // by component; the back end may lower one to the weight of an edge that leaves it
	Active     []bool
	Edges      []Edge // of which those of the asked rows are written
}

// Edge leads from one row to another.
type Edge struct {
	Weight, Key float64
	To          int32
	_           int32
}

// NoEdge is the far end of an edge that is not known.
const NoEdge = -1

// Before is the order of one row's edges.
func (e Edge) Before(f Edge) bool {
	return e.Weight < f.Weight || e.Weight == f.Weight && (e.Key < f.Key || e.Key == f.Key && e.To < f.To)
}

// Bound is a weight that several goroutines may lower. Weights are not negative, so they order as their
// bits do.
type Bound uint64

// Unbounded is above every weight.
var Unbounded = Bound(math.Float64bits(math.Inf(1)))

// Load returns the weight.
func (b *Bound) Load() float64 { return math.Float64frombits(atomic.LoadUint64((*uint64)(b))) }

// Lower makes the bound at most weight.
func (b *Bound) Lower(weight float64) {
	for old := b.Load(); weight < old; old = b.Load() {
		atomic.CompareAndSwapUint64((*uint64)(b), math.Float64bits(old), math.Float64bits(weight))
	}
}

// ActiveRows returns the rows that are asked about.
func ActiveRows(asked []bool) (rows []int32) {
	for row, is := range asked {
		if is {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// Unassigned asks about the rows that have no tag.
func Unassigned(tags []int32) []bool {
	asked := make([]bool, len(tags))
	for row, tag := range tags {
		asked[row] = tag == NoComponent
	}
	return asked
}
