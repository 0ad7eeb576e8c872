package ops

import "github.com/gpuaccel/gpuaccel/internal/num/unionfind"

// Density is the searches behind DBSCAN and HDBSCAN, over one matrix. Every slice has an element for each
// row, and a limit is a key of the [Metric], which is not InnerProduct.
type Density interface {
	// SpanningTree finds the core distances, and the minimum spanning tree under mutual reachability.
	SpanningTree(SpanningTreeRequest) (SpanningTree, error)

	// CorePoints reports which rows are core points: those with a total mass of at least need within limit,
	// themselves included. Masses are integer weights, all 1 if nil. Neither a mass nor need is above 2^62.
	CorePoints(limit float64, masses []uint64, need uint64) ([]bool, error)
	// UnionNeighbors merges, in the union-find sets, each active row with the rows within limit that have a
	// component id other than its own, and then marks it inactive. Rows with the same id are already merged.
	// With earlyExit it may abandon the search of any row, which then stays active. So may a row with no other within limit.
	UnionNeighbors(limit float64, components []int32, active []bool, sets unionfind.Sets, earlyExit bool) error
	// MinComponents labels border points: for each row with no component id it returns the least id within
	// limit, and for the others their own.
	MinComponents(limit float64, components []int32) ([]int32, error)
}

// NoComponent is the component id of a row that searches skip.
const NoComponent = -1

// SpanningTreeRequest asks for HDBSCAN's minimum spanning tree. An edge weighs its mutual reachability: the greatest
// of its key and the scaled core distances of its two rows, as keys.
type SpanningTreeRequest struct {
	MinSamples int     // a row's core distance is that to its MinSamples-th nearest row, counting itself
	CoreScale  float64 // multiplies the core distances in the weights
	// Neighbors is the size of a k-NN graph from which to take the core distances and most of the early edges. It is
	// at least MinSamples - 1, or else zero for no graph.
	Neighbors int
	// RowFragments makes each row a fragment of its own, with the row's number, so that an edge names both its rows.
	RowFragments bool
	Report       func(edges int) // called with zero once the core distances are known, and then as edges are found
}

// SpanningTree is a minimum spanning tree. Its edges are in a total order, which makes it unique: by weight, then by
// plain key, then by the lesser and the greater of their rows.
//
// A fragment is a component after the first round of Boruvka's algorithm, which takes each row's lightest edge. It grows
// from one row, a row at a time, and a row has joined it before any other edge reaches that row. So single linkage needs only
// the fragments at an edge's ends, whose state fits in a cache where that of the rows would not.
type SpanningTree struct {
	CoreKeys      []float64 // each row's core distance, as a key, not scaled
	Fragments     []int32   // each row's fragment; they are numbered from zero, in no set order
	FragmentCount int
	Edges         []TreeEdge
}

// TreeEdge is an edge of a spanning tree. To is a fragment. From is the row that joins it or, if negative, ^From is
// another fragment.
type TreeEdge struct {
	Weight   float64
	From, To int32
}

// Edge is an edge out of one row: its mutual reachability, its plain key, and the row at its far end.
type Edge struct {
	Weight, Key float64
	To          int32
}

// NoEdge is the far end of an edge that is not known.
const NoEdge = -1

// Before orders one row's edges by weight, then key, then far end.
func (e Edge) Before(f Edge) bool {
	return e.Weight < f.Weight || e.Weight == f.Weight && (e.Key < f.Key || e.Key == f.Key && e.To < f.To)
}

// ActiveRows lists the rows that are marked active.
func ActiveRows(active []bool) (rows []int32) {
	for row, is := range active {
		if is {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// Unassigned marks the rows that have no component id.
func Unassigned(components []int32) []bool {
	active := make([]bool, len(components))
	for row, component := range components {
		active[row] = component == NoComponent
	}
	return active
}
