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

// MatrixLinkage is agglomerative clustering over a matrix of the distances between all the rows.
type MatrixLinkage interface {
	// Merges runs the nearest-neighbour chain (Müllner, "Modern hierarchical, agglomerative clustering algorithms", 2011),
	// and returns the merges in the order found. None is lower than those that made its clusters.
	//
	// Ties go as in SciPy. A cluster is known by its last row, a chain starts at the first cluster, and the nearest to its
	// tip is the one before it in the chain, or else the first of those that tie.
	Merges(linkage Linkage, report func(stage string, done, total int)) ([]Merge, error)
}

// Linkage is a Lance-Williams update: how far a merged cluster is from a third, given the distances of its parts.
type Linkage int

// The linkages, in the order of chain.cu. CompleteLinkage takes the greater distance.
const (
	CompleteLinkage Linkage = iota
	AverageLinkage
	WardLinkage
)

// MeanDistance is the update of AverageLinkage, for clusters of sizes m and n at distances a and b from a third.
func MeanDistance(m, a, n, b float64) float64 {
	return notBelowBoth((float64(m*a)+float64(n*b))/(m+n), a, b)
}

// WardDistance is the same for WardLinkage, where the third has size k and the two are `between` apart.
func WardDistance(m, a, n, b, k, between float64) float64 {
	return notBelowBoth(math.Sqrt((float64((k+m)*a*a)+float64((k+n)*b*b)-float64(k*between*between))/(k+m+n)), a, b)
}

// notBelowBoth undoes rounding that would break a nearest-neighbour chain. Distances order as their bits do, which compare
// with no branch.
func notBelowBoth(distance, a, b float64) float64 {
	return math.Float64frombits(max(math.Float64bits(distance), min(math.Float64bits(a), math.Float64bits(b))))
}
