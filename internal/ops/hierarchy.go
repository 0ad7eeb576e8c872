package ops

import "math"

// Merge is one step of agglomerative clustering: the clusters that hold rows A and B become one.
type Merge struct {
	Height float64 // the distance between them
	A, B   int32
}

// The stages that a linkage reports.
const (
	StageDistances = "distances"
	StageMerges    = "merges"
)

// MaxMatrixRows is the most rows that a MatrixLinkage takes. Their distances fill 32 GiB.
const MaxMatrixRows = 1 << 16

// MatrixLinkage is average and complete linkage, over a matrix of the distances between all the rows.
type MatrixLinkage interface {
	// Merges runs the nearest-neighbour chain (Müllner, "Modern hierarchical, agglomerative clustering algorithms", 2011),
	// and returns the merges in the order found. None is lower than those that made its clusters.
	//
	// Ties go as in SciPy. A cluster is known by its last row, a chain starts at the first cluster, and the nearest to its
	// tip is the one before it in the chain, or else the first of those that tie.
	Merges(average bool, report func(stage string, done, total int)) ([]Merge, error)
}

// MeanDistance is the Lance-Williams update of average linkage, for clusters of sizes m and n at distances a and b from
// a third. Rounding may not take it below both, which would break a nearest-neighbour chain.
func MeanDistance(m, a, n, b float64) float64 {
	mean := (float64(m*a) + float64(n*b)) / (m + n)
	// These order as their bits do, which compare with no branch.
	return math.Float64frombits(max(math.Float64bits(mean), min(math.Float64bits(a), math.Float64bits(b))))
}
