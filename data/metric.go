package data

// Metric is how the distance between two rows is measured. The empty one is [Euclidean].
type Metric string

// The metrics. An estimator refuses those that it cannot honour.
const (
	Euclidean Metric = "euclidean"
	// Cosine is one minus the cosine of the angle, from 0 to 2. A row of zeros is at 1 from every row.
	Cosine Metric = "cosine"
	// InnerProduct is the negated dot product, so that the nearest row is the one with the greatest product.
	InnerProduct Metric = "inner_product"
	Manhattan    Metric = "manhattan"
)
