package cli

type spectralModel interface {
	graphBased
	Eigenvalues() []float64
}

// spectralSummary points out a graph that is not connected, as scikit-learn's warning does.
func spectralSummary(m spectralModel) (fields []field) {
	const rounding = 1e-13
	if m.ApproximateNeighbors() {
		fields = append(fields, field{"neighbours", "approximate"})
	}
	if values := m.Eigenvalues(); len(values) > 1 {
		fields = append(fields, field{"last eigenvalue", values[len(values)-1]})
		if values[len(values)-1] < rounding {
			fields = append(fields, field{"graph", "in so many parts that the result only tells them apart; more n_neighbors or less gamma would join them"})
		}
	}
	return fields
}
