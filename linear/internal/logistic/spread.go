package logistic

import (
	"math"
	"slices"
)

// spread is how much a column's ordinary values vary: the lower quartile of the nonzero differences between consecutive
// sampled rows. It is zero if the sample is constant, as that of a sparse column may be.
type spread float64

func newSpread(sample []float64, cols, col int) spread {
	differences := make([]float64, 0, 32)
	for i := col + cols; i < len(sample); i += cols {
		if difference := math.Abs(sample[i] - sample[i-cols]); difference > 0 {
			differences = append(differences, difference)
		}
	}
	if len(differences) == 0 {
		return 0
	}
	slices.Sort(differences)
	return spread(differences[len(differences)/4])
}

// isDominated reports whether outliers dominate the column's variance: the spread is under a hundredth of its standard deviation.
// With no spread to go by, they are taken to if a few rows hold large values. offset is the mean less the usual value.
func (s spread) isDominated(variance, offset, weight float64) bool {
	if s == 0 {
		const large, few = 1e5, 100
		return weight*variance > large*large && weight*offset*offset < few*variance
	}
	return float64(1e4*s*s) < variance
}

// isExtreme reports whether a column with this sum of squares may have a value that is 1e10 spreads from the others.
// With no spread to go by, that is taken to be 1.
func (s spread) isExtreme(squares float64) bool {
	if s == 0 {
		s = 1
	}
	return math.Sqrt(squares) > float64(1e10*s)
}
