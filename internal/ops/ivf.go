package ops

import (
	"math/bits"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// ApproximateIndex is approximate nearest-neighbour search through an [InvertedFile]. Its scores come from products of
// integers, so every back end gives the same answers, to the bit. For each query:
//
//  1. It scores the centres of the lists, and probes lists in order of score and then number, until their weights reach the budget.
//  2. It scores the allowed rows of those lists. The best, by score, then list and then row, are the candidates.
//  3. It measures the candidates as an [Index] does, and returns the K nearest, by key and then row.
//
// Package sq defines a score, from the residuals of a query and of a member of a list, both from that list's centre. In
// step 1 the members are the lists' centres, in 8 bits, and their lists are the groups. Under the inner product a query is
// scaled to length 1 and has no origin or residual, a member's bias is zero, and a query's is 0 in step 1 and its list's score in step 2.
type ApproximateIndex interface {
	// Nearest takes queries as [Index] does; with nil, a row can be its own candidate but not its own result.
	// Where the candidates are too few, the last results have row -1 and an infinite key.
	Nearest(queries *matrix.Storage, s Probe) (Neighbors, error)
}

// Limits of an ApproximateIndex.
const (
	MaxCandidates  = 1024
	MaxIndexedCols = 1 << 16 // so that a product of codes fits in 32 bits
)

// InvertedFile divides a matrix's rows into lists around centres (IVF; Jégou, Douze and Schmid, 2011). It is all that a
// build decides. A back end derives the rows' codes from it in one pass. It is immutable.
type InvertedFile struct {
	Metric Metric // not Manhattan
	Bits   int    // of a row's code for each column: 8 or 4
	// Origin and Scale bring rows near 1, for sq.Embed. They and the centres describe rows as [Prepare] gives them.
	Origin []float64
	Scale  float64
	Rows   Lists
	// Groups divides the centres of Rows in turn, so that they too are quantised as short residuals. Its Of does not
	// fall. Under the inner product there is one group.
	Groups Lists
}

// Lists assigns members to centres. A list may be empty.
type Lists struct {
	Centers []float64 // lists x cols
	Of      []int32   // each member's list
	Sizes   []int32   // each list's number of members
}

// Probe is the effort of a search: the parameters that trade its time for recall, as nprobe does in other IVF indexes.
type Probe struct {
	K          int
	Candidates int // from K to MaxCandidates
	Budget     int // positive, and in the units of the scope's weights
	Scope      *Scope
}

// Scope is the rows that a search may return, and what each list then counts for. It is immutable.
type Scope struct {
	Allowed RowSet // nil for all
	// A whole list weighs its rows plus those of an average list, since probing it has a fixed cost too. A list with only
	// some rows allowed weighs that share, so that a filtered search goes on until it has seen as many rows that it may return.
	// A list that weighs nothing is never probed. The total is under 2^32.
	Weights  []uint32
	Rows     int  // how many are allowed
	IsUneven bool // whether being allowed is correlated with a row's position

	counts []int32 // of the allowed rows in each list
}

// NewScope returns the scope of the allowed rows, or of all if that is nil.
func (f *InvertedFile) NewScope(allowed RowSet) *Scope {
	if allowed == nil {
		return f.scopeOf(nil, f.Rows.Sizes)
	}
	return f.Rescope(&Scope{Allowed: NoRows(len(f.Rows.Of)), counts: hostmemory.Make[int32](len(f.Rows.Sizes))}, allowed)
}

// Rescope is NewScope of a set that is not nil. It visits only the rows in which that differs from another scope's.
func (f *InvertedFile) Rescope(from *Scope, allowed RowSet) *Scope {
	before, counts := from.Allowed, slices.Clone(from.counts)
	if before == nil {
		before = AllRows(len(f.Rows.Of))
	}
	for i, word := range allowed {
		for changed := word ^ before[i]; changed != 0; changed &= changed - 1 {
			bit := bits.TrailingZeros64(changed)
			counts[f.Rows.Of[64*i+bit]] += 2*int32(word>>bit&1) - 1
		}
	}
	return f.scopeOf(allowed, counts)
}

func (f *InvertedFile) scopeOf(allowed RowSet, counts []int32) *Scope {
	sizes := f.Rows.Sizes
	s := &Scope{Allowed: allowed, Weights: make([]uint32, len(sizes)), counts: counts}
	average := len(f.Rows.Of) / len(sizes)
	for list, size := range sizes {
		count := int(counts[list])
		s.Weights[list] = uint32(count + count*average/max(int(size), 1))
		s.Rows += count
	}
	s.IsUneven = allowed != nil && isUneven(counts, sizes, float64(s.Rows)/float64(len(f.Rows.Of)))
	return s
}
