package decomposition

import "testing"

// Truncate makes IncrementalPCA keep only its components, however few the columns, for the rest of a test.
func Truncate(t *testing.T) {
	limit := maxExactColumns
	t.Cleanup(func() { maxExactColumns = limit })
	maxExactColumns = 0
}

// IsSolved reports whether a model has found its components.
func IsSolved(m *IncrementalPCAModel) bool {
	return m.deferred == nil || m.deferred.solved.Built() != nil
}
