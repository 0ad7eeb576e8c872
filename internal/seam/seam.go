// Package seam is the line between an algorithm, which is written once, and the back ends.
// Packages kernels and fallback each implement its interfaces, and give the same bits.
//
// A distance here is always the squared one, as simd.SquaredDistance evaluates it. Centres are
// float64, row after row.
package seam

import "github.com/gpuaccel/gpuaccel/internal/table"

// Rows is one checked matrix on one back end. It serves one Partition or Seeding at a time.
type Rows interface {
	Magnitudes() Magnitudes
	// Gather copies the listed rows to the host.
	Gather(rows []int) ([]float64, error)
	// Distances returns each row's Euclidean distance, not squared, to each centre, in the rows' precision.
	Distances(centers []float64) (*table.Table, error)
	// Partition starts from these centres, with no row labelled.
	Partition(centers []float64, weights *Weights) Partition
	// Seeding starts with one centre chosen.
	Seeding(first []float64, weights *Weights) Seeding
}

// Partition is centres, and each row's label: its nearest centre, ties to the lowest index.
type Partition interface {
	// Step labels the rows, and proposes each cluster's weighted mean as its centre.
	// It returns the distance that each centre would move, or Empty.
	Step() (shifts []float64, err error)
	// Relocate proposes again as if some rows were in other clusters. Labels do not change.
	Relocate(moves []Relocation) (shifts []float64, err error)
	// Accept makes the last proposal the centres.
	Accept()
	// Assign only labels the rows. No Step may follow.
	Assign() error

	// Farthest returns the count rows of positive weight that are farthest from their centres,
	// farthest first, leaving out those that sit on them.
	Farthest(count int) ([]Ranked, error)
	// Inertia returns the sum of each row's scaled weight times the distance to its centre.
	Inertia() (float64, error)
	Centers() ([]float64, error)
	// Labels returns a slice that the next Partition of the same Rows may overwrite.
	Labels() ([]int32, error)
	Close()
}

// Empty is the shift of a cluster without weight, which keeps its centre.
const Empty = -1

// Relocation counts a row in another cluster than its own.
type Relocation struct{ Row, To int }

// Seeding is each row's distance to the nearest centre chosen so far.
//
// A row's mass is that distance times its weight. Masses are scaled and rounded down to integers,
// whose sums do not depend on order.
type Seeding interface {
	// Peak returns the greatest mass.
	Peak() (float64, error)
	// Masses returns the total for each MassBlock rows.
	Masses(scale float64) ([]uint64, error)
	// Locate returns the row that each target falls in, with its distance as the key.
	Locate(scale float64, targets []Target) ([]Ranked, error)

	// Scout takes up to MaxPool candidate centres, and notes which rows each might come nearer to.
	Scout(pool []float64) error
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
