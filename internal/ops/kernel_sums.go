package ops

import (
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// KernelSums is weighted sums of a [Kernel]'s values between each row, a query, and a fixed set of references. The values are
// never all stored. A query's sums are the same bits on every back end, whatever the other queries are: see [KernelWeights.Pieces].
// A query that is not usable is an error, and so is a sum that overflows.
type KernelSums interface {
	Gatherer
	// Sums returns queries x groups x outputs values in host memory.
	Sums(KernelWeights) ([]float64, error)
	// Transform is Sums with a matrix as its result, which has the queries' precision, and is on the host or the device as they are.
	Transform(KernelWeights) (*matrix.Storage, error)
}

// KernelTile is the number of references whose values are computed and summed together.
const KernelTile = simd.PanelRows

// KernelWeights is what each reference's kernel value is multiplied by, for each output.
type KernelWeights struct {
	Values  []float64 // references x Outputs
	Outputs int
	// Starts, if not nil, divides the references into groups, each with Outputs sums of its own. Group g is the references from
	// Starts[g] up to Starts[g+1].
	Starts []int
	// OffDiagonal leaves reference i out of the sums of query i, where the queries are numbered from FirstQuery.
	OffDiagonal bool
	FirstQuery  int
	// Spare is memory that the CPU's Sums returns its result in, if it is long enough. It saves a small query an allocation.
	Spare []float64
}

// Groups returns the number of groups, which is 1 without Starts.
func (w KernelWeights) Groups() int { return max(len(w.Starts)-1, 1) }

// Width returns the number of a query's sums.
func (w KernelWeights) Width() int { return w.Groups() * w.Outputs }

// KernelPiece is the references from First up to End, which are of one group.
type KernelPiece struct{ Group, First, End int }

// Pieces appends the ranges that can be summed at the same time, so that even one query has work for many cores. Each group has at
// least one, which may be empty.
//
// They fix the order of a sum. A piece is cut at the multiples of KernelTile, and each part is a chain of fused multiply-adds from
// zero. Those are added in order, and then the pieces are. With up to 8 outputs and 128 tiles, each tile is a piece.
func (w KernelWeights) Pieces(pieces []KernelPiece, references int) []KernelPiece {
	// A query keeps a sum for each piece and output, so more outputs get fewer pieces.
	wanted := min(max(1024/w.Outputs, 1), 128)
	length := KernelTile * max(1, min(parallel.CeilDiv(references, wanted*KernelTile), max(64, w.Outputs)))
	for group := range w.Groups() {
		first, end := 0, references
		if w.Starts != nil {
			first, end = w.Starts[group], w.Starts[group+1]
		}
		for done := false; !done; done = first == end {
			next := min(first/length*length+length, end)
			pieces, first = append(pieces, KernelPiece{group, first, next}), next
		}
	}
	return pieces
}
