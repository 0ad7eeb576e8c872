package density

// Copies of a row have the same neighbours, so the first can stand for them all, both as a query and as a neighbour.
// Here firsts is the result of knn.Prepared.FirstCopies.

// onlyFirsts makes the later copies of each row inactive, and returns active.
func onlyFirsts(firsts []int32, active []bool) []bool {
	for row, first := range firsts {
		active[row] = active[row] && int(first) == row
	}
	return active
}

// shareWithCopies gives each row the result of its first copy.
func shareWithCopies[T any](firsts []int32, results []T) {
	for row, first := range firsts {
		results[row] = results[first]
	}
}

// poolMasses gives each first copy the mass of all its copies, and the others none.
func poolMasses(firsts []int32, masses []uint64) []uint64 {
	const maxMass = 1 << 62 // as ops.Density has it
	pooled := make([]uint64, len(firsts))
	for row, first := range firsts {
		mass := uint64(1)
		if masses != nil {
			mass = masses[row]
		}
		pooled[first] = min(pooled[first]+mass, maxMass)
	}
	return pooled
}
