package ops

// Gatherer is the part of an operation that reads its rows.
type Gatherer interface {
	// Gather copies the listed rows to the host.
	Gather(rows []int) ([]float64, error)
}

// Stats is the part of [Matrix] that reads values and describes columns.
type Stats interface {
	Gatherer
	// GatherColumns copies the listed columns to the host, as rows x len(cols).
	GatherColumns(cols []int) ([]float64, error)
	// Moments returns each column's sum, sum of squares and extremes.
	Moments(origin []float64, weights *Weights) (Moments, error)
}

// Moments describes each column.
type Moments struct {
	Sums, Squares []float64 // weighted, of x - origin
	Min, Max      []float64 // of x, over the rows of positive weight
}
