package hugepage

// Reuse returns an array that is no longer needed if it has this length, and otherwise a new one. Either way its values mean nothing.
func Reuse(spare []float64, n int) []float64 {
	if len(spare) == n {
		return spare
	}
	return Unzeroed[float64](n)
}
