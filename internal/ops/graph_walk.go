package ops

import "github.com/gpuaccel/gpuaccel/internal/sys/parallel"

// NeighborGraph adds to a k-NN graph its symmetrising.
type NeighborGraph interface {
	KNNGraph
	// Symmetrize returns the graph in which two rows have the weight 1 if each lists the other, and 1/2 if only one does.
	Symmetrize(NeighborLists, Numbering) (Graph, error)
}

// KernelGraph is the complete graph of some rows, whose weights are a kernel's values and are never stored.
type KernelGraph interface {
	KernelSums
	// Blocks returns room for vectors over the rows. Their first step reports any failure.
	Blocks(BlockShape) Blocks
}

// BlockShape describes [Blocks].
type BlockShape struct {
	Degrees []float64 // the diagonal of D, which is positive and has a value for each vertex
	Width   int       // the vectors in a block, a multiple of eight
	Count   int       // of blocks
}

// Blocks is the long vectors of a block eigensolver, and their dense algebra under the inner product x' D y. A block is
// vertices x Width in float64, and is known by its number. Every back end gives the same bits. No step may write to a block that it reads.
type Blocks interface {
	// Start fills a block. Each vertex is in one of so many groups, or else in -1; nil is one group of all. Vector 0 is one on every group,
	// and vector g is one on group g alone. The rest are rng.Uniform of each element's position, over the root of the degree.
	Start(to int, groupOf []int32, groups int, seed uint64) error
	// Products returns the left blocks, side by side and transposed, times D times the right one. [SumRun] fixes the order of its sums.
	Products(left []int, right int) ([]float64, error)
	// Combine writes some blocks, side by side, times factors of Width columns. Each element is a chain of fused multiply-adds.
	Combine(to int, from []int, factors []float64) error
	// Read returns a block in host memory, which is valid until the block is next written, and outlives the operation.
	Read(from int) ([]float64, error)
	// Write sets a block.
	Write(to int, values []float64) error
}

// SumRun is the vertices in one chain of fused multiply-adds of Blocks.Products. The chains of a segment are added in order, and then the segments.
const SumRun = 256

// SegmentVertices returns the length of a segment, the unit of parallel work, which is a multiple of [SumRun].
func (b BlockShape) SegmentVertices() int {
	segments := min(max((1<<20)/(b.Width*b.Width), 8), 1024)
	return parallel.RoundUp(parallel.CeilDiv(len(b.Degrees), segments), SumRun)
}

// Walk adds to [Blocks] the products with a graph's random-walk matrix P = W / D. A vertex's arcs are summed as
// simd.AddSparseProduct sums a row.
type Walk interface {
	Blocks
	// Step writes P times a block.
	Step(to, from int) error
	// Precondition writes a polynomial in P times a block, which it evaluates in float32.
	Precondition(to, from int, p Polynomial) error
}

// Polynomial is Chebyshev iteration with a right-hand side r. From z = 0, each step computes
//
//	next = (W z) (Scale / D) + (Shift z + (drive r - previous))
//
// with each product rounded. The first has no product with W to compute.
type Polynomial struct {
	Scale  float64
	Shift  float32
	Drives []float32 // steps x Width, for at least one step
}
