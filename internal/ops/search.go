package ops

import "github.com/gpuaccel/gpuaccel/internal/matrix"

// Metric is how rows are compared. Each has a key, which rises with distance, and which every back
// end evaluates to the same bits. Keys are symmetric.
type Metric int

// The metrics, and their keys for a row x and a query q.
const (
	Euclidean Metric = iota // simd.SquaredDistance(x, q)
	// Cosine is simd.ScaledSquaredDistance(x, InverseNorm(x), q InverseNorm(q)) / 2, which is one less
	// the cosine without the cancellation; or 1, if either inverse norm is zero.
	Cosine
	InnerProduct // 0 - simd.Dot(x, nil, q)
	Manhattan    // simd.AbsoluteDistance(x, q)
)

// Index is rows on one back end, ready for exact search under one metric. Rows are listed by key, and
// then by number.
//
// Queries are a table that is in use, on either side of the link and in either precision. Nil asks
// about the index's own rows, and leaves each out of its own answer. A value that is not usable is a
// [data.ValueError] about "X".
type Index interface {
	// Nearest returns k rows for each query. There are at least that many to choose from.
	Nearest(queries *matrix.Storage, k int) (Neighbors, error)
	// Within returns the rows whose key is at most limit.
	Within(queries *matrix.Storage, limit float64) (Neighborhoods, error)
}

// Neighbors is K rows for each query in turn.
type Neighbors struct {
	K    int
	Rows []int32
	Keys []float64
}

// Neighborhoods is the rows of each query in turn.
type Neighborhoods struct {
	Ends []int // of each query's rows
	Rows []int32
	Keys []float64
}
