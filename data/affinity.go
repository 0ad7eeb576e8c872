package data

// Affinity is how a spectral method, such as cluster.SpectralClustering, weighs the edge between two rows.
type Affinity string

// The affinities, under scikit-learn's names.
const (
	// NearestNeighborsAffinity is 1 if each of two rows is among the other's nearest, and 1/2 if only one is.
	NearestNeighborsAffinity Affinity = "nearest_neighbors"
	// RBFAffinity is exp(-Gamma |x - y|²).
	RBFAffinity Affinity = "rbf"
	// PrecomputedAffinity takes X itself as the weights. It is square, dense or sparse, and has no negative value.
	PrecomputedAffinity Affinity = "precomputed"
)
