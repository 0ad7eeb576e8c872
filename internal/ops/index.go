package ops

import "github.com/gpuaccel/gpuaccel/internal/matrix"

// Index is exact nearest-neighbour search over one matrix, under one [Metric]. Each query's results are sorted
// by key, and then by row number.
//
// Queries are a matrix that is in use, on the host or the device and in either precision. Nil means the index's
// own rows, each left out of its own result. A value that is not usable is a [data.ValueError] about "X".
type Index interface {
	// Nearest returns the k nearest rows to each query. The index must have that many to choose from.
	Nearest(queries *matrix.Storage, k int) (Neighbors, error)
	// Within returns the rows whose key is at most limit.
	Within(queries *matrix.Storage, limit float64) (Neighborhoods, error)
}

// FilteredIndex is an [Index] on one back end, which can leave rows out.
type FilteredIndex interface {
	// NearestAmong is Nearest among the allowed rows, of which there are at least k. Queries are not nil, and the metric is
	// not Manhattan. It scores every row, and slows down as fewer are allowed.
	NearestAmong(queries *matrix.Storage, k int, allowed RowSet) (Neighbors, error)
}

// Neighbors is the result of a k-NN search. Rows and Keys are queries x K.
type Neighbors struct {
	K    int
	Rows []int32
	Keys []float64
}

// Neighborhoods is the result of a radius search, in CSR form.
type Neighborhoods struct {
	Ends []int // where each query's entries end in Rows and Keys
	Rows []int32
	Keys []float64
}
