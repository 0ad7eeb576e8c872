// Package ops is the line between an algorithm, which is written once, and the back ends.
// Packages kernels and fallback each implement its interfaces, and give the same bits.
//
// A distance here is always the squared one, as simd.SquaredDistance evaluates it. Centres are
// float64, row after row.
package ops

import (
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// KMeans is one matrix on one back end. It serves one Partition or Seeding at a time.
// A value that is not usable is an error from the first method that reads all the rows, at the latest.
type KMeans interface {
	Magnitudes() (valid.Magnitudes, error)
	// Gather copies the listed rows to the host.
	Gather(rows []int) ([]float64, error)
	// Subset calls use with a copy of the listed rows. It follows valid.Magnitudes, and use must not call it.
	Subset(rows []int, use func(KMeans) error) error
	// Distances returns each row's Euclidean distance, not squared, to each centre, in the rows' precision.
	Distances(centers []float64) (*matrix.Storage, error)
	// Lloyd starts from these centres.
	Lloyd(centers []float64, weights *Weights) Lloyd
	// Seeding starts with one centre chosen.
	Seeding(first []float64, weights *Weights) (Seeding, error)
}

// Lloyd is centres, and each row's label: its nearest centre, ties to the lowest index.
type Lloyd interface {
	// Step proposes each cluster's weighted mean as its centre. One without weight keeps its own.
	Step() (Proposal, error)
	// Farthest follows Step. It returns the count rows of positive weight that are farthest from
	// their centres, farthest first, leaving out those that sit on them.
	Farthest(count int) ([]Ranked, error)
	// Relocate proposes again as if some rows were in other clusters. Labels do not change.
	Relocate(moves []Relocation) (Proposal, error)
	// Accept makes the last proposal the centres.
	Accept()

	// Assignment describes the present centres. No Step may follow.
	Assignment(Wanted) (Assignment, error)
	Centers() ([]float64, error)
	Close()
}

// Proposal has, for each cluster, the distance that its centre would move and its scaled weight.
type Proposal struct{ Shifts, Masses []float64 }

// Relocation counts a row in another cluster than its own.
type Relocation struct{ Row, From, To int }

// Wanted selects the parts of an Outcome.
type Wanted struct{ Labels, Inertia, Limbs bool }

// Assignment is how the rows fall among the centres.
type Assignment struct {
	Labels  Labels  // which the next Partition of the same Rows may overwrite
	Inertia float64 // the sum of each row's scaled weight times the distance to its centre
	Limbs   []int64 // of the inertia, in exact.Everything
}

// IntLabels returns a copy of the labels, which is empty if they were not wanted.
func (o Assignment) IntLabels() []int {
	if o.Labels == nil {
		return []int{}
	}
	return o.Labels.Ints()
}

// Seeding is each row's distance to the nearest centre chosen so far.
//
// A row's mass is that distance times its weight. Masses are scaled and rounded down to integers,
// whose sums do not depend on order.
type Seeding interface {
	// Peak returns the greatest mass.
	Peak() (float64, error)
	// Masses returns the total for each block of rows: on a back end, MassBlock of them.
	Masses(scale float64) ([]uint64, error)
	// Locate returns the row that each target falls in.
	Locate(scale float64, targets []Target) ([]Located, error)

	// Prefilter takes up to MaxPool candidate centres, and notes which rows each might come nearer to.
	Prefilter(pool []float64) error
	// Gains returns how much mass each of these candidates, in increasing order, would remove.
	// A candidate is asked about once.
	Gains(scale float64, candidates []int) ([]uint64, error)
	// Choose makes a candidate a centre.
	Choose(candidate int) error
	Close()
}

// Sizes that the back ends must share, since they shape the random draws.
const (
	MassBlock = 1024
	MaxPool   = 128
)

// Target is a point in the running total of one block's masses.
type Target struct{ Block, Offset uint64 }

// Located is a row and its distance.
type Located struct {
	Row      int
	Distance float64
}
